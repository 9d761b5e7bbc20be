// What the initialisation phase reads reaches the input phase, so a scan can work in place.
#include "../check.h"

int main(void) {
  enum { N = 5000 };
  static int c[N];
  int x = 0, saved;
  for (int k = 0; k < N; k++) c[k] = k + 1;
#pragma omp parallel for simd reduction(inscan, + : x) private(saved)
  for (int k = 0; k < N; k++) {
    saved = c[k];
#pragma omp scan init_complete
    c[k] = x;
#pragma omp scan exclusive(x)
    x += saved;
  }
  for (int k = 0; k < N; k++) CHECK(c[k] == k * (k + 1) / 2);

  int d[4] = {1, 2, 3, 4}, y = 0;
#pragma omp simd reduction(inscan, + : y)
  for (int k = 0; k < 4; k++) {
    int own = d[k];
#pragma omp scan init_complete
    d[k] = y;
#pragma omp scan exclusive(y)
    y += own;
  }
  CHECK(y == 10 && d[0] == 0 && d[3] == 6);
}
