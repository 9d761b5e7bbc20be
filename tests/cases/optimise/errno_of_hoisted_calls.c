// An invariant call leaves its loop, and `errno` still shows the last error of the source's order.
#include <errno.h>
#include <math.h>

#include "../check.h"

__attribute__((noinline)) void scale(double *values, int n, double base, double exponent) {
  for (int i = 0; i < n; i++) {
    double grown = exp(values[i]);
    values[i] = grown * pow(base, exponent);
  }
}

static int error_of(double value, double base) {
  double values[3] = {0, value, 0};
  errno = 0;
  scale(values, 3, base, 0.5);
  CHECK(base < 0 ? isnan(values[2]) : values[2] == 2);
  return errno;
}

int main(void) {
  CHECK(error_of(1, 4) == 0);
  CHECK(error_of(1000, 4) == ERANGE);
  CHECK(error_of(1, -4) == EDOM);
  CHECK(error_of(1000, -4) == EDOM);
}
