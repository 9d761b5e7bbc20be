// `ordered` without a number covers the collapsed loops of a doacross nest.
#include "../check.h"

int main(void) {
  int paths[6][6] = {{0, 1}};
#pragma omp parallel for ordered collapse(2)
  for (int i = 1; i < 6; i++)
    for (int j = 1; j < 6; j++) {
#pragma omp ordered doacross(sink: i - 1, j) doacross(sink: i, j - 1)
      paths[i][j] = paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered doacross(source: omp_cur_iteration)
    }
  CHECK(paths[5][5] == 70);
}
