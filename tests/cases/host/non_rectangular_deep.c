// Non-rectangular nests of three loops, with empty rows, under every way of sharing them out.
#include "../check.h"
#include <string.h>

enum { N = 13 };
static int expected[N][N][2 * N], seen[N][N][2 * N];

#define NEST                                                                                       \
  for (i = N - 1; i >= 0; i--)                                                                     \
    for (j = 4; j < i; j += 2)                                                                     \
      for (k = j; k < 2 * j - 5; k++)

static int i, j, k, last[3];

static void check_and_reset(void) {
  CHECK(memcmp(expected, seen, sizeof seen) == 0);
  CHECK(i == last[0] && j == last[1] && k == last[2]);
  memset(seen, 0, sizeof seen);
  i = j = k = 99;
}

int main(void) {
  NEST expected[i][j][k]++;
  last[0] = i, last[1] = j, last[2] = k;

#pragma omp parallel for collapse(3) lastprivate(i, j, k)
  NEST seen[i][j][k]++;
  check_and_reset();

#pragma omp teams distribute parallel for collapse(3) lastprivate(i, j, k) num_teams(2)
  NEST seen[i][j][k]++;
  check_and_reset();

#pragma omp simd collapse(3)
  NEST seen[i][j][k]++;
  check_and_reset();

  int reach = 2;
#pragma omp parallel
#pragma omp single
#pragma omp taskloop collapse(2)
  for (int row = 0; row < N; row++)
    for (int column = row; column < row + reach; column++) seen[0][row][column]++;
  for (int row = 0; row < N; row++)
    for (int column = 0; column < 2 * N; column++)
      CHECK(seen[0][row][column] == (column >= row && column < row + reach));
}
