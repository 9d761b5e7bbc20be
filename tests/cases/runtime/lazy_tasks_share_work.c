// However many fine tasks have run as blocks, and however deep the work lies, an idle thread gets
// some of it. A taskwait does not wait for a sibling of the task that it is in.
#include <omp.h>
#include "../check.h"

static int arrived, is_done;

static long fine(int n) {
  long first, second;
  if (n < 2) return n;
#pragma omp task shared(first)
  first = fine(n - 1);
  second = fine(n - 2);
#pragma omp taskwait
  return first + second;
}

static void await(int *counter, int value) {
  double deadline = omp_get_wtime() + 20;
  while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < value)
    if (omp_get_wtime() > deadline) abort();
}

// The two tasks at the bottom can only finish together.
static void descend(int depth) {
  if (depth) {
    fine(9);
#pragma omp task
    descend(depth - 1);
  } else {
    for (int each = 0; each < 2; each++) {
#pragma omp task
      __atomic_fetch_add(&arrived, 1, __ATOMIC_ACQ_REL), await(&arrived, 2);
    }
  }
#pragma omp taskwait
}

// The sibling has started on the other thread, and ends only after the waits in `fine` have.
static void beside_sibling(void) {
#pragma omp task
  __atomic_fetch_add(&arrived, 1, __ATOMIC_ACQ_REL), await(&is_done, 1);
  await(&arrived, 3);
#pragma omp task if (0)
  fine(15);
  __atomic_store_n(&is_done, 1, __ATOMIC_RELEASE);
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task
    descend(40);
#pragma omp taskwait
#pragma omp task
    beside_sibling();
  }
  CHECK(arrived == 3);
}
