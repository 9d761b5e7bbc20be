// cpuid written by hand agrees with <cpuid.h>, and xgetbv and rdtsc deliver edx:eax.
// TARGET: x86_64
#include <cpuid.h>
#include <string.h>
#include "../check.h"

static void identify(unsigned leaf, unsigned sub, unsigned r[4]) {
  __asm__ __volatile__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "0"(leaf), "2"(sub));
}

static inline unsigned long long ticks(void) {
  unsigned low, high;
  asm volatile("rdtsc" : "=a"(low), "=d"(high));
  return (unsigned long long)high << 32 | low;
}

int main(void) {
  unsigned mine[4], r[4], low, high;
  identify(0, 0, mine);
  CHECK(__get_cpuid(0, &r[0], &r[1], &r[2], &r[3]) && !memcmp(mine, r, sizeof r));
  CHECK(mine[0] >= 7 && __get_cpuid_max(0, NULL) == mine[0]);
  for (int i = 0; i < 12; i++) CHECK(((char *)&mine[1])[i] >= ' '); // the vendor's name
  identify(7, 0, mine);
  CHECK(__get_cpuid_count(7, 0, &r[0], &r[1], &r[2], &r[3]) && mine[1] == r[1]);
  CHECK(!__get_cpuid(0x7fff0000, &r[0], &r[1], &r[2], &r[3]));
  __cpuid(1, r[0], r[1], r[2], r[3]);
  CHECK(r[3] & bit_SSE2);
  if (r[2] & bit_OSXSAVE) {
    asm volatile(".byte 0x0f, 0x01, 0xd0" : "=a"(low), "=d"(high) : "c"(0));
    CHECK((low & 3) == 3);
  }
  unsigned long long before = ticks();
  nap(2);
  unsigned long long passed = ticks() - before;
  CHECK(passed > 10000 && passed < 1ULL << 40);
  return 0;
}
