// A forgotten map(from:) leaves the host with stale data, and a forgotten update the device.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int result[2] = {1, 1}, input = 2, seen = 0;
#pragma omp target map(to : result)
  result[0] = 99;
  CHECK(result[0] == 1);
#pragma omp target data map(to : input)
  {
    input = 3;
#pragma omp target map(input) map(from : seen)
    seen = input;
  }
  CHECK(seen == 2);
}
