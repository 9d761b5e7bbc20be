// tgmath.h picks a function by the types of its arguments, and evaluates each once.
#include <tgmath.h>

#include "../check.h"

#define HAS_TYPE(type, value) _Generic((value), type: 1, default: 0)

int main(void) {
  CHECK(HAS_TYPE(float, sqrt(4.0f)) && HAS_TYPE(double, sqrt(4)));
  CHECK(HAS_TYPE(long double, floor(4.0L)) && HAS_TYPE(long, lround(1.5f)));
  CHECK(HAS_TYPE(float, pow(2.0f, 2.0f)) && HAS_TYPE(double, pow(2.0f, 2)));
  CHECK(HAS_TYPE(long double, fma(1.0f, 1, 1.0L)) && HAS_TYPE(float, ldexp(1.0f, 2)));
  CHECK(HAS_TYPE(float complex, exp(I)) && HAS_TYPE(double complex, pow(2, I)));
  CHECK(HAS_TYPE(float, fabs(I)) && HAS_TYPE(double, creal(1)));

  int count = 3;
  CHECK(hypot(count++, 4.0f) == 5 && count == 4);
  CHECK(fabs(3.0 + 4.0 * I) == 5 && cimag(sqrt(-4.0 + 0.0 * I)) == 2);
  CHECK(fmax(pow(fabs(-2), 3), cbrt(27.0L)) == 8);
}
