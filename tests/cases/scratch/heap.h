// How much of the heap is in use, so that a case can see storage pile up.
#include <malloc.h>
#include <string.h>
#include "../check.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static inline long heap_in_use(void) {
  struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

// Writes to the storage where no optimiser can see that it is never read.
static void *(*volatile fill)(void *, int, size_t) = memset;
