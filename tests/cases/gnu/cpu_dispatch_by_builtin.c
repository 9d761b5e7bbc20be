// Code that sees gcc 4.8 or later on x86-64 picks a kernel with __builtin_cpu_supports; no intrinsics are involved.
// TARGET: x86_64
#include "../check.h"

static int plain(unsigned v) { int n = 0; for (; v; v &= v - 1) n++; return n; }

#if defined __x86_64__ && (defined __clang__ || __GNUC__ > 4)
__attribute__((target("popcnt"))) static int quick(unsigned v) { return __builtin_popcount(v); }
static int (*choose(void))(unsigned) {
  __builtin_cpu_init();
  return __builtin_cpu_supports("popcnt") ? quick : plain;
}
#else
static int (*choose(void))(unsigned) { return plain; }
#endif

int main(void) {
  CHECK(choose()(0xf0f1) == 9);
  return 0;
}
