// Among teams and tasks too, the original gets the value of the last iteration that assigns it.
// ENV: KMP_TEAMS_THREAD_LIMIT=16
#include <omp.h>
#include "../check.h"

static int found[2];

static void search_in_teams(void) {
  static int first, second;
#pragma omp distribute lastprivate(conditional : first)
  for (int i = 0; i < 100; i++)
    if (i == 3 || i == 60) first = i;
#pragma omp distribute parallel for lastprivate(conditional : second)
  for (int i = 0; i < 100; i++)
    if (i == 4 || i == 70) second = i;
  if (omp_get_team_num() == 0) found[0] = first, found[1] = second;
}

static void start_search(void) {
  static int last;
#pragma omp taskloop nogroup lastprivate(conditional : last) if (bump(&found[1])) num_tasks(9)
  for (int i = 0; i < 100; i++)
    if (i == 5 || i == 80) last = i;
#pragma omp taskwait
  found[0] = last;
}

int main(void) {
#pragma omp teams num_teams(3)
  search_in_teams();
  CHECK(found[0] == 60 && found[1] == 70);
#pragma omp parallel masked
  start_search();
  CHECK(found[0] == 80 && found[1] == 71);

  int x = -1, never = -1;
#pragma omp parallel masked taskloop lastprivate(conditional : x, never) grainsize(3)
  for (int i = 0; i < 100; i++) {
    if (i % 17 == 3) x = i;
    if (i < 0) never = i;
  }
  CHECK(x == 88 && never == -1);

#pragma omp teams distribute parallel for lastprivate(conditional : x) num_teams(3) \
    dist_schedule(static, 7) schedule(dynamic)
  for (int i = 0; i < 100; i++)
    if (i % 30 == 0 || i == 5) x = i;
  CHECK(x == 90);

#pragma omp teams num_teams(3)
#pragma omp distribute lastprivate(conditional : x) collapse(2)
  for (int i = 0; i < 10; i++)
    for (int j = 0; j < 10; j++)
      if (i + j == 4) x = 10 * i + j;
  CHECK(x == 40);

#pragma omp teams num_teams(1)
  for (int limit = 9; limit > 2; limit--)
#pragma omp distribute lastprivate(conditional : x)
    for (int i = 0; i < 10; i++)
      if (i < limit) x = i;
  CHECK(x == 2);
}
