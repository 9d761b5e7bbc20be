// A later option takes back its own part of -ffast-math.
// FLAGS: -ffast-math -fno-finite-math-only -fsigned-zeros -fno-reciprocal-math -fmath-errno
// FLAGS: -fno-cx-limited-range
#include <complex.h>
#include <errno.h>
#include <math.h>
#include "../check.h"

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || defined __NO_MATH_ERRNO__
#error the macros must follow the options
#endif

volatile double not_a_number = NAN, one = 1, minus_zero = -0.0, huge = 1e300;

__attribute__((noinline)) double pick(double x, double y) { return x <= y ? x : y; }

int main(void) {
  double x = not_a_number, y = one;
  CHECK(!isnan(pick(x, y)) && isnan(pick(y, x)));
  CHECK(fmax(x, y) == 1 && fmax(y, x) == 1 && fmin(x, y) == 1 && fmin(y, x) == 1);
  CHECK(!signbit(minus_zero + 0.0));
  CHECK(one * 49 / 49.0 == 1);
  CHECK(creal(CMPLX(huge, huge) / CMPLX(huge, huge)) == 1);
  errno = 0;
  CHECK(isnan(sqrt(-one)) && errno == EDOM);
}
