// `linear` on pointers, narrow types and globals, with collapsed loops and in tasks.
#include "../check.h"
static int g, arr[50];
static int *p;

static void f(int *q, int n) {
  p = q;
#pragma omp for linear(p : 2)
  for (int i = 0; i < n; i++) {
    *p = i;
    p += 2;
  }
}

int main(void) {
  int *p = arr;
  long k = 3;
  unsigned char c = 250;
#pragma omp parallel for linear(p : 2) linear(k : -1) linear(c) linear(g : 3) schedule(dynamic, 2)
  for (int i = 0; i < 20; i++) {
    CHECK(k == 3 - i && c == (unsigned char)(250 + i) && g == 3 * i);
    *p = i;
    p += 2;
    k--;
    c++;
    g += 3;
  }
  CHECK(p == arr + 40 && k == -17 && c == 14 && arr[38] == 19 && g == 60);
  f(arr + 1, 5);
  CHECK(arr[9] == 4);
  int i, j;
  k = 0;
#pragma omp simd collapse(2) linear(k : 2)
  for (i = 0; i < 3; i++)
    for (j = 0; j < 4; j++) {
      CHECK(k == 2 * (i * 4 + j));
      k += 2;
    }
  CHECK(k == 24 && i == 3 && j == 4);
#pragma omp parallel
#pragma omp single
#pragma omp taskloop simd linear(k : 1) lastprivate(i)
  for (i = 0; i < 30; i++) {
    CHECK(k == 24 + i);
    k++;
  }
  CHECK(k == 54 && i == 30);
}
