// The children of a transparent task are ordered with its siblings, and a taskgraph waits for its tasks.
#include <omp.h>
#include "../check.h"

int main(void) {
  int digits = 0, done = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp task depend(out: digits)
    nap(10), digits = 1;
#pragma omp task transparent(omp_impex) threadset(omp_pool)
    {
#pragma omp task depend(inout: digits)
      nap(5), digits = 10 * digits + 2;
    }
#pragma omp task depend(inout: digits)
    digits = 10 * digits + 3 + omp_is_free_agent();

    for (int round = 1; round < 3; round++) {
#pragma omp taskgraph graph_id(1)
#pragma omp task
      nap(5), bump(&done);
      CHECK(peek(&done) == round);
    }
  }
  CHECK(digits == 123);
}
