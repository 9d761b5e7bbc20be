// A region that only reads a shared variable still sees what others write to it.
// RACY: the flag y has flushes and no atomics
#include "../check.h"
#include <omp.h>

int main(void) {
  int x = 0, y = 0;
#pragma omp parallel num_threads(2)
  {
    int mine = 0;
#pragma omp single
    {
#pragma omp task shared(mine)
      mine = 5;
#pragma omp taskwait
      CHECK(mine == 5);
    }
    if (omp_get_thread_num() == 0) {
      nap(5);
#pragma omp atomic write
      x = 1;
    } else {
      int r;
      do {
#pragma omp parallel num_threads(1) shared(x)
#pragma omp atomic read
        r = x;
      } while (!r);
    }
    if (omp_get_thread_num() == 0) {
      nap(5);
      y = 1;
#pragma omp flush
    } else
      while (!y) {
#pragma omp flush
      }
  }
  int z = 1;
  for (int r = 0; r < 3; r++) {
#pragma omp task shared(z) depend(inout : x)
    z *= 2;
#pragma omp task shared(z) depend(inout : x) firstprivate(r)
    CHECK(z == 2 << r);
  }
#pragma omp taskwait
}
