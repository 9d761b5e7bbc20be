// Complex arithmetic, with the infinities and signed zeros of Annex G.
#include "parts/opaque.h"
#include <complex.h>
#include <math.h>

#define TRY(type)                                                      \
  do {                                                                 \
    type _Complex a = OPAQUE((type _Complex)(3 + 4 * I)), b = 1 - 2 * I; \
    CHECK(a + b == 4 + 2 * I && a - b == 2 + 6 * I && a * b == 11 - 2 * I); \
    CHECK(cabsl(a / b - (-1 + 2 * I)) < 1e-6 && -a == -3 - 4 * I && ~a == 3 - 4 * I); \
    CHECK(a * 2 == 6 + 8 * I && a / 2 == 1.5 + 2 * I && 1 - a == -2 - 4 * I); \
    CHECK(a != 3 && (int)a == 3 && (a - 3) && !(a - a) && (b ? a : b) == a); \
    a *= b, a += 1, __imag__ a = 5, __real__ a += 1;                   \
    CHECK(a == 13 + 5 * I);                                            \
    type _Complex huge;                                                \
    __real__ huge = INFINITY, __imag__ huge = NAN;                     \
    CHECK(isinf(__real__(huge * b)) && b / huge == 0 && isinf(__real__(b / (a - a)))); \
    __imag__ huge = 1;                                                 \
    CHECK(__imag__(huge * 2) == 2);                                    \
  } while (0)

static double complex constant = 1.5 - 2 * I;
static NOINLINE float complex swap(float complex z) { return CMPLXF(cimagf(z), crealf(z)); }
static NOINLINE long double complex twice(long double complex z) { return z + z; }

int main(void) {
  TRY(float);
  TRY(double);
  TRY(long double);
  CHECK(swap(constant) == -2 + 1.5 * I && twice(constant) == 3 - 4 * I);
  CHECK(conj(constant) == 1.5 + 2 * I && cabs(OPAQUE(3.0) + 4 * I) == 5);
  CHECK(csqrt(CMPLX(OPAQUE(-4.0), -0.0)) == -2 * I && csqrtl(OPAQUE(-4.0L)) == 2 * I);
  CHECK(signbit(cimag(CMPLX(1, -0.0) + OPAQUE(1.0))));
  double real = 2;
  real *= constant;
  CHECK(real == 3);
}
