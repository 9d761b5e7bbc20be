// A function whose array has been overrun stops the program instead of returning.
// FLAGS: -fstack-protector-strong
// ALSO: -fstack-protector-all -g
#include <string.h>
#include "../check.h"
#include "stops.h"

_Static_assert(__has_attribute(no_stack_protector), "");

static void *(*volatile fill)(void *, int, size_t) = memset;

static inline long double inlined(size_t length) {
  char text[16];
  fill(text, 1, length);
  return text[0] + 0.5L;
}

// Arguments and results of each kind must get past the checks.
__attribute__((noinline)) static long double overrun(long a, size_t length, double x, long b) {
  return a + x + b + inlined(length);
}

int main(void) {
  CHECK(overrun(1, 16, 2.25, 3) == 7.75);
  CHECK(STOPS(overrun(1, 160, 2.25, 3)));
}
