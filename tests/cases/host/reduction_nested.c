// Reductions inside reductions, over teams and tasks, on scalars, arrays and sections.
#include "../check.h"
#include <omp.h>
int g[4];
int gs;

int main(void) {
  omp_set_max_active_levels(2);
  int s = 0;
  int n = 3;
  int m[n][n];
  for (int i = 0; i < 9; i++) m[i / 3][i % 3] = 1;
#pragma omp parallel for reduction(+ : s, g, gs, m) num_threads(2)
  for (int i = 0; i < 4; i++) {
#pragma omp parallel for reduction(+ : s, g[1 : 2], gs) reduction(+ : m[1 : 2][0 : n]) \
    num_threads(2)
    for (int j = 0; j < 4; j++) {
      s++;
      g[1]++;
      gs++;
      m[2][1]++;
    }
#pragma omp taskloop reduction(+ : s, g[3], m)
    for (int j = 0; j < 4; j++) {
      s++;
      g[3]++;
      m[0][0]++;
    }
#pragma omp taskgroup task_reduction(+ : gs, m[1][ : ])
    {
#pragma omp task in_reduction(+ : gs, m[1][ : ])
      {
        gs++;
        m[1][1]++;
#pragma omp task in_reduction(+ : gs)
        gs++;
#pragma omp taskloop in_reduction(+ : gs)
        for (int j = 0; j < 2; j++) gs++;
      }
    }
  }
  CHECK(s == 32 && g[1] == 16 && g[3] == 16 && gs == 32 && m[2][1] == 17 && m[0][0] == 17 &&
        m[1][1] == 5);
}
