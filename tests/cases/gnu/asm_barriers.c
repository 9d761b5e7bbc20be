// An empty asm keeps the optimiser from knowing or dropping what its operands name.
// ALSO: -ffast-math
#include "../check.h"
#include <string.h>

// Where the dead frame of `wipe` was.
static char *volatile frame;

__attribute__((noinline)) static void fill(char *key) {
  memset(key, 'k', 512);
  frame = key;
}

__attribute__((noinline)) static void wipe(void) {
  char key[512];
  fill(key);
  memset(key, 0, sizeof key);
  __asm__ volatile("" : : "r"(key) : "memory");
}

// Without the barrier, -ffast-math would make this `x`.
__attribute__((noinline)) static double to_integer(double x) {
  double sum = x + 0x1.8p52;
  __asm__("" : "+m"(sum));
  return sum - 0x1.8p52;
}

__attribute__((noinline)) static int overflows(int x) {
  unsigned sum = x + 1u;
  int next;
  __asm__("" : "=r"(next) : "0"((int)sum));
  return next < x;
}

// The optimiser may not take the result to point into `from`.
static int *moved(int *from, long bytes) {
  __asm__("" : "+r"(from));
  return (int *)((unsigned long)from + bytes);
}

static int first[1], second[1];

int main(void) {
  wipe();
  char left = ((volatile char *)frame)[100];
  CHECK(left != 'k');
  CHECK(to_integer(2.75) == 3 && overflows(0x7fffffff));

  second[0] = 1;
  *moved(first, (unsigned long)second - (unsigned long)first) = 2;
  CHECK(second[0] == 2);

  struct { int cells[3]; unsigned bits : 3; } record = {{1, 2, 3}, 5};
  int calls = 0;
  __asm__ volatile("" : "+m,r"(record), "+m,m"(record.cells), "+r,r"(record.bits) : "g,g"(++calls));
  __asm__ volatile("" : "+g"(record.cells[calls++]) : "m"(record), "i"(4), "X"(main));
  CHECK(record.cells[1] == 2 && record.bits == 5 && calls == 2);
}
