// What is wrong in 6.0 is an error, and what forkcc lacks of it is called unsupported.
int set = 1;
#pragma omp groupprivate(set) // ERROR: set initialiser
#pragma omp declare reduction(none : int) // ERROR: combiner
#pragma omp declare induction(half : int) inductor(omp_var += omp_step) // ERROR: collector
#pragma omp requires device_safesync // ERROR: "not supported"

void loops(int n, int *a) {
#pragma omp split counts(1, 2) // ERROR: omp_fill
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp for
#pragma omp split counts(1, omp_fill) // ERROR: sequence
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp fuse looprange(2, 2) // ERROR: looprange
  {
    for (int i = 0; i < n; i++) a[i] = 0;
    for (int i = 0; i < n; i++) a[i] = 0;
  }
#pragma omp fuse
  {
    for (int i = 0; i < 9; i++) n++;
    for (int i = 0; i < n; i++) a[i] = 0; // ERROR: n earlier
  }
#pragma omp fuse
  {
    a[0] = 1; // ERROR: only loops
  }
#pragma omp tile sizes(2) apply(grid: reverse, reverse) // ERROR: "one directive for each"
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp tile sizes(2) apply(grid(2): reverse) // ERROR: beyond
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp reverse apply(parallel) // ERROR: transformations
  for (int i = 0; i < n; i++) a[i] = 0;
}
