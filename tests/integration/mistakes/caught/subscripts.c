// Dependences between iterations, and loops that every thread runs in full.
#include <omp.h>
#include <stddef.h>

double *field;

void distances(int n, double *a, double *b) {
#pragma omp parallel for
  for (int i = 0; i < n - 1; i++) a[i] = a[i + 1]; // WARNING: a[...]
#pragma omp parallel for
  for (size_t i = n; i > 2; i--) a[i] = a[i - 3]; // WARNING: a[...]
#pragma omp parallel for schedule(static)
  for (int i = 100; i < 1000; i++) a[i] = a[i - 100]; // WARNING: a[...]
#pragma omp parallel for
  for (int i = 0; i < 100; i++) a[i] = a[99 - i]; // WARNING: a[...]
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[2 * i + 1] = a[i]; // WARNING: a[...]
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] /= a[0]; // WARNING: a[...]
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 0; i < n; i++) {
    field[i] = b[i]; // WARNING: field[...]
    if (i > 0) b[i] = field[i - 1];
  }
#pragma omp parallel for
  for (double *p = a + 1; p < a + n; p++) *p += p[-1]; // WARNING: *p
#pragma omp simd safelen(8)
  for (int i = 4; i < n; i++) a[i] = a[i - 4]; // WARNING: safelen
}

void dimensions(int n, int m, double grid[n][m], double *flat, double **rows) {
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++) grid[i][j] = grid[i - 1][j - 1]; // WARNING: grid
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++) flat[i * m + j] += flat[(i - 1) * m + j]; // WARNING: flat
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++) rows[i][j] = rows[i - 1][j]; // WARNING: rows
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) grid[i][j] = grid[i][j - 1]; // WARNING: grid
}

void one_element(int n, double grid[n][n], double *sums, int *bins) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) sums[0] += grid[i][i]; // WARNING: sums[0]
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) sums[j] += grid[i][j]; // WARNING: sums
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) sums[i] += grid[i][j]; // WARNING: sums
#pragma omp parallel for
  for (int i = 0; i < n; i++) bins[i % 10]++; // WARNING: bins atomic
  double row[8];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < 8; j++) row[j] = grid[i][j]; // WARNING: private(row)
    sums[i] = row[0] + row[7];
  }
}

double repeated(int n, double *a, double *b) {
  double sum = 0;
#pragma omp parallel
  {
    for (int i = 0; i < n; i++) a[i] = b[i]; // WARNING: repeated-work "'parallel for'"
  }
#pragma omp parallel reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i]; // WARNING: repeated-work sum
#pragma omp parallel
  {
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = b[i]; // WARNING: repeated-work nested
  }
#pragma omp parallel
  {
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] += b[i]; // WARNING: data-race nested
  }
#pragma omp parallel
  {
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += b[i]; // WARNING: data-race nested
  }
#pragma omp target teams map(a[0 : n])
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] *= 2; // WARNING: distribute
  return sum;
}

static void shift(int n, int distance, double *a) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = a[i + distance]; // WARNING: a[...]
}

void reverse(int n, double *a) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = a[n - 1 - i]; // WARNING: a[...]
  shift(n, 1, a);
}
