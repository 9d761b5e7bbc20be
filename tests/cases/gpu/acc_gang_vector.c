// Gang and vector loops in one data region centre the rows of a matrix, passing results on the device.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <openacc.h>
#include "../check.h"

enum { ROWS = 37, COLS = 131 };

int main(void) {
  static float in[ROWS][COLS], out[ROWS][COLS], total[ROWS];
  int on_device = 0;
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < COLS; c++) in[r][c] = (r * 5 + c * c) % 23 + 1;
#pragma acc data copyin(in) create(total) copyout(out)
  {
#pragma acc parallel loop gang present(in, total)
    for (int r = 0; r < ROWS; r++) {
      float sum = 0;
#pragma acc loop vector reduction(+: sum)
      for (int c = 0; c < COLS; c++) sum += in[r][c];
      total[r] = sum;
    }
#pragma acc parallel loop gang vector collapse(2) present(in, total, out) reduction(+: on_device)
    for (int r = 0; r < ROWS; r++)
      for (int c = 0; c < COLS; c++) {
        out[r][c] = in[r][c] * COLS - total[r];
        on_device += acc_on_device(acc_device_not_host) != 0;
      }
    CHECK(total[0] == 0 && out[0][0] == 0);
  }
  CHECK(on_device == ROWS * COLS);
  for (int r = 0; r < ROWS; r++) {
    float sum = 0;
    for (int c = 0; c < COLS; c++) sum += in[r][c];
    for (int c = 0; c < COLS; c++) CHECK(out[r][c] == in[r][c] * COLS - sum);
  }
  return 0;
}
