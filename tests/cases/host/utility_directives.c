// `assume`, `nothing` and a warning from `error` leave the program as it is.
#include <omp.h>
#include "../check.h"

#pragma omp assumes contains(parallel)
#pragma omp nothing
#pragma omp error severity(warning) message("mind the gap") // WARNING: "mind the gap"

#pragma omp begin assumes no_openmp
static int twice(int x) { return 2 * x; }
#pragma omp end assumes

int main(void) {
  int count = 0;
#pragma omp assume holds(count == 0) absent(teams, task)
  count += twice(1);
  if (count == 0)
#pragma omp nothing
    count = 99;
  CHECK(count == 2);
}
