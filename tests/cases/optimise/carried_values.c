// Loops in which an iteration needs what an earlier one left.
#include <complex.h>
#include <math.h>

#include "../check.h"

#define APART __attribute__((noinline))
enum { N = 40 };

APART static void running_sum(long *a, int n) {
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
}

APART static void running_sum_disturbed(long *a, long *other, int n) {
  for (int i = 1; i < n; i++) a[i] += a[i - 1], other[i] = 1;
}

APART static void column_sum(long *a, int stride, int n) {
  for (int i = 1; i < n; i++) a[i * stride] = a[(i - 1) * stride] + 1;
}

APART static void three_back(float *a, int n) {
#pragma omp simd safelen(3)
  for (int i = 3; i < n; i++) a[i] = a[i - 3] + 1;
}

// An infinite factor takes the rare path of a complex product, in the middle of the loop.
APART static int products(double complex *z, double complex factor, int n) {
  int finite = 0;
  for (int i = 0; i < n; i++) z[i] *= factor, finite += isfinite(creal(z[i]));
  return finite;
}

// The cycle in the body has two entries.
APART static void tangled(long *a, int n) {
  for (int i = 1; i < n; i++) {
    int again = 2;
    if (i % 2) goto second;
  first:
    again--;
  second:
    a[i] = a[i - 1] + again;
    if (again) goto first;
  }
}

static void fill(long *a) {
  for (int i = 0; i < N; i++) a[i] = 1;
}

int main(void) {
  long a[N];
  fill(a), running_sum(a, N);
  CHECK(a[N - 1] == N);
  fill(a), running_sum_disturbed(a, a, N);
  CHECK(a[N - 1] == 1);
  fill(a), column_sum(a, 0, N);
  CHECK(a[0] == N);
  fill(a), column_sum(a, 3, 13);
  CHECK(a[36] == 13 && a[35] == 1);
  fill(a), tangled(a, N);
  CHECK(a[N - 1] == 1);

  float f[N] = {0};
  three_back(f, N);
  CHECK(f[N - 1] == 13 && f[N - 2] == 12);

  double complex z[N];
  for (int i = 0; i < N; i++) z[i] = i;
  z[17] = CMPLX(INFINITY, NAN);
  CHECK(products(z, CMPLX(1, 2), N) == N - 1 && isinf(creal(z[17])));
  CHECK(z[16] == CMPLX(16, 32) && z[N - 1] == CMPLX(N - 1, 2 * N - 2));
}
