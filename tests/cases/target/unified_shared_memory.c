// In unified shared memory the device works on the host's variables, unless a map says close.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// NO VULKAN: a GPU has memory of its own.
#include <omp.h>
#include "../check.h"

#pragma omp requires unified_shared_memory

int global = 1;
static int hidden = 2;
#pragma omp declare target enter(global) link(hidden)

static int sum(void) { return global++ + hidden; }

int main(void) {
  int *heap = calloc(2, sizeof *heap), local[1] = {0}, on_host = 1;
  global = 10;
#pragma omp target map(to : local, on_host)
  heap[1] = sum(), local[0] = 5, on_host = omp_is_initial_device();
  CHECK(heap[1] == 12 && global == 11 && local[0] == 5 && !on_host);
#pragma omp target map(close, to : local)
  local[0] = 6;
  CHECK(local[0] == 5);
}
