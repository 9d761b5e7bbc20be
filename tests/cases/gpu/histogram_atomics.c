// Atomic updates of int and double bins lose nothing, even when most samples fall in one bin.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include "../check.h"

enum { N = 20011, BINS = 13 };

int main(void) {
  static unsigned char sample[N];
  int count[BINS] = {0}, want_count[BINS] = {0}, left = N;
  double weight[BINS] = {0}, want_weight[BINS] = {0};
  for (int k = 0; k < N; k++) {
    sample[k] = k % 3 ? 200 : k * 29 % 251;
    want_count[sample[k] % BINS]++;
    want_weight[sample[k] % BINS] += 1e6 + k * 0.125; // exact in any order
  }
#pragma omp target teams distribute parallel for map(to: sample) map(tofrom: count, weight, left)
  for (int k = 0; k < N; k++) {
    int bin = sample[k] % BINS;
#pragma omp atomic
    count[bin]++;
#pragma omp atomic update
    weight[bin] += 1e6 + k * 0.125;
#pragma omp atomic
    left -= 1;
    sample[k] = 0;
  }
  CHECK(sample[1] == 200 && left == 0);
  for (int b = 0; b < BINS; b++) CHECK(count[b] == want_count[b] && weight[b] == want_weight[b]);
  return 0;
}
