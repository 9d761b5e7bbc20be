// Double maths functions agree with the host within 4 ULP, also for negative bases and large arguments.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <math.h>
#include <omp.h>
#include "../check.h"

enum { N = 240, FUNCTIONS = 8 };

#pragma omp begin declare target
static void evaluate(double x, double big, int k, double *out) {
  out[0] = exp(x * 58), out[1] = log(fabs(big)), out[2] = log(1 + x / 4096), out[3] = sqrt(fabs(big));
  out[4] = sin(big), out[5] = cos(big);
  out[6] = pow(x, k % 15 - 7), out[7] = pow(fabs(x), x * 3.25);
}
#pragma omp end declare target

static int close_to(double got, double want) {
  return fabs(got - want) <= 4 * (nextafter(fabs(want), INFINITY) - fabs(want));
}

int main(void) {
  static double x[N], big[N], got[N][FUNCTIONS];
  double edge[4] = {-2, 0, 1000, -1}, want[FUNCTIONS];
  int on_device = 0;
  for (int k = 0; k < N; k++) x[k] = (k - 119.5) / 10, big[k] = x[k] * pow(10, k % 24 - 2);
#pragma omp target teams distribute parallel for map(to: x, big) map(from: got)
  for (int k = 0; k < N; k++) evaluate(x[k], big[k], k, got[k]);
  for (int k = 0; k < N; k++) {
    evaluate(x[k], big[k], k, want);
    for (int f = 0; f < FUNCTIONS; f++) CHECK(close_to(got[k][f], want[f]));
  }
#pragma omp target map(edge, on_device)
  {
    edge[0] = pow(edge[0], 0.3), edge[1] = log(edge[1]), edge[2] = exp(edge[2]), edge[3] = sqrt(edge[3]);
    on_device = !omp_is_initial_device();
  }
  CHECK(on_device && isnan(edge[0]) && edge[1] == -INFINITY && edge[2] == INFINITY && isnan(edge[3]));
  return 0;
}
