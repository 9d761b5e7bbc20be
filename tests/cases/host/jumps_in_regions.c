// Jumps inside constructs, and constructs whose end is never reached.
#include "../check.h"

int main(void) {
  int s = 0;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < 10; i++) {
    static void *t[] = {&&a, &&b};
    goto *t[i & 1];
  a:
    s += 1;
    continue;
  b:
    s += 10;
  }
  CHECK(s == 55);
  s = 0;
#pragma omp parallel reduction(+ : s) num_threads(2)
  {
    int k = 0;
  again:
#pragma omp for
    for (int i = 0; i < 4; i++) switch (i) {
        case 0:
          continue;
        case 1:
          break;
        default:
          s++;
      }
    if (++k < 3) goto again;
  }
  CHECK(s == 6);
  s = 0;
  switch (s) {
    case 1:
#pragma omp parallel
      s = 5;
    case 0:
#pragma omp single
      s += 2;
  }
  CHECK(s == 2);
  if (0) {
#pragma omp parallel for
    for (int i = 0; i < 3; i++) {
    l:
      if (s--) goto l;
    }
  }
#pragma omp parallel
  {
    if (s == 99) {
#pragma omp for
      for (int i = 0; i < 3; i++) abort();
#pragma omp critical
      abort();
#pragma omp single
      for (;;);
#pragma omp sections
      {
        abort();
#pragma omp section
        exit(1);
      }
#pragma omp task
      abort();
#pragma omp taskloop lastprivate(s)
      for (int i = 0; i < 3; i++) {
        s = i;
        abort();
      }
#pragma omp simd reduction(+ : s)
      for (int i = 0; i < 3; i++) __builtin_unreachable();
#pragma omp taskgroup
      abort();
    }
  }
}
