// Without a clause, neighbours take neighbouring iterations. With one, each gets what it says.
// FLAGS: -fopenmp-targets=vulkan
#include <omp.h>
#include "../check.h"

enum { N = 1003 };

int main(void) {
  int owner[4][N], last = 0, found = 0, done[3] = {0};
#pragma omp target parallel num_threads(4) map(from : owner[0 : 2])
  {
#pragma omp for lastprivate(last) nowait
    for (int i = 0; i < N; i++) owner[0][i] = omp_get_thread_num(), last = i;
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++) owner[1][i] = omp_get_thread_num();
#pragma omp sections
    {
      done[0]++;
#pragma omp section
      done[1]++;
#pragma omp section
      done[2]++;
    }
  }
  CHECK(done[0] == 1 && done[1] == 1 && done[2] == 1);

#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) \
    dist_schedule(static) map(from : owner[2])
  for (int i = 0; i < N; i++) owner[2][i] = omp_get_team_num();
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) map(from : owner[3])
  for (int i = 0; i < N; i++) owner[3][i] = i;
  for (int i = 0; i < N; i++) {
    CHECK(owner[0][i] == i % 4 && owner[1][i] == i / 251);
    CHECK(owner[2][i] == i / 502 && owner[3][i] == i);
  }

#pragma omp target teams distribute collapse(2) lastprivate(last) \
    lastprivate(conditional : found) map(tofrom : last, found)
  for (int row = 0; row < 20; row++)
    for (int column = 0; column < 30; column++) {
      if (column == 7) continue;
      last = 100 * row + column;
      if (row < 11 && column == 3) found = last;
    }
  CHECK(last == 1929 && found == 1003);
}
