// A second number sizes the nested teams, and `strict` is silent when it gets its threads.
// ENV: OMP_MAX_ACTIVE_LEVELS=2
#include <omp.h>
#include "../check.h"

static int inner_size(void) {
  int size = 0;
#pragma omp parallel masked
  size = omp_get_num_threads();
  return size;
}

int main(void) {
  int before = omp_get_max_threads(), total = 0, n = 2;
#pragma omp parallel num_threads(strict : n++, 3) reduction(+ : total) default(none)
  total += inner_size();
  CHECK(total == 6 && n == 3 && omp_get_max_threads() == before);

#pragma omp parallel for num_threads(strict : 4) if (n == 0)
  for (int i = 0; i < 4; i++) total++;
  CHECK(total == 10);

  // There are no threads to be had at the third level, and a warning lets the program go on.
#pragma omp parallel num_threads(2, 2) reduction(+ : total)
#pragma omp parallel reduction(+ : total)
#pragma omp parallel num_threads(strict : 5) severity(warning) message("short")
  total++;
  CHECK(total == 14);
}
