// A Jacobi iteration keeps both grids on the device and stops on a max reduction, as on the host.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <math.h>
#include "../check.h"

enum { ROWS = 19, COLS = 27, CELLS = ROWS * COLS };

static double sweep(const double *old, double *new, int offload) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max: change) if(target: offload) \
    map(to: old[0:CELLS]) map(tofrom: new[0:CELLS])
  for (int r = 1; r < ROWS - 1; r++)
    for (int c = 1; c < COLS - 1; c++) {
      int at = r * COLS + c;
      new[at] = (old[at - 1] + old[at + 1] + old[at - COLS] + old[at + COLS]) / 4;
      change = fmax(change, fabs(new[at] - old[at]));
    }
  return change;
}

static int solve(double *a, double *b, int offload) {
  int rounds = 1;
  for (; rounds < 200; rounds++) {
    sweep(a, b, offload);
    if (sweep(b, a, offload) < 0.5) break;
  }
  return rounds;
}

int main(void) {
  static double a[CELLS], b[CELLS], want[CELLS], spare[CELLS];
  for (int c = 0; c < COLS; c++) a[c] = b[c] = want[c] = spare[c] = 100 + c;
  int rounds = solve(want, spare, 0);
  CHECK(rounds > 5 && rounds < 200);
#pragma omp target data map(tofrom: a) map(to: b)
  {
    CHECK(solve(a, b, 1) == rounds);
    CHECK(a[COLS + 1] == 0);
  }
  CHECK(b[COLS + 1] == 0);
  for (int k = 0; k < CELLS; k++) CHECK(fabs(a[k] - want[k]) < 1e-10);
  return 0;
}
