// A variable-length array is freed on every way out of its scope, and alloca on return.
#include <alloca.h>
#include "heap.h"

static int leave(int way, int n) {
  for (int round = 0; round < 3; round++) {
    char outer[n];
    fill(outer, way, n);
    switch (way) {
      case 0: { char a[n]; fill(a, 0, n); break; }
      case 1: { char a[n]; fill(a, 0, n); continue; }
      case 2: { char a[n]; fill(a, 0, n); goto out; }
      case 3: { char a[n]; fill(a, 7, n); return a[n - 1] + outer[0]; }
      case 4: fill(alloca(n), 0, n); break;
      case 5: ({ char a[n]; fill(a, 0, n); if (round) return 0; a[0]; });
    }
    CHECK(outer[0] == way && outer[n - 1] == way);
  }
out:
  return 0;
}

static void jump_back(int n) {
  long before = heap_in_use();
  int rounds = 0;
again:;
  char a[n];
  fill(a, 0, n);
  CHECK(heap_in_use() - before < 2 * n);
  if (++rounds < 50) goto again;
}

int main(void) {
  long before = heap_in_use();
  for (int way = 0; way < 6; way++) {
    CHECK(leave(way, MIB) == (way == 3 ? 10 : 0));
    CHECK(heap_in_use() - before < 16 * KIB);
  }
  jump_back(MIB);
  CHECK(heap_in_use() - before < 16 * KIB);
}
