// Gangs are teams and vector lanes their threads, with the private data and reductions of each.
// FLAGS: -fopenacc -fopenmp-targets=vulkan
#include <omp.h>
#include "../check.h"

enum { ROWS = 9, COLUMNS = 300 };

int main(void) {
  static int cells[ROWS][COLUMNS];
  for (int on_device = 0; on_device < 2; on_device++) {
    int row, column, step, scale = 3, last, threads = 0, pair[2];
    long total = 5;
#pragma acc parallel loop gang num_gangs(4) if (on_device) copyout(cells) firstprivate(scale) \
    reduction(+ : total) reduction(max : threads)
    for (row = 0; row < ROWS; row++) {
      int base = row * scale, sum = 0;
#pragma acc loop vector private(pair) reduction(+ : sum) reduction(max : threads)
      for (column = 0; column < COLUMNS; column++) {
        for (step = 0; step < 2; step++) pair[step] = column + step;
        cells[row][column] = base + pair[0];
        sum += pair[1] - pair[0];
        threads = omp_get_num_threads();
      }
      // Nothing says that `last` is private.
#pragma acc loop vector reduction(+ : total)
      for (column = 0; column < COLUMNS; column++) {
        last = cells[row][COLUMNS - 1 - column];
        total += last;
      }
      total += sum;
    }
    CHECK(total == 5 + COLUMNS * (3 * 36 + ROWS) + ROWS * (COLUMNS * (COLUMNS - 1) / 2));
    CHECK(cells[8][299] == 323 && (!on_device || threads > 1));
  }
}
