// A constant condition turns a clause on or off.
#include "../check.h"

int main(void) {
  int done = 0;
#pragma omp parallel masked
  {
#pragma omp taskloop nogroup(0) untied(1) mergeable(2 < 1) num_tasks(4)
    for (int i = 0; i < 4; i++) nap(5), bump(&done);
    CHECK(peek(&done) == 4);
  }
  int copy;
#pragma omp atomic read(1) seq_cst(0)
  copy = done;
  CHECK(copy == 4);
}
