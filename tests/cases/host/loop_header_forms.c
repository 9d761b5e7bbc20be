// Headers beyond the plainest: sums as steps, wide variables, and pointers to rows of run-time size.
#include "../check.h"

int main(int count, char **arguments) {
  int n = count + 5, sum = 0, i;
#pragma omp parallel for shared(i) reduction(+: sum)
  for (i = 0; i < 20; i = i + n - 1) sum += i;
  CHECK(sum == 0 + 5 + 10 + 15);

  __int128 far = (__int128)1 << 100, wide;
  sum = 0;
#pragma omp parallel for reduction(+: sum) lastprivate(wide)
  for (wide = far + 3; wide > far - 3; wide -= 2) sum += wide - far;
  CHECK(sum == 3 + 1 - 1 && wide == far - 3);

  int grid[n][n];
#pragma omp parallel for
  for (int (*row)[n] = grid; row < grid + n; row++) (*row)[1] = row - grid;
#pragma omp taskloop shared(grid)
  for (int (*row)[n] = grid + n - 1; row > grid; row -= 2) (*row)[1] *= 10;
  CHECK(grid[4][1] == 4 && grid[5][1] == 50);
}
