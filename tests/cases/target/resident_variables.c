// A private copy of a resident variable is ordinary, and an initialiser's target is resident too.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int count = 6, table[2] = {1, 2}, cell = 1, *middle = &cell, **top = &middle;
#pragma omp declare target enter(count, table, top)

int main(void) {
  int seen = 0;
#pragma omp parallel firstprivate(count, table) num_threads(1)
  {
    count = 10, table[1] = 20;
#pragma omp target map(from : seen)
    seen = count++ + table[1];
  }
  CHECK(seen == 30);
#pragma omp target map(from : seen)
  seen = count + table[1] + (middle == &cell) + (top == &middle);
  CHECK(seen == 10);
}
