// The `optimize` attribute and pragma change what a function means.
// FLAGS: -ffast-math
#include <math.h>
#include "../check.h"

__attribute__((noinline, optimize("no-strict-aliasing"))) int pun(int *i, float *f) {
  *i = 1;
  *f = 0;
  return *i;
}

long successor(int) __attribute__((optimize(2, "-fwrapv,unroll-loops")));
long successor(int i) { return i + 1; }

#pragma GCC push_options
#pragma GCC optimize("O3", "no-fast-math")
static double larger(double x, double y) { return fmax(x, y); }
#pragma GCC optimize "wrapv"
static long predecessor(int i) { return i - 1; }
#pragma GCC pop_options
#pragma GCC pop_options // WARNING: push_options

__attribute__((optimize("O0"))) int plain(int i) { return 2 * i; }
__attribute__((optimize("short-enums"))) void unheeded(void) {} // WARNING: short-enums
__attribute__((patchable_function_entry(2))) void patched(void) {} // WARNING: "no effect"

int main(void) {
  int word;
  volatile int most = 0x7fffffff;
  volatile double not_a_number = NAN, one = 1, result = larger(one, not_a_number);
  CHECK(pun(&word, (float *)&word) == 0);
  CHECK(successor(most) < 0 && predecessor(-most - 1) > 0);
  CHECK((int)result == 1 && plain(4) == 8);
}
