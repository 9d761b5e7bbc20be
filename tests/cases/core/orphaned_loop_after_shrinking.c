// A loop outside any team runs whole after omp_set_num_threads has shrunk the idle team.
// ENV: OMP_SCHEDULE=static
#include <omp.h>
#include "../check.h"

int main(void) {
  int threads = 0, dynamic = 0, runtime = 0, ordered = 0;
  omp_set_num_threads(5);
#pragma omp parallel
  bump(&threads);
  omp_set_num_threads(2);
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 20; i++) dynamic++;
#pragma omp for schedule(runtime)
  for (int i = 0; i < 20; i++) runtime++;
#pragma omp for ordered
  for (int i = 0; i < 20; i++) {
#pragma omp ordered
    ordered++;
  }
  CHECK(dynamic == 20 && runtime == 20 && ordered == 20);
  return 0;
}
