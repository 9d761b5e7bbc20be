// `setjmp` works inside a region and around one.
#include "../check.h"
#include <setjmp.h>

int main(void) {
  int s = 0;
  jmp_buf outer;
  if (setjmp(outer)) return 0;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < 10; i++) {
    jmp_buf b;
    volatile int k = 0;
    if (!setjmp(b)) {
      k = 1;
      longjmp(b, 1);
    }
    s += i * k;
  }
  CHECK(s == 45);
  longjmp(outer, 1);
}
