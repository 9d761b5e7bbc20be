// declare keeps globals on the device, links others, and ends on every way out of a function.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int copied[2] = {1, 2}, resident[2], linked[2] = {3, 4};
#pragma acc declare copyin(copied) device_resident(resident) link(linked)

int sum(int k);
#pragma acc routine(sum) seq
int sum(int k) { return resident[k] = copied[k] + linked[k]; }

static int fill(int *cells, int n, int leaves_early) {
#pragma acc declare copyout(cells[0 : n])
#pragma acc parallel loop copyin(linked)
  for (int k = 0; k < n; k++) cells[k] = sum(k) + leaves_early;
  n = 0;
  if (leaves_early) return cells[0];
  return -cells[0];
}

int main(void) {
  int cells[2] = {9, 9};
  CHECK(acc_is_present(copied, sizeof copied) && !acc_is_present(linked, sizeof linked));
  copied[0] = 100, linked[1] = 40;
  CHECK(fill(cells, 2, 1) == 9 && cells[0] == 5 && cells[1] == 43);
  CHECK(fill(cells, 2, 0) == -5 && cells[0] == 4 && resident[1] == 0);
  CHECK(!acc_is_present(cells, sizeof cells));
}
