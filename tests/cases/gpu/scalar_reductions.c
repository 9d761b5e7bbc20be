// One loop reduces float, double and 64-bit values with several operators into their original values.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <omp.h>
#include <stdint.h>
#include "../check.h"

enum { N = 10007 };

int main(void) {
  static int data[N];
  float sum32 = 0.5f, low32 = 1e9f, want32 = 0.5f;
  double sum64 = -3, product = 3, want64 = -3;
  int64_t total = INT64_C(1) << 50, top = INT64_MIN, want_total = total;
  uint64_t parity = 5, want_parity = 5;
  int on_device = 1;
  for (int k = 0; k < N; k++) {
    data[k] = k * 37 % 201 - 90; // small enough that the sums are exact in any order
    want32 += data[k], want64 += data[k] * 1048576.125;
    want_total += data[k] * INT64_C(5000000011), want_parity ^= (uint64_t)k * k << 33;
  }
#pragma omp target teams distribute parallel for map(to: data) reduction(+: sum32, sum64, total) \
    reduction(min: low32) reduction(max: top) reduction(*: product) reduction(^: parity) \
    reduction(&&: on_device)
  for (int k = 0; k < N; k++) {
    int64_t negative = (data[k] - 111) * INT64_C(5000000011);
    sum32 += data[k], sum64 += data[k] * 1048576.125;
    total += data[k] * INT64_C(5000000011), parity ^= (uint64_t)k * k << 33;
    if (data[k] + 100 < low32) low32 = data[k] + 100;
    if (negative > top) top = negative;
    if (k % 1000 == 0) product *= -2;
    on_device = on_device && !omp_is_initial_device();
  }
  CHECK(on_device);
  CHECK(sum32 == want32 && sum64 == want64 && total == want_total && parity == want_parity);
  CHECK(low32 == 10 && top == -INT64_C(5000000011) && product == -3 * 2048);
  return 0;
}
