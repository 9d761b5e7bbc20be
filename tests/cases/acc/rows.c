// A subarray of two dimensions may be a table of pointers to rows.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int n = 3, m = 4;
  double **grid = malloc(n * sizeof *grid);
  for (int r = 0; r < n; r++) grid[r] = calloc(m, sizeof **grid);
  double *first = grid[0];
#pragma acc parallel loop collapse(2) copyout(grid[0 : n][0 : m])
  for (int r = 0; r < n; r++)
    for (int c = 0; c < m; c++) grid[r][c] = r * c;
  CHECK(grid[2][3] == 6 && grid[0] == first);
#pragma acc enter data copyin(grid[0 : n][0 : m])
  grid[1][1] = 50;
#pragma acc update device(grid[1 : 1][0 : m])
#pragma acc kernels present(grid[0 : n][0 : m])
  grid[0][0] = grid[1][1] + grid[2][3];
#pragma acc exit data copyout(grid[0 : n][0 : m])
  CHECK(first[0] == 56 && grid[0] == first);
}
