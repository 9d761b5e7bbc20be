// These calls forbid nested teams and leagues, though others of the same routines allow them.
#include <omp.h>

int sums(int n, int *a) {
  int teams = 0;
  omp_set_nested(0);
  omp_set_max_active_levels(1);
  omp_set_num_teams(1);
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp parallel for
    for (int j = 0; j < n; j++) a[i] += j;
  }
#pragma omp teams
  teams++;
  return teams;
}
