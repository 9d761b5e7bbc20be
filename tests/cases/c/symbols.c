// Aliases, weak symbols and inline definitions.
#include "../check.h"

static int original(void) { return 1; }
int renamed(void) __attribute__((alias("original")));
int twice_renamed(void) __attribute__((weak, alias("renamed")));
int value = 2;
extern int same_value __attribute__((alias("value")));

#pragma weak absent
int absent(void);
#pragma weak by_pragma = original
int by_pragma(void);
static int reference(void) __attribute__((weakref("also_absent")));
#pragma redefine_extname magnitude abs
int magnitude(int);

inline int defined_here(void) { return 3; }
extern int defined_here(void);

// What is never emitted may hold what cannot be compiled.
static inline void never_used(void) { __asm__("nonsense"); }

int main(void) {
  CHECK(renamed() == 1 && twice_renamed() == 1 && by_pragma() == 1 && same_value == 2);
  CHECK(!absent && !reference && magnitude(-4) == 4);
  int (*volatile address)(void) = defined_here;
  CHECK(address() == 3);
}
