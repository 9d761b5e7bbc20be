// Each gang runs a region with its own private copies, and gangs share the loops in it.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

#pragma acc routine gang
static void add_index(int *cells, int n) {
#pragma acc loop gang
  for (int k = 0; k < n; k++) cells[k] += k;
}

#pragma acc routine vector
static int row_sum(const int *row, int n) {
  int sum = 0;
#pragma acc loop vector reduction(+ : sum)
  for (int k = 0; k < n; k++) sum += row[k];
  return sum;
}

int main(void) {
  int gangs = 0, start = 5, seeds[2] = {1, 2}, cells[12] = {0}, total = 0, *window = cells;
#pragma acc parallel num_gangs(3) num_workers(2) vector_length(32) reduction(+ : gangs) \
    firstprivate(seeds)
  gangs += start++ + seeds[1]++;
  CHECK(gangs == 21 && start == 5 && seeds[1] == 2);

#pragma acc parallel num_gangs(4)
  add_index(cells, 12);
#pragma acc parallel
  {
#pragma acc loop gang worker reduction(+ : total)
    for (int r = 0; r < 3; r++) total += row_sum(cells + 4 * r, 4);
  }
  CHECK(total == 66);

  total = 0;
#pragma acc parallel num_gangs(2) firstprivate(window[2 : 2]) reduction(+ : total)
  total += window[3]++;
  CHECK(total == 6 && cells[3] == 3);

#pragma acc parallel loop gang private(window[0 : 3])
  for (int r = 0; r < 4; r++) {
#pragma acc loop worker
    for (int c = 0; c < 3; c++) window[c] = r;
#pragma acc loop seq
    for (int c = 0; c < 3; c++) cells[3 * r + c] = window[c] + (c ? cells[3 * r + c - 1] : 0);
  }
  CHECK(cells[11] == 9 && cells[4] == 2);
}
