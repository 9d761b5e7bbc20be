// Storage from `alloca` in a region lasts as long as that region, and outside it longer.
#include "../check.h"
#include <alloca.h>
#include <string.h>

int main(void) {
  int s = 0;
  char *q = alloca(100);
  memset(q, 1, 100);
  for (int r = 0; r < 200; r++) {
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < 10; i++) {
      char *p = alloca(10000);
      memset(p, i, 10000);
      s += p[5] + q[i];
    }
#pragma omp task shared(s)
    {
      char *p = alloca(10);
      p[0] = 0;
      s += p[0];
    }
#pragma omp taskwait
  }
  CHECK(s == 55 * 200);
}
