// Reductions in vectors give the exact result for every length, whatever the order.
#include <math.h>

#include "../check.h"

enum { N = 70 };

int main(void) {
  double a[N];
  float f[N];
  short s[N];
  for (int i = 0; i < N; i++) f[i] = a[i] = s[i] = i * 37 % 23 - 11;
  for (int n = 0; n <= N; n++) {
    double sum = 5, product = 1, most = -20, also_most = -20, biggest = 0;
    float least = 20, positives = 0;
    int count = 0, bits = 0;
#pragma omp parallel for reduction(+ : sum, positives, count) reduction(* : product) \
    reduction(max : most, also_most, biggest) reduction(min : least) reduction(^ : bits)
    for (int i = 0; i < n; i++) {
      sum -= a[i], product *= a[i] > 0 ? 2 : -1, bits ^= s[i];
      if (f[i] > 0) positives += f[i], count++;
      if (f[i] < least) least = f[i];
      also_most = also_most >= a[i] ? also_most : a[i];
      most = fmax(most, a[i]), biggest = fmax(fabs(a[i]), biggest);
    }
    volatile double expected[6] = {5, 1, -20, 0, 20, 0};
    for (int i = 0; i < n; i++) {
      expected[0] -= a[i], expected[1] *= a[i] > 0 ? 2 : -1, bits ^= s[i];
      expected[2] = fmax(expected[2], a[i]), expected[3] = fmax(expected[3], fabs(a[i]));
      expected[4] = fmin(expected[4], a[i]), expected[5] += fmax(a[i], 0), count -= a[i] > 0;
    }
    CHECK(sum == expected[0] && product == expected[1] && most == expected[2]);
    CHECK(biggest == expected[3] && least == expected[4] && positives == expected[5]);
    CHECK(also_most == most && count == 0 && bits == 0);
  }
}
