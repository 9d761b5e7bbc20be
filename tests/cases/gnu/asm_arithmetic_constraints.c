// Fixed, matching, early-clobber and read-write operands land where the template expects them.
// TARGET: x86_64
#include <stdint.h>
#include "../check.h"

static uint64_t next(void) {
  static const uint64_t edge[] = {0, 1, UINT64_MAX, 1ULL << 63, UINT32_MAX};
  static uint64_t s = 11;
  s = s * 6364136223846793005u + 1442695040888963407u;
  return s >> 62 ? s ^ s >> 29 : edge[(s >> 32) % 5];
}

static uint64_t high_product(uint64_t a, uint64_t b) {
  uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
}

int main(void) {
  for (int n = 0; n < 2000; n++) {
    uint64_t a = next(), b = next() | 1, rest = next() % b, low, high, q, r, mixed;
    asm("mulq %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b) : "cc");
    CHECK(low == a * b && high == high_product(a, b));
    asm("addq %2, %0; adcq $0, %1" : "+r"(low), "+r"(high) : "rme"(rest) : "cc");
    asm("divq %4" : "=a"(q), "=d"(r) : "0"(low), "1"(high), "rm"(b) : "cc");
    CHECK(q == a && r == rest);
    // The output is written before the second input is read, and the first is read twice.
    asm("movq %1, %0\n\tshlq $3, %0\n\tsubq %2, %0\n\txorq %1, %0" : "=&r"(mixed) : "r"(a), "r"(b) : "cc");
    CHECK(mixed == ((a * 8 - b) ^ a));
    int32_t x = (int32_t)a, y = (int32_t)b, least = x;
    asm("cmpl %1, %0\n\tcmovg %1, %0" : "+r"(least) : "r"(y) : "cc");
    CHECK(least == (x < y ? x : y));
  }
  return 0;
}
