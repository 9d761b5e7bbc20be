// Doacross loops that count down, skip values, or step a pointer.
#include "../check.h"
int a[30][30][4];

// The collapsed loop has iterations, and so a last one, though the loop inside it has none.
static void empty_inner_loop(int none) {
  int i = -1, j = -1;
#pragma omp parallel for ordered(2) lastprivate(i, j)
  for (i = 0; i < 5; i++)
    for (j = 0; j < none; j++) {
#pragma omp ordered depend(sink : i - 1, j)
      abort();
#pragma omp ordered depend(source)
    }
  CHECK(i == 5 && j == 0);
}

int main(void) {
  empty_inner_loop(0);
  int i, j;
  int *p;
  int b[40] = {0};
#pragma omp parallel for ordered(3) collapse(2) schedule(dynamic) lastprivate(i, j)
  for (i = 28; i > 0; i -= 2)
    for (j = 1; j < 30; j += 3)
      for (int k = 1; k < 4; k++) {
#pragma omp ordered depend(sink : i + 2, j, k) depend(sink : i, j - 3, k) depend(sink : i, j, k - 1)
        a[i][j][k] = 1 + (i < 28 ? a[i + 2][j][k] : 0) * (j > 1 ? a[i][j - 3][k] > 0 : 1);
#pragma omp ordered depend(source)
      }
  CHECK(a[2][28][3] == 14 && i == 0 && j == 31);
#pragma omp parallel for ordered(1)
  for (p = b + 1; p < b + 40; p++) {
#pragma omp ordered depend(sink : p - 1)
    *p = p[-1] + 1;
#pragma omp ordered depend(source)
  }
  CHECK(b[39] == 39);
#pragma omp parallel for ordered(1)
  for (unsigned u = 39; u > 0; u--) {
#pragma omp ordered doacross(sink : u + 1)
    b[u - 1] = b[u] + 1;
#pragma omp ordered doacross(source:)
  }
  CHECK(b[0] == 78);
}
