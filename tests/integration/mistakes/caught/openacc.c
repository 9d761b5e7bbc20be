// The same mistakes in OpenACC.
// FLAGS: -fopenacc
int sums(int n, int *a) {
  int lost = 0, raced = 0, product = 1;
#pragma acc parallel loop copyin(a[0 : n])
  for (int i = 0; i < n; i++) lost += a[i]; // WARNING: "reduction(+: lost)"
#pragma acc parallel loop copyin(a[0 : n]) copy(raced)
  for (int i = 0; i < n; i++) raced += a[i]; // WARNING: "reduction(+: raced)"
#pragma acc parallel loop copyin(a[0 : n]) reduction(+ : product)
  for (int i = 0; i < n; i++) product *= a[i]; // WARNING: "reduction(*: product)"
  return lost + raced + product;
}

int arrays(int n, int *a, int *b) {
  int offset = 3, last = 0;
#pragma acc parallel loop copy(a[0 : n])
  for (int i = 1; i < n; i++) a[i] += a[i - 1]; // WARNING: seq
#pragma acc kernels loop independent copy(a[0 : n])
  for (int i = 1; i < n; i++) a[0] += a[i]; // WARNING: a[0]
#pragma acc parallel num_gangs(4) copy(a[0 : n])
  for (int i = 0; i < n; i++) a[i]++; // WARNING: "acc loop"
#pragma acc parallel loop private(offset, last) copy(a[0 : n])
  for (int i = 0; i < n; i++) {
    a[i] += offset; // WARNING: firstprivate(offset)
    last = i; // WARNING: last
  }
#pragma acc parallel loop copyin(b[0 : n])
  for (int i = 0; i < n; i++) b[i] = i; // WARNING: copyout
  return b[1] + last;
}
