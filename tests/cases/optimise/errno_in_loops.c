// A square root in a loop sets errno if, and only if, one of its operands is negative.
#include <errno.h>
#include <math.h>

#include "../check.h"

#define APART __attribute__((noinline))
enum { N = 37 };

APART static void roots(double *out, const double *a, int n) {
  for (int i = 0; i < n; i++) out[i] = sqrt(a[i]);
}

APART static void guarded_roots(double *out, const double *a, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] > 0 ? sqrt(a[i]) : 0;
}

APART static int first_failure(double *out, const double *a, int n) {
  for (int i = 0; i < n; i++) {
    out[i] = sqrt(a[i]);
    if (errno) return i;
  }
  return -1;
}

APART static void then_overflow(double *out, const double *a, double x, int n) {
  for (int i = 0; i < n; i++) out[i] = sqrt(a[i]), out[i] += exp(x);
}

int main(void) {
  double a[N], out[N];
  for (int bad = -1; bad < N; bad++) {
    for (int i = 0; i < N; i++) a[i] = i == bad ? -4 : i == 5 ? NAN : i == 6 ? -0.0 : i * i;
    errno = 0;
    guarded_roots(out, a, N);
    CHECK(errno == 0);
    roots(out, a, N);
    CHECK(errno == (bad < 0 ? 0 : EDOM) && (bad == 9 || out[9] == 9));
    errno = 0;
    CHECK(first_failure(out, a, N) == bad);
    then_overflow(out, a, 1e5, N);
    CHECK(errno == ERANGE);
  }
}
