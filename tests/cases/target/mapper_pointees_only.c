// A mapper that lists only what a structure points to still lets the region read the structure.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

typedef struct { int length; double *cells; } vector;
#pragma omp declare mapper(vector v) map(iterator(k = 0 : v.length), tofrom : v.cells[k])

int main(void) {
  double cells[5] = {0};
  vector v = {5, cells};
#pragma omp target
  while (v.length--) v.cells[v.length] = v.length;
  CHECK(cells[4] == 4 && v.length == 5 && v.cells == cells);
}
