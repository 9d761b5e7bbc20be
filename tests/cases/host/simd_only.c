// FLAGS: -fno-openmp -fopenmp-simd
// Under -fopenmp-simd only the directives for SIMD loops apply, and nothing needs the runtime.
#include "../check.h"

#ifdef _OPENMP
#error "_OPENMP promises the runtime"
#endif

#pragma omp declare reduction(larger: int: omp_out = omp_in > omp_out ? omp_in : omp_out)

int main(void) {
  int ran = 0, sum = 0, kept = 7, most = 0, sums[8];
#pragma omp parallel num_threads(4) private(ran)
  {
    ran++;
#pragma omp barrier
  }
  CHECK(ran == 1);
#pragma omp parallel for simd reduction(+: sum) reduction(larger: most) private(kept) schedule(dynamic)
  for (int i = 0; i < 8; i++) {
    kept = i;
    sum += kept;
    most = i > most ? i : most;
  }
  CHECK(sum == 28 && most == 7);
#pragma omp parallel for ordered reduction(+: sum)
  for (int i = 0; i < 8; i++) {
#pragma omp ordered
    sum--;
  }
#pragma omp parallel for reduction(inscan, +: sum)
  for (int i = 0; i < 8; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    sums[i] = sum;
  }
  CHECK(sums[3] == 26 && sum == 48);
#pragma omp parallel for
#pragma omp tile sizes(3)
  for (int i = 0; i < 8; i++) sums[i] = i;
  CHECK(sums[7] == 7);
}
