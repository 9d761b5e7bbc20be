// Short loops that are linear over GF(2) get a closed form. A volatile bound keeps the same loop.
#include <stdint.h>

#include "../check.h"

static volatile int zero;

#define BOTH(name, type, trips, ...)                                   \
  __attribute__((noinline)) type name(type x, uint8_t data) {          \
    for (uint8_t i = 0; i < trips; i++) { __VA_ARGS__; }               \
    return x ^ data;                                                   \
  }                                                                    \
  __attribute__((noinline)) type slow_##name(type x, uint8_t data) {   \
    for (int i = 0; i < trips + zero; i++) { __VA_ARGS__; }            \
    return x ^ data;                                                   \
  }

BOTH(reflected, uint32_t, 8, x = x & 1 ? x >> 1 ^ 0xedb88320 : x >> 1)
BOTH(masked, uint64_t, 8, x = x >> 1 ^ (-(x & 1) & 0xc96c5795d7870f42))
BOTH(forward, uint16_t, 8, x = x & 0x8000 ? x << 1 ^ 0x1021 : x << 1)
BOTH(signed_test, uint32_t, 16, x = (int32_t)x < 0 ? x << 1 ^ 0x04c11db7 : x << 1)
BOTH(with_data, uint16_t, 8, int bit = (x ^ data) & 1; data >>= 1; x >>= 1; if (bit) x ^= 0xa001)
BOTH(indexed, uint8_t, 8, x = x << 1 ^ ((x >> 7 ^ data >> (7 - i)) & 1) * 7)
BOTH(reversed, uint32_t, 8, x = (x << 1) + (data & 1); data >>= 1)
BOTH(taps, uint16_t, 12, x = x >> 1 | ((x ^ x >> 2 ^ x >> 3 ^ x >> 5) & 1) << 15)
BOTH(with_carries, uint32_t, 8, x = x & 1 ? (x >> 1) + 0x1234567 : x >> 1)
BOTH(with_product, uint32_t, 8, x = x >> 1 ^ (x & x >> 3 & 1) << 31)
BOTH(two_bits, uint32_t, 8, x = x & 3 ? x >> 1 ^ 0xedb88320 : x >> 1)

#define AGREES(name) CHECK(name(state >> 3, state >> 56) == slow_##name(state >> 3, state >> 56))

int main(void) {
  uint64_t state = 1;
  for (int round = 0; round < 2000; round++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    AGREES(reflected), AGREES(masked), AGREES(forward), AGREES(signed_test), AGREES(with_data);
    AGREES(indexed), AGREES(reversed), AGREES(taps);
    AGREES(with_carries), AGREES(with_product), AGREES(two_bits);
  }
  uint32_t crc = -1;
  for (const char *text = "123456789"; *text; text++) crc = reflected(crc ^ *text, 0);
  CHECK(~crc == 0xcbf43926);
}
