// After longjmp, unchanged locals and volatile ones have their values.
#include "parts/opaque.h"
#include <setjmp.h>

static jmp_buf point;
struct big { long a[12]; };

static NOINLINE long fail(long a, long b, long c) {
  if (OPAQUE(1)) longjmp(point, 7);
  return a + b + c;
}

static long many_live(long seed, struct big by_value, int n) {
  long a = seed + 1, b = seed + 2, c = seed + 3, d = seed + 4, e = seed + 5, f = seed + 6;
  long g = seed + 7, h = seed + 8, i = seed + 9, j = seed + 10, k = seed + 11, l = seed + 12;
  double real = seed + 0.5;
  int row[n];
  row[n - 1] = 1000;
  volatile int attempts = 0;
  if (setjmp(point) == 7)
    return a + b + c + d + e + f + g + h + i + j + k + l + 2 * real + attempts + row[n - 1] +
           by_value.a[11];
  attempts = 100;
  long m = OPAQUE(1L), o = OPAQUE(2L), p = OPAQUE(3L), q = OPAQUE(4L), r = OPAQUE(5L);
  long s = OPAQUE(6L), t = OPAQUE(7L), u = OPAQUE(8L), v = OPAQUE(9L), w = OPAQUE(10L);
  return fail(m, o, p) + m * o + p * q + r * s + t * u + v * w;
}

static struct big result_in_memory(long value) {
  if (!setjmp(point)) fail(1, 2, 3);
  return (struct big){{[11] = value}};
}

static int retries(void) {
  volatile int count = 0;
  switch (setjmp(point)) {
  case 0: count += 100;
  default:
    if (++count < 105) fail(0, 0, 0);
  }
  return count;
}

int main(void) {
  CHECK(many_live(OPAQUE(0), (struct big){{[11] = 10000}}, 500) == 78 + 1 + 100 + 1000 + 10000);
  CHECK(result_in_memory(OPAQUE(9)).a[11] == 9);
  CHECK(retries() == 105);
}
