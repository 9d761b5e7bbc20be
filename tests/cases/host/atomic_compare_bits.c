// `atomic compare` with == compares the bits of floating values, so a retry loop ends on a NaN too.
#include <math.h>
#include "../check.h"

int main(void) {
  double cell = NAN, seen;
  int swapped;
#pragma omp atomic read
  seen = cell;
#pragma omp atomic compare capture
  {
    swapped = cell == seen;
    if (swapped) cell = 1;
  }
  CHECK(swapped && cell == 1);

  float zero = 0;
#pragma omp atomic compare
  zero = zero == -0.0 ? 5 : zero;
  CHECK(zero == 0);
#pragma omp atomic compare
  zero = zero == 0 ? 5 : zero;
  CHECK(zero == 5);
}
