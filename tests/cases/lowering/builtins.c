// The builtins that count bits, detect overflow and classify floats, at run time and as constants.
#include "parts/opaque.h"
#include <limits.h>
#include <math.h>
#include <stddef.h>

#define BOTH(f, x, expected)                 \
  do {                                       \
    _Static_assert(f(x) == (expected), #f);  \
    CHECK(f(OPAQUE(x)) == (expected));       \
  } while (0)

#define OVERFLOWS(op, a, b, type, overflows, wrapped)                              \
  do {                                                                             \
    type result;                                                                   \
    CHECK(__builtin_##op##_overflow(OPAQUE(a), OPAQUE(b), &result) == overflows);  \
    CHECK(result == (type)(wrapped));                                              \
    CHECK(__builtin_##op##_overflow_p(OPAQUE(a), OPAQUE(b), result) == overflows); \
  } while (0)

static void bits(void) {
  BOTH(__builtin_clz, 0x00f00000, 8);
  BOTH(__builtin_clzll, 1, 63);
  BOTH(__builtin_ctzl, 1L << 40, 40);
  BOTH(__builtin_popcount, -1, 32);
  BOTH(__builtin_popcountl, -1, 64);
  BOTH(__builtin_parity, 7, 1);
  BOTH(__builtin_ffs, 0, 0);
  BOTH(__builtin_ffsl, LONG_MIN, 64);
  BOTH(__builtin_clrsb, -1, 31);
  BOTH(__builtin_clrsbl, 5, 60);
  BOTH(__builtin_bswap16, 0x1280, 0x8012);
  BOTH(__builtin_bswap32, 0x12345678, 0x78563412);
  BOTH(__builtin_bswap64, 0xff, 0xffUL << 56);
  CHECK(__builtin_bswap128(OPAQUE(0x0102)) >> 112 == 0x0201);
}

static void overflow(void) {
  __int128 big = (__int128)1 << 126;
  OVERFLOWS(add, INT_MAX, 1, int, 1, INT_MIN);
  OVERFLOWS(add, INT_MAX, 1, long, 0, 1L << 31);
  OVERFLOWS(add, -1, 1u, unsigned, 0, 0);
  OVERFLOWS(add, 100, 28, signed char, 1, -128);
  OVERFLOWS(add, big, big, __int128, 1, (unsigned __int128)1 << 127);
  OVERFLOWS(sub, 0u, 1u, unsigned, 1, -1);
  OVERFLOWS(sub, 0UL, 1UL, int, 0, -1);
  OVERFLOWS(sub, LONG_MIN, 1, long, 1, LONG_MAX);
  OVERFLOWS(mul, 1UL << 32, 1UL << 32, unsigned long, 1, 0);
  OVERFLOWS(mul, 1UL << 63, -1, long, 0, LONG_MIN);
  OVERFLOWS(mul, ~0UL, ~0UL, long, 1, 1);
  OVERFLOWS(mul, 3, -2, unsigned long, 1, -6);
  OVERFLOWS(mul, big, -2, __int128, 0, (unsigned __int128)1 << 127);
  OVERFLOWS(mul, big, 2, __int128, 1, (unsigned __int128)1 << 127);
  OVERFLOWS(mul, big, 0, __int128, 0, 0);
  unsigned long product;
  int sum;
  CHECK(!__builtin_umull_overflow(OPAQUE(6), 7, &product) && product == 42);
  CHECK(__builtin_smul_overflow(OPAQUE(65536), 65536, &sum) && sum == 0);
}

static void floats(void) {
  double nan = OPAQUE(NAN), infinity = OPAQUE(HUGE_VAL);
  CHECK(isnan(nan) && !isnan(infinity) && isinf(-infinity) == -1 && !isfinite(nan));
  CHECK(isnormal(OPAQUE(1e-30f)) && !isnormal(OPAQUE(1e-40f)) && signbit(OPAQUE(-0.0f)));
  CHECK(fpclassify(nan) == FP_NAN && fpclassify(infinity) == FP_INFINITE);
  CHECK(fpclassify(OPAQUE(1e-310)) == FP_SUBNORMAL && fpclassify(OPAQUE(0.0)) == FP_ZERO);
  CHECK(isunordered(nan, 1) && !islessgreater(nan, 1) && isgreater(infinity, 1));
  CHECK(fmin(nan, 1) == 1 && fmax(1, nan) == 1 && fmax(infinity, 1) == infinity);
  CHECK(floor(OPAQUE(-1.5)) == -2 && ceilf(OPAQUE(1.25f)) == 2 && trunc(OPAQUE(-1.5)) == -1);
  CHECK(__builtin_copysign(2, -infinity) == -2 && __builtin_sqrt(OPAQUE(9)) == 3);
}

int main(void) {
  bits();
  overflow();
  floats();
  struct nested { int a; struct { char b[8]; } inner[2]; };
  int effects = 0, one = OPAQUE(1);
  _Static_assert(offsetof(struct nested, inner[1].b[2]) == 14, "");
  CHECK(offsetof(struct nested, inner[one]) == 12);
  _Static_assert(__builtin_constant_p(3 * 4) && __builtin_strlen("four") == 4, "");
  _Static_assert(__builtin_types_compatible_p(const int[], int[2]), "");
  CHECK(!__builtin_constant_p(effects++) && __builtin_expect(effects++, 1) == 0);
  __builtin_prefetch(&one + effects++);
  __builtin_choose_expr(1, one, (void)0) = 5;
  CHECK(effects == 2 && one == 5 && __builtin_assume_aligned(&one, 4) == &one);
  CHECK(__builtin_return_address(0) && __builtin_frame_address(0));
}
