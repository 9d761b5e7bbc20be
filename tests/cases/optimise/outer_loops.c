// Nests whose outer loop is vectorised or jammed by way of a directive's promises.
// ALSO: -ffast-math
// ALSO: -fno-pass=wide
#include "../check.h"
#include <errno.h>
#include <math.h>

enum { N = 37, M = 11 };
#define KERNEL __attribute__((noinline)) static

// The rows are reached through a table, so only the directive shows the lanes to be independent.
KERNEL void column_sums(int n, int m, double **rows, double half, double *sums) {
#pragma omp simd
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++) sum = sum / half + rows[j][i];
    sums[i] = sum;
  }
}

// Each iteration has its own array, though all share its stack slot.
KERNEL void private_array(int n, int m, double *out) {
#pragma omp simd
  for (int i = 0; i < n; i++) {
    double own[M], sum = 0;
    for (int j = 0; j < m; j++) own[j] = i + j;
    for (int j = 0; j < m; j++) sum = 2 * sum + own[j];
    out[i] = sum;
  }
}

// One reduction goes through both loops.
KERNEL double total(int n, int m, double (*matrix)[N]) {
  double sum = 1;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) sum += matrix[j][i];
  return sum;
}

KERNEL void root_sums(int n, int m, double (*restrict matrix)[N], double *restrict sums) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++) sum += sqrt(matrix[j][i]);
    sums[i] = sum;
  }
}

KERNEL int heaviest_row(int m, int n, int *rows) {
  int most = 0;
  for (int j = 0; j < m; j++) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += rows[j * n + i];
    if (sum > most) most = sum;
  }
  return most;
}

int main(void) {
  static double matrix[M][N], *rows[M], out[N];
  static int counts[M * N];
  for (int j = 0; j < M; j++) {
    rows[j] = matrix[j];
    for (int i = 0; i < N; i++) matrix[j][i] = i * i, counts[j * N + i] = j == 6 ? i : 1;
  }
  for (volatile int n = 0; n <= N; n++) {
    column_sums(n, M, rows, 0.5, out);
    for (int i = 0; i < n; i++) CHECK(out[i] == 2047.0 * i * i);
    private_array(n, M, out);
    for (int i = 0; i < n; i++) CHECK(out[i] == 2047.0 * i + 2036);
    CHECK(total(n, M, matrix) == 1 + M * (n - 1) * n * (2 * n - 1) / 6);
    errno = 0;
    root_sums(n, M, matrix, out);
    CHECK(errno == 0);
    for (int i = 0; i < n; i++) CHECK(out[i] == M * i);
  }
  volatile int n = N, m = M;
  CHECK(heaviest_row(m, n, counts) == N * (N - 1) / 2);
#ifndef __FAST_MATH__
  matrix[3][5] = -1;
  root_sums(n, m, matrix, out);
  CHECK(errno == EDOM && isnan(out[5]) && out[6] == M * 6);
#endif
}
