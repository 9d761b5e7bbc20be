// thread_limit caps the teams of a target region, and nothing after it.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int inside = 0, limit = 2, after = 0;
#pragma omp target thread_limit(limit) map(inside)
#pragma omp parallel num_threads(5)
#pragma omp single
  inside = omp_get_num_threads();
#pragma omp parallel num_threads(5)
#pragma omp single
  after = omp_get_num_threads();
  CHECK(inside == 2 && after == 5);
}
