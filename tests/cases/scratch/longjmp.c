// Storage that longjmp abandons does not pile up, and what it leaves in scope stays intact.
#include <alloca.h>
#include <setjmp.h>
#include "heap.h"

static jmp_buf escape;

static void descend(int depth, int n) {
  char a[n];
  fill(a, depth, n);
  fill(alloca(n), depth, n);
  if (depth == 0) longjmp(escape, 1);
  descend(depth - 1, n);
  CHECK(a[0] == depth);
}

static void from_callees(int n) {
  char kept[n];
  fill(kept, 'k', n);
  long before = heap_in_use();
  for (volatile int round = 0; round < 200; round++)
    if (!setjmp(escape)) descend(round % 5, n);
  CHECK(heap_in_use() - before < 12 * n);
  CHECK(kept[0] == 'k' && kept[n - 1] == 'k');
}

static void within_one_function(int n) {
  char *volatile kept = fill(alloca(n), 'k', n);
  volatile int round = 0;
  long before = heap_in_use();
  setjmp(escape);
  fill(alloca(n), 0, n);
  char a[n];
  fill(a, 0, n);
  if (++round < 200) longjmp(escape, 1);
  CHECK(heap_in_use() - before < 3 * n);
  CHECK(kept[0] == 'k' && kept[n - 1] == 'k');
}

int main(void) {
  from_callees(64 * KIB);
  within_one_function(64 * KIB);
}
