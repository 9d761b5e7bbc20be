// Each team has its own copy, which all its threads share, in called functions too.
// ENV: KMP_TEAMS_THREAD_LIMIT=16
#include <omp.h>
#include "../check.h"

int tally[3];
#pragma omp groupprivate(tally)

static int *mark(void) {
  static int team;
#pragma omp groupprivate(team) device_type(host)
  return &team;
}

int main(void) {
  int *marks[3] = {0}, teams = 0;
#pragma omp teams num_teams(3) thread_limit(2)
  {
    int me = omp_get_team_num();
    if (me == 0) teams = omp_get_num_teams();
    tally[1] = me;
    marks[me] = mark();
#pragma omp parallel for default(none)
    for (int i = 0; i < 100; i++) {
#pragma omp atomic
      tally[1]++;
    }
    *mark() = tally[1];
  }
  CHECK(sizeof tally == 3 * sizeof(int) && teams > 1);
  for (int i = 0; i < teams; i++) CHECK(*marks[i] == 100 + i);
}
