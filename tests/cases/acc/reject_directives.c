// OpenACC's directives and clauses are checked, and each message names what is at fault.
// FLAGS: -fopenacc

int global;
#pragma acc declare copy(global) // ERROR: global function
#pragma acc update self(global) // ERROR: function
#pragma acc routine(global) seq // ERROR: global function

void f(int *p, int n) {
#pragma acc paralel // ERROR: paralel
  ;
#pragma acc parallel copyon(n) // ERROR: copyon
  ;
#pragma acc serial num_gangs(2) // ERROR: num_gangs
  ;
#pragma acc enter data copyout(n) // ERROR: copyout
#pragma acc exit data finalize // ERROR: data
#pragma acc data copyin(zero : n) // ERROR: zero
  ;
#pragma acc enter data attach(n) // ERROR: 'n' pointer
#pragma acc parallel deviceptr(n) // ERROR: 'n' pointer
  ;
#pragma acc parallel device_type(host) copy(n) // ERROR: copy device_type
  ;
#pragma acc parallel loop seq gang // ERROR: gang seq
  for (int k = 0; k < n; k++) p[k] = 0;
#pragma acc parallel loop
  while (n) n--; // ERROR: for
#pragma acc parallel
  {
#pragma acc update self(n) // ERROR: compute
  }
  if (n)
#pragma acc wait // ERROR: braces
    ;
}
