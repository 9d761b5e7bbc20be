// What a GPU cannot do is an error where it is written.
// FLAGS: -fopenmp-targets=vulkan
#include <stdio.h>

static int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); // ERROR: recursion fibonacci
}

static void erase(void) {
  remove("file"); // ERROR: "'remove' is not available"
}

void run(int *n, double *x) {
#pragma omp target map(n[0 : 1])
  *n = fibonacci(*n);
#pragma omp target
  erase();
#pragma omp target map(x[0 : 1])
  *x = *x * (long double)*x; // ERROR: "long double"
}
