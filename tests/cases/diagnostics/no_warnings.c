// What gcc compiles in silence stays silent, or builds with -Werror would break.
// FLAGS: -Wall -Werror
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define MASK(bits) ((bits) >= 32 ? ~0u : (1u << (bits)) - 1)
#define DIVIDES(a, b) ((b) != 0 && (a) % (b) == 0)

enum colour { RED } colour;
static inline void unused_inline(void) {}
__attribute__((unused)) static int spare;

int exits(int x) { if (x) return 1; exit(1); }
int asserts(int x) { if (x) return 1; assert(0); }
int spins(int x) { for (;;) if (x--) return x; }
int switches(int x) { switch (x) { case 1: return 1; default: return 2; } }

int main(void) {
  unsigned char all = ~0, high = 0x80;
  void *opaque = (void *)colour;
  char text[32];
  snprintf(text, sizeof text, "%%%*d %zu %.1Lf", 2, 1, sizeof text, 1.0L);
  __asm__ goto("" :::: skipped);
skipped:
  return MASK(32) != ~0u || DIVIDES(all, 0) || !high || opaque;
}
