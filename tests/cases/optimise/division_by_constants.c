// Division by a constant agrees with division by a variable, at the edges of each type too.
#include <stdint.h>

#include "../check.h"

#define BY(T, d)                                                       \
  {                                                                    \
    volatile T hidden = (T)(d);                                        \
    T x = (T)value, divisor = hidden;                                  \
    CHECK(x / (T)(d) == x / divisor && x % (T)(d) == x % divisor);     \
    CHECK((x % (T)(d) == 0) == (x % divisor == 0));                    \
  }
#define DIVISORS(T)                                                                          \
  static void by_##T(uint64_t value) {                                                       \
    BY(T, 1) BY(T, 2) BY(T, 3) BY(T, 7) BY(T, 10) BY(T, 16) BY(T, 641) BY(T, 1000000007)      \
    BY(T, -2) BY(T, -7) BY(T, -64) BY(T, 0x7fffffff) BY(T, 0x80000000) BY(T, 0x80000001)     \
    BY(T, (uint64_t)1 << (8 * sizeof(T) - 1)) BY(T, UINT64_MAX >> (65 - 8 * sizeof(T)))      \
  }
DIVISORS(int32_t)
DIVISORS(uint32_t)
DIVISORS(int64_t)
DIVISORS(uint64_t)

static void by_all(uint64_t value) {
  by_int32_t(value), by_uint32_t(value), by_int64_t(value), by_uint64_t(value);
}

int main(void) {
  uint64_t state = 1;
  for (int bit = 0; bit < 64; bit++)
    for (int near = -8; near <= 8; near++) {
      state = state * 6364136223846793005 + 1442695040888963407;
      by_all(((uint64_t)1 << bit) + near), by_all(near - ((uint64_t)1 << bit));
      by_all(state >> bit);
    }
}
