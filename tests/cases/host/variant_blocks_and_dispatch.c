// Variants may be defined in blocks, chosen at run time, and kept for `dispatch`.
#include <omp.h>
#include "../check.h"

static int where(void) { return 0; }

#pragma omp begin declare variant match(construct = {parallel})
static int where(void) { return 1; }
#pragma omp begin declare variant match(construct = {for})
static int where(void) { return 2; }
#pragma omp end declare variant
#pragma omp end declare variant

#pragma omp begin declare variant match(device = {kind(gpu)})
__device__ int where(void) { return <<<this is for another compiler>>>; }
#pragma omp end declare variant

static int is_fast;
static int fast(int x) { return x + 100; }
static int dispatched(int x) { return x + 10; }
#pragma omp declare variant(fast) match(user = {condition(is_fast)})
#pragma omp declare variant(dispatched) match(construct = {dispatch})
static int step(int x) { return x + 1; }

int main(void) {
  CHECK(where() == 0);
#pragma omp parallel num_threads(2)
  {
    CHECK(where() == 1);
#pragma omp for
    for (int i = 0; i < 2; i++) CHECK(where() == 2);
  }
  int result = 0, yes = 1;
#pragma omp dispatch
  result = step(step(0));
  CHECK(result == 11);
#pragma omp dispatch novariants(yes)
  result = step(0);
  CHECK(result == 1);
  is_fast = 1;
  CHECK(step(0) == 100);
#pragma omp dispatch nocontext(yes) depend(in: result)
  result = step(0);
  CHECK(result == 100);
}
