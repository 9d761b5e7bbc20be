// An update of a section with gaps or strides moves exactly its elements.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int cube[3][4][5] = {{{0}}}, line[9] = {0}, stride = 3;
#pragma omp target data map(to : cube, line)
  {
#pragma omp target
    {
      for (int k = 0; k < 60; k++) cube[k / 20][k / 5 % 4][k % 5] = 1;
      for (int k = 0; k < 9; k++) line[k] = 1;
    }
#pragma omp target update from(cube[0 : 2 : 2][1 : 2][ : ], cube[1][ : ][3 : 2])
#pragma omp target update from(line[1 : 3 : stride])
#pragma omp target update from(cube[0 : 0][0 : 1][0 : 1])
  }
  for (int k = 0; k < 60; k++) {
    int x = k / 20, y = k / 5 % 4, z = k % 5;
    CHECK(cube[x][y][z] == (x == 1 ? z >= 3 : y == 1 || y == 2));
  }
  for (int k = 0; k < 9; k++) CHECK(line[k] == (k % 3 == 1));
}
