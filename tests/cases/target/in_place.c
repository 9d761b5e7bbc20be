// Two list items may turn out to be the same storage, which then moves in both directions.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

static void twice(const double *in, double *out, int n) {
#pragma omp target teams distribute parallel for map(to : in[0 : n]) map(from : out[0 : n])
  for (int k = 0; k < n; k++) out[k] = 2 * in[k];
}

static void twice_in_region(const double *in, double *out, int n) {
#pragma omp target data map(from : out[0 : n]) map(to : in[0 : n])
  twice(in, out, n);
}

int main(void) {
  double a[4] = {1, 2, 3, 4}, b[4];
  twice(a, a, 4);
  twice_in_region(a, a, 4);
  twice(a, b, 4);
  CHECK(a[0] == 4 && a[3] == 16 && b[3] == 32);
}
