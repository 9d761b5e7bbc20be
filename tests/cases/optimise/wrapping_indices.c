// Counters and indices that wrap, or that end at the limits of their types.
#include <limits.h>

#include "../check.h"

#define APART __attribute__((noinline))

APART static int ring(const int *a, unsigned char start, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += a[(unsigned char)(start + i)];
  return sum;
}

APART static int around_zero(const int *a, unsigned from, unsigned to) {
  int sum = 0;
  for (unsigned i = from; i != to; i++) sum += a[i + 40];
  return sum;
}

APART static int signed_bytes(const int *middle, signed char start, int n) {
  int sum = 0;
  for (signed char i = start; n--; i++) sum += middle[i];
  return sum;
}

APART static long up_to(int from, int to, int *a) {
  long sum = 0;
  for (int i = from; i < to; i++) sum += i, a[i - from] = 1;
  return sum;
}

APART static unsigned widest(int from, int to) {
  unsigned rounds = 0;
  for (int i = from; i <= to; i += 1 << 26) rounds++;
  return rounds;
}

APART static int overshoots(unsigned char to, int *a) {
  int rounds = 0;
  for (unsigned char i = 0; i < to; i += 100) a[rounds++] = i;
  return rounds;
}

APART static int first_test_differs(int n, int *a) {
  int i = 0;
  for (; i < n; i++) a[i] = 1, n = 0;
  return i;
}

APART static int blocked(const int *a, int start, int size, int n) {
  int sum = 0;
  for (int i = start; i < start + size && n > i; i++) sum += a[i];
  return sum;
}

int main(void) {
  int a[512], scratch[256];
  for (int i = 0; i < 512; i++) a[i] = i;
  CHECK(ring(a, 0, 256) == 32640 && ring(a, 200, 256) == 32640 && ring(a, 3, 512) == 65280);
  CHECK(around_zero(a, -40u, 60) == 4950);
  CHECK(signed_bytes(a + 128, 100, 256) == 32640);
  CHECK(up_to(INT_MAX - 33, INT_MAX, scratch) == 33L * INT_MAX - 561);
  CHECK(up_to(INT_MIN, INT_MIN + 33, scratch) == 33L * INT_MIN + 528);
  CHECK(widest(INT_MIN, INT_MAX - (1 << 26)) == 63);
  CHECK(overshoots(250, scratch) == 23);
  CHECK(first_test_differs(100, scratch) == 1);
  CHECK(blocked(a, 10, 30, 500) == 735 && blocked(a, 10, 30, 21) == 165 && !blocked(a, 10, 30, 10));
}
