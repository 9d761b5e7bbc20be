// A host's pointer to an `indirect` function calls the device's version, on every device.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ALSO: -DUNIFIED
#include <omp.h>
#include "../check.h"

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

int amplify(int value) { return omp_is_initial_device() ? 0 : 3 * value; }
#pragma omp declare target enter(amplify) indirect

#pragma omp begin declare target indirect
static int negate(int value) { return omp_is_initial_device() ? 0 : -value; }
#pragma omp end declare target

static int twice(int value) { return 2 * value; }

static int total(int (*filter)(int), int device) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) device(device)
  for (int i = 1; i <= 10; i++) sum += filter(i);
  return sum;
}

int main(void) {
  CHECK(total(amplify, 0) == 165 && total(negate, omp_get_num_devices() - 1) == -55);
  CHECK(total(amplify, omp_get_initial_device()) == 0);

  // An address that the device has taken stays as it is.
  int result;
#pragma omp target map(from : result)
  {
    int (*volatile own[])(int) = {twice, negate};
    result = own[0](own[1](4));
  }
  CHECK(result == -8);
}
