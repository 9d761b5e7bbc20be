// Teams and threads are as many as the clauses say, whatever the size of a work-group is.
// FLAGS: -fopenmp-targets=vulkan
#include <omp.h>
#include "../check.h"

int main(void) {
  for (int asked = 1; asked <= 300; asked += 23) {
    int teams = 0, sum = 0, threads = 0;
#pragma omp target teams distribute num_teams(asked) reduction(+ : sum) reduction(max : teams)
    for (int i = 0; i < 1000; i++) sum += i, teams = omp_get_num_teams();
    CHECK(teams == asked && sum == 499500);

    sum = 0;
#pragma omp target parallel num_threads(asked) reduction(+ : sum) reduction(max : threads)
    sum++, threads = omp_get_num_threads();
    CHECK(sum == threads && threads == (asked < 128 ? asked : 128));
  }

  int seen[5] = {0}, levels[4];
#pragma omp target parallel num_threads(5) map(tofrom : seen) map(from : levels)
  {
    int me = omp_get_thread_num();
    seen[me] = me + 1;
#pragma omp barrier
    int neighbour = seen[(me + 1) % 5];
#pragma omp barrier
    seen[me] = neighbour;
    if (me == 3) {
#pragma omp parallel
      {
        levels[0] = omp_get_level(), levels[1] = omp_get_ancestor_thread_num(1);
        levels[2] = omp_get_num_threads(), levels[3] = omp_get_team_size(1);
      }
    }
  }
  CHECK(seen[0] == 2 && seen[3] == 5 && seen[4] == 1);
  CHECK(levels[0] == 2 && levels[1] == 3 && levels[2] == 1 && levels[3] == 5);

  for (int wanted = 0; wanted < 2; wanted++) {
    int most = 0;
#pragma omp target teams distribute parallel for thread_limit(9) if (parallel : wanted) \
    reduction(max : most)
    for (int i = 0; i < 100; i++) most = omp_get_num_threads();
    CHECK(most == (wanted ? 9 : 1));
  }
}
