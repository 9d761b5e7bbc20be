// Floating-point arithmetic gives the bits that its written order does.
#include <float.h>
#include <math.h>

#include "../check.h"

#define APART __attribute__((noinline))
enum { N = 101 };

APART static float sum(const float *a, int n) {
  float s = 0;
  for (int i = 0; i < n; i++) s += a[i];
  return s;
}

// Costly enough for vectors, though the sum must still be taken lane by lane.
APART static double quotients(const double *a, int n) {
  double s = 0;
  for (int i = 0; i < n; i++) s += 1 / a[i] / 3;
  return s;
}

APART static double last_greatest(const double *a, int n) {
  double m = -1;
  for (int i = 0; i < n; i++) m = m > a[i] ? m : a[i];
  return m;
}

APART static double greatest_size(const double *a, int n) {
  double m = 0;
  for (int i = 0; i < n; i++)
    if (fabs(a[i]) > m) m = fabs(a[i]);
  return m;
}

APART static double plus_zero(double x) { return x + 0; }
APART static double times_zero(double x) { return x * 0; }
APART static double tenth(double x) { return x / 10; }
APART static double whole(double x) { return (int)x; }
APART static float choose(float x, float a, float b) { return x <= 1 ? a : b; }

int main(void) {
  float f[N];
  double d[N];
  volatile float slow_sum = 0;
  volatile double slow_quotients = 0, ten = 10;
  for (int i = 0; i < N; i++) {
    f[i] = i % 3 ? 0.1f * i : i % 2 ? 1e7f : -1e7f, d[i] = f[i] + 0.3;
    slow_sum += f[i], slow_quotients += 1 / d[i] / 3;
  }
  CHECK(sum(f, N) == slow_sum && quotients(d, N) == slow_quotients);
  d[N - 2] = NAN;
  CHECK(last_greatest(d, N) == d[N - 1] && greatest_size(d, N) == 1e7 + 0.3);

  CHECK(!signbit(plus_zero(-0.0)) && signbit(times_zero(-1)) && isnan(times_zero(INFINITY)));
  CHECK(tenth(3) == 3 / ten);
  CHECK(whole(-2.9) == -2 && whole(2147483647.5) == 2147483647 && !signbit(whole(-0.5)));
  CHECK(choose(NAN, 1, 2) == 2 && signbit(choose(1, -0.0f, FLT_MAX)));
}
