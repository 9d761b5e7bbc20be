// `nowait` may take a condition: the threads wait if it is false.
#include <omp.h>
#include "../check.h"

int main(void) {
  for (int skips = 0; skips < 2; skips++) {
    int passed = 0, done = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp for nowait(skips) schedule(static, 1)
      for (int i = 0; i < 2; i++) {
        if (i == 1 && skips) CHECK(reaches(&passed, 1));
        if (i == 1 && !skips) nap(20);
        bump(&done);
      }
      if (!skips) CHECK(peek(&done) == 2);
      bump(&passed);
    }
  }
}
