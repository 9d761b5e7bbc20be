// Variables in different blocks share storage, but only when their lifetimes cannot overlap.
#include "parts/opaque.h"
#include <string.h>

static NOINLINE int fill(char *bytes, int value) { return *(char *)memset(bytes, value, 1); }

#define ONCE { char buffer[20000]; sum += fill(buffer, 1); }
#define TEN(x) x x x x x x x x x x

// With a slot for each buffer, this would need 100 MB of stack.
static NOINLINE int recurse(int depth) {
  int sum = 0;
  TEN(TEN(ONCE))
  return depth > 1 ? sum + recurse(depth - 1) : sum;
}

static int back_to_an_inner_block(void) {
  int turn = 0;
again:
  {
    int number = OPAQUE(1);
    char bytes[300];
    fill(bytes, number);
  }
  if (turn++) goto past;
  int kept = 2;
  char kept_bytes[300];
  fill(kept_bytes, 3);
  goto again;
past:
  return 10 * kept + kept_bytes[0];
}

int main(void) {
  CHECK(recurse(50) == 5000);
  CHECK(back_to_an_inner_block() == 23);
}
