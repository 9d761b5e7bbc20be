// A kernel calls functions of another file, directly and by a pointer, and shares their variables.
// FLAGS: -fopenmp-targets=vulkan parts/scale.c
#include "../check.h"

extern int factor, (*chosen)(int);
int scale(int), calls_so_far(void);
#pragma omp declare target enter(factor, chosen, scale)

static int offset(int x) { return x + 1000; }

int main(void) {
  int results[3];
#pragma omp target map(from : results)
  {
    results[0] = scale(5);
    factor = 10;
    results[1] = offset(scale(5));
    results[2] = chosen(4);
  }
  CHECK(results[0] == 16 && results[1] == 1051 && results[2] == 5);
  CHECK(factor == 3 && calls_so_far() == 2);
}
