// A directive's name among a clause's modifiers says which leaf the clause is for.
#include <omp.h>
#include "../check.h"

int main(void) {
  int seen = 10, sum = 0, threads = 0, simd = 0;
  // The team shares one copy of `seen`, which the primary thread alone changes.
#pragma omp teams distribute num_teams(teams : 1) firstprivate(teams : seen) reduction(+ : sum)
  for (int i = 0; i < 4; i++) sum += seen++;
  CHECK(seen == 10 && sum == 46);

#pragma omp parallel for simd if (simd : 0) if (parallel for : seen) num_threads(parallel : 2) \
    schedule(for, simd : static) reduction(max, for : threads) linear(simd : 2)
  for (int i = 0; i < 8; i++) threads = omp_get_num_threads(), simd += 2;
  CHECK(threads == 2 && simd == 16);

  int copy = 5, inner = 0;
#pragma omp parallel masked taskloop firstprivate(parallel : copy) shared(taskloop : copy) \
    default(parallel : shared) default(taskloop : none) shared(inner) num_tasks(3) if (taskloop : 0)
  for (int i = 0; i < 3; i++) inner = ++copy;
  CHECK(copy == 5 && inner == 8);
}
