// Subscripts that look alike, but never meet in two threads.
#include <omp.h>

struct buffers { double *current, *spare; };

void apart(int n, int k, double *a, int *index) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1];
#pragma omp parallel for
  for (int i = 1; i < n; i += 2) a[i] = a[i - 1] + a[i + 1];
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    if (i % 2) a[i] = a[i - 1];
#pragma omp parallel for
  for (int i = 0; i < 50; i++) a[i] = a[i + 50] + a[99 - i];
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = a[i + n] + a[i + k];
#pragma omp parallel for
  for (int i = 1; i < n; i++) a[i] /= a[0];
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[index[i]] += 1;
#pragma omp parallel for
  for (int i = 0; i < 10; i++) a[(i + 3) % 10] += 1;
#pragma omp parallel for schedule(static, 2)
  for (int i = 0; i < n; i++) a[i / 2] += 1;
#pragma omp parallel for schedule(static, 1) num_threads(2)
  for (int i = 2; i < n; i++) a[i] = a[i - 2];
#pragma omp parallel for linear(k : 2)
  for (int i = 0; i < n; i++) {
    a[k] += a[k + 1];
    k += 2;
  }
#pragma omp simd safelen(4)
  for (int i = 4; i < n; i++) a[i] = a[i - 4];
#pragma omp simd
  for (int i = 0; i < n; i++) a[i] = a[i + 1];
}

void dimensions(int n, double grid[n][n], double *flat) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j++) {
      grid[i][j] = grid[i][j - 1];
      flat[i * n + j] = flat[i * n + j - 1];
    }
  for (int i = 1; i < n; i++) {
#pragma omp parallel for
    for (int j = 1; j < n; j++) grid[i][j] = grid[i - 1][j - 1];
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) grid[i][j] = grid[j][i];
  for (int k = 0; k < n; k++) {
#pragma omp parallel for
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++) grid[i][j] -= grid[i][k] * grid[k][j];
  }
#pragma omp parallel for ordered(2)
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
#pragma omp ordered depend(sink : i - 1, j)
      grid[i][j] = grid[i - 1][j];
#pragma omp ordered depend(source)
    }
}

void swapped(int n, struct buffers *buffers) {
  double *old = buffers->current;
  buffers->current = buffers->spare;
#pragma omp parallel for
  for (int i = 1; i < n; i++) buffers->current[i] = old[i - 1];
}

void divided_by_hand(int n, double *a, double sums[][8]) {
#pragma omp parallel
  {
    int me = omp_get_thread_num(), size = omp_get_num_threads();
    for (int i = me * n / size; i < (me + 1) * n / size; i++) a[i] += 1;
  }
#pragma omp parallel
  for (int i = 0; i < n; i++)
    if (i % omp_get_num_threads() == omp_get_thread_num()) a[i] += 1;
#pragma omp parallel for
  for (int i = 0; i < n; i++) sums[omp_get_thread_num()][0] += a[i];
#pragma omp parallel
  {
    double *mine = sums[omp_get_thread_num()];
#pragma omp parallel for
    for (int i = 0; i < 8; i++) mine[i] += 1;
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp parallel for
    for (int j = 0; j < 8; j++) sums[i][j] += 1;
  }
}

void orphaned(int n, double *a, double *own_sum) {
#pragma omp for
  for (int i = 0; i < n; i++) *own_sum += a[i];
}

int k;

void cursors(int n, double *a) {
#pragma omp parallel for firstprivate(k) num_threads(2) schedule(static)
  for (int i = 0; i < 100; i++) {
    if (i % 50 == 0) k = i;
    a[k++] += 1;
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int at = 2 * i;
    for (int j = 0; j < 2; j++) a[at + 2 * j] += 1, (void)({ at--; });
  }
}
