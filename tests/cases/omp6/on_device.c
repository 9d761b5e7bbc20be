// The forms of 6.0 that involve a device.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

static int own;
#pragma omp groupprivate(own)

int main(void) {
  int a[8] = {0}, *p = a, x = 1, last = -1, sum = 0;
#pragma omp target_data map(a, x) depend(in : x)
  {
#pragma omp target map(p[:]) map(x) nowait priority(1)
    p[7] = 7, x = 3;
#pragma omp taskwait
    // The first value is the device's.
#pragma omp target teams distribute induction(step(2), * : x) lastprivate(conditional : last) \
    thread_limit(teams : 2)
    for (int i = 0; i < 4; i++) {
      a[i] = x, x *= 2;
      if (i < 3) last = i;
    }
  }
  CHECK(a[0] == 3 && a[3] == 24 && a[7] == 7 && x == 48 && last == 2);

#pragma omp target teams num_teams(2) reduction(+ : sum)
  {
    own = 1;
    sum += own;
  }
  CHECK(sum >= 1 && own == 0);

  int rows = 3, columns = 4, grid[12] = {0}, *cells = grid;
#pragma omp target data map(to : grid)
  {
#pragma omp target
    for (int i = 0; i < 12; i++) grid[i] = 1;
#pragma omp target update from((([rows][columns])cells)[1:][2]) nowait if (rows)
#pragma omp taskwait
  }
  for (int i = 0; i < 12; i++) CHECK(grid[i] == (i == 6 || i == 10));
}
