// A target region takes part in a task reduction, even while the original is mapped.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int sum = 1, counts[3] = {0};
#pragma omp target enter data map(to : sum)
#pragma omp parallel masked
#pragma omp taskgroup task_reduction(+ : sum, counts[1 : 2])
  for (int k = 1; k <= 4; k++) {
#pragma omp target in_reduction(+ : sum, counts[1 : 2]) nowait
    sum += k, counts[2]++;
#pragma omp task in_reduction(+ : sum)
    sum += 100;
  }
  CHECK(sum == 411 && counts[2] == 4);
}
