// Device clauses are checked, and each message names what is at fault.

struct bits { int low : 3; };
union either { int whole; float part; };
_Thread_local int mine;
extern int unsized[];

void f(int *p, int n, struct bits b, union either e) {
#pragma omp target map(delete : n) // ERROR: delete
  ;
#pragma omp target enter data map(from : n) // ERROR: from
#pragma omp target exit data map(to : n) // ERROR: to
#pragma omp target map(always, always, to : n) // ERROR: always twice
  ;
#pragma omp target map(too : n) // ERROR: too
  ;
#pragma omp target map(b.low) // ERROR: b.low bit-field
  ;
#pragma omp target map(e.part) // ERROR: e.part union
  ;
#pragma omp target map(mine) // ERROR: mine thread-local
  ;
#pragma omp target map(n) private(n) // ERROR: 'n'
  ;
#pragma omp target is_device_ptr(n) // ERROR: 'n' pointer
  ;
#pragma omp target map(mapper(absent), to : b) // ERROR: absent
  ;
#pragma omp target defaultmap(to : scalar) defaultmap(from) // ERROR: defaultmap
  ;
#pragma omp target device(ancestor : 1) // ERROR: ancestor
  ;
}
