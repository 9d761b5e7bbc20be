// Each team's threads share a tile of their own, and barriers order its filling, reading and reuse.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include "../check.h"

enum { T = 8, N = 5 * T };

int main(void) {
  static float a[N][N], b[N][N], c[N][N];
  int marker = 1;
  for (int r = 0; r < N; r++)
    for (int k = 0; k < N; k++) a[r][k] = (r * 3 + k) % 11 - 4, b[r][k] = (r + k * 5) % 7 - 2.5f;
#pragma omp target teams distribute collapse(2) map(to: a, b, marker) map(tofrom: c)
  for (int top = 0; top < N; top += T)
    for (int left = 0; left < N; left += T) {
      float tile_a[T][T], tile_b[T][T], sum[T * T];
#pragma omp parallel for
      for (int e = 0; e < T * T; e++) sum[e] = 0;
#pragma omp parallel
      for (int step = 0; step < N; step += T) {
#pragma omp for nowait
        for (int e = 0; e < T * T; e++) {
          tile_a[e / T][e % T] = a[top + e / T][step + e % T];
          tile_b[e / T][e % T] = b[step + e / T][left + e % T];
        }
#pragma omp barrier
#pragma omp for
        for (int e = 0; e < T * T; e++)
          for (int k = 0; k < T; k++) sum[e] += tile_a[e / T][k] * tile_b[k][e % T];
      }
      sum[0] += 1000; // once for each tile, between the parallel regions
      if (top + left == 0) marker = 2;
#pragma omp parallel for
      for (int e = 0; e < T * T; e++) c[top + e / T][left + e % T] += sum[e];
    }
  for (int r = 0; r < N; r++)
    for (int col = 0; col < N; col++) {
      float want = r % T == 0 && col % T == 0 ? 1000 : 0;
      for (int k = 0; k < N; k++) want += a[r][k] * b[k][col];
      CHECK(c[r][col] == want);
    }
  CHECK(marker == 1);
  return 0;
}
