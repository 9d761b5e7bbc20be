// kernels keeps the order of loops that are not independent, and copies scalars back.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int a[100], i, last = 0;
  long sum = 0;
#pragma acc kernels copyout(a)
  {
#pragma acc loop independent
    for (i = 0; i < 100; i++) a[i] = 1;
#pragma acc loop
    for (i = 1; i < 100; i++) a[i] += a[i - 1];
#pragma acc loop independent gang(4) vector(8) reduction(+ : sum)
    for (i = 0; i < 100; i++) sum += a[i];
    last = a[99];
  }
  CHECK(sum == 5050 && last == 100);
#pragma acc kernels loop auto
  for (i = 1; i < 100; i++) a[i] = a[i - 1] + 2;
#pragma acc serial loop reduction(max : last)
  for (i = 0; i < 100; i++) last = a[i] > last ? a[i] : last;
  CHECK(last == 199);
}
