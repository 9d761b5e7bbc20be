// Regions in statement expressions, and in inline, old-style and variadic functions.
#include "../check.h"

struct p {
  int x, y;
};

static inline int sum(int n) {
  int s = 0;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < n; i++) s += i;
  return s;
}
int kr(n, a)
int n;
float a[];
{
  float m = 0;
#pragma omp parallel for reduction(max : m)
  for (int i = 0; i < n; i++) m = a[i] > m ? a[i] : m;
  return m;
}
#include <stdarg.h>

int va(int n, ...) {
  va_list ap;
  va_start(ap, n);
  int s = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < n; i++) s += va_arg(ap, int);
  va_end(ap);
  return s;
}

int byval(struct p q) {
#pragma omp parallel num_threads(2)
#pragma omp single
  q.x++;
  return q.x + q.y;
}

int main(void) {
  int r = 1 + ({
            int s = 0;
            _Pragma("omp parallel for reduction(+:s)") for (int i = 0; i < 5; i++) s +=
                ((struct p){i, 1}).x + (int[]){1, 2}[1];
            s;
          }) +
          sum(4);
  CHECK(r == 27);
  CHECK(kr(2, (float[]){1, 7}) == 7);
  CHECK(va(2, 3, 4) == 7);
  CHECK(byval((struct p){1, 2}) == 4);
#pragma omp parallel for num_threads(sum(3))
  for (int i = ({
         int q = 0;
         q;
       });
       i < sum(3); i++)
    CHECK(__func__[0] == 'm');
  int n = 4;
  typedef int row[n];
  n = 100;
#pragma omp parallel
  {
    row x;
    CHECK(sizeof x == 16);
#pragma omp task
    CHECK(sizeof(row) == 16);
  }
}
