// defaultmap changes what becomes of each category of variable that no clause names.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int scalar = 1, array[2] = {1, 1}, *pointer = array;
#pragma omp target defaultmap(tofrom : scalar) defaultmap(firstprivate : aggregate)
  scalar = array[0] += 1;
  CHECK(scalar == 2 && array[0] == 1);
#pragma omp target defaultmap(to)
  scalar = array[0] = 9;
  CHECK(scalar == 2 && array[0] == 1);
#pragma omp target defaultmap(from : all)
  scalar = array[0] = array[1] = 3, pointer = NULL;
  CHECK(scalar == 3 && array[1] == 3 && !pointer);
#pragma omp target data map(array)
#pragma omp target defaultmap(present : aggregate) defaultmap(none : scalar) firstprivate(scalar)
  array[1] += scalar;
  CHECK(array[1] == 6);
}
