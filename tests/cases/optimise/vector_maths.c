// In a simd loop, mathematical functions are computed in place: closely, for every argument, and
// the same for an element wherever it falls in the loop.
// ALSO: -fno-pass=wide
#define _GNU_SOURCE
#include "../check.h"
#include <float.h>
#include <math.h>

enum { COUNT = 203 };
static const double odd[] = {0, -0.0, 1, -1, 1e-310, 1e-40, 88.7, -103, 709.7, -745, 710, -800,
                             1024, 1048577, 1e22, -3e38, 1e300, INFINITY, -INFINITY, NAN};

static int is_near(double found, double expected, double epsilon, double least) {
  if (isnan(expected)) return isnan(found);
  if (isinf(expected)) return found == expected;
  return fabs(found - expected) <= 5 * fmax(epsilon * fabs(expected), least);
}

#define TRY(T, EPSILON, LEAST, name, formula)                                          \
  __attribute__((noinline)) static void name(int n, const T *in, T *out) {             \
    _Pragma("omp simd") for (int i = 0; i < n; i++) {                                  \
      T x = in[i];                                                                     \
      out[i] = formula;                                                                \
    }                                                                                  \
  }                                                                                    \
  static void try_##name(void) {                                                       \
    T in[COUNT], out[COUNT], alone;                                                    \
    for (int i = 0; i < COUNT; i++) in[i] = i % 9 == 4 ? odd[i / 9 % 20] : (i - 70) * 0.173; \
    name(COUNT, in, out);                                                              \
    for (int i = 0; i < COUNT; i++) {                                                  \
      volatile T x = in[i];                                                            \
      CHECK(is_near(out[i], formula, EPSILON, LEAST));                                 \
      name(1, in + i, &alone);                                                         \
      CHECK(alone == out[i] || (isnan(alone) && isnan(out[i])));                       \
    }                                                                                  \
  }
#define SINGLE(name, formula) TRY(float, FLT_EPSILON, FLT_TRUE_MIN, name, formula)
#define DOUBLE(name, formula) TRY(double, DBL_EPSILON, DBL_TRUE_MIN, name, formula)

DOUBLE(growth, exp(x))
SINGLE(short_growth, expf(x))
DOUBLE(guarded_logarithm, x > 0 ? log(x) : 0)
SINGLE(squash, tanhf(x))
SINGLE(power, powf(x, 3.5f))
DOUBLE(wave, sin(x))
SINGLE(short_wave, x < 9 ? cosf(x) : sinf(x))

int main(void) {
  try_growth(), try_short_growth(), try_guarded_logarithm(), try_squash(), try_power();
  try_wave(), try_short_wave();
}
