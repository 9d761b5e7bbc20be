// A sparse matrix is multiplied through the attached pointers of its struct, before and after an update.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include "../check.h"

enum { N = 301, MOST = 6 };
typedef struct { int rows; int *start, *column; double *value; } matrix;

static void multiply(const matrix *m, const double *x, double *y) {
#pragma omp target teams distribute parallel for map(to: x[0:N]) map(from: y[0:N])
  for (int r = 0; r < N; r++) {
    double sum = 0;
    for (int k = m->start[r]; k < m->start[r + 1]; k++) sum += m->value[k] * x[m->column[k] % m->rows];
    y[r] = sum;
  }
}

int main(void) {
  static int start[N + 1], column[N * MOST];
  static double value[N * MOST], x[N], y[N], want[N];
  int used = 0;
  for (int r = 0; r < N; r++) x[r] = r % 17 - 8.5;
  for (int r = 0; r < N; start[++r] = used)
    for (int k = 0; k < r % (MOST + 1); k++, used++) { // every seventh row is empty
      column[used] = (r * 7 + k * 41) % N, value[used] = k - 2.25;
      want[r] += value[used] * x[column[used]];
    }
  matrix m = {N, start, column, value};
#pragma omp target enter data map(to: m, m.start[0:N + 1], m.column[0:used], m.value[0:used])
  for (int k = 0; k < used; k++) value[k] *= -2;
  multiply(&m, x, y);
  for (int r = 0; r < N; r++) CHECK(y[r] == want[r]);
#pragma omp target update to(value[0:used])
  multiply(&m, x, y);
  for (int r = 0; r < N; r++) CHECK(y[r] == -2 * want[r]);
#pragma omp target exit data map(release: m, m.start[0:N + 1], m.column[0:used], m.value[0:used])
  CHECK(m.start == start && m.column == column && m.value == value);
  return 0;
}
