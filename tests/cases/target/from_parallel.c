// Each thread of a team may launch a region, which starts in a team of its own.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

static void share(int *cells, int n) {
#pragma omp for
  for (int k = 0; k < n; k++) cells[k] += k;
}

int main(void) {
  int failures = 0;
#pragma omp parallel num_threads(3) reduction(+ : failures)
  {
    int cells[20] = {0}, number = -1, sum = 0;
#pragma omp target map(from : number)
    {
      number = omp_get_thread_num() + omp_get_num_threads();
      share(cells, 20);
    }
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int k = 0; k < 20; k++) sum += cells[k];
    failures += number != 1 || sum != 190;
  }
  CHECK(failures == 0);
}
