// Arrays of variable length keep their shape in a region, and a deferred one copies them in time.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

static void run(int n, int m, double in[n][m], double (*out)[m]) {
  double between[n][m], result = 0;
  int row[m];
#pragma omp target data map(alloc : between) map(to : in[0 : n][0 : m]) map(from : out[1 : n - 1])
  {
#pragma omp target teams distribute parallel for simd collapse(2)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) between[i][j] = in[i][j] + sizeof between[0];
#pragma omp target teams loop
    for (int i = 1; i < n; i++) {
      double own[m];
      for (int j = 0; j < m; j++) out[i][j] = own[j] = between[i][j];
    }
  }
#pragma omp parallel
#pragma omp single
  {
    row[m - 1] = 7;
#pragma omp target nowait firstprivate(row) map(result)
    result = row[m - 1] + sizeof row;
    row[m - 1] = 0;
  }
  CHECK(result == 7 + m * sizeof(int));
}

int main(void) {
  double in[3][5] = {[2][4] = 1}, out[3][5];
  run(3, 5, in, out);
  CHECK(out[2][4] == 41);
}
