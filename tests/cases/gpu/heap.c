// Kernels allocate, keep memory for later kernels, and have arrays of run-time size.
// FLAGS: -fopenmp-targets=vulkan
#include <stdlib.h>
#include "../check.h"

enum { N = 200 };

int main(void) {
  int *rows[N], sums[N], is_refused;
#pragma omp target data map(alloc : rows)
  {
#pragma omp target teams distribute parallel for
    for (int r = 0; r < N; r++) {
      rows[r] = calloc(r + 2, sizeof(int));
      for (int c = 0; c <= r; c++) rows[r][c] += c;
    }
#pragma omp target teams distribute parallel for map(from : sums)
    for (int r = 0; r < N; r++) {
      int backwards[20 * r + 1];
      for (int c = 0; c <= r; c++) backwards[20 * (r - c)] = rows[r][c];
      sums[r] = rows[r][r + 1];
      for (int c = 0; c <= r; c++) sums[r] += backwards[20 * c];
      free(rows[r]);
    }
  }
  for (int r = 0; r < N; r++) CHECK(sums[r] == r * (r + 1) / 2);

#pragma omp target map(from : is_refused, rows)
  is_refused = !(rows[0] = malloc(1ul << 40));
  CHECK(is_refused);
}
