// An iterator maps one item for each of its values, and a region unmaps what it mapped.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int storage[3][4] = {{0}}, *rows[3] = {storage[2], storage[0], storage[1]}, n = 3, length = 4;
#pragma omp target map(to : rows) map(iterator(i = 0 : n), tofrom : rows[i][0 : length])
  for (int i = 0; i < n; i++) rows[i][3] = i + 1;
  CHECK(storage[2][3] == 1 && storage[0][3] == 2 && storage[1][3] == 3 && rows[0] == storage[2]);

#pragma omp target data map(to : rows) map(iterator(i = 0 : n), tofrom : rows[i][0 : length])
  {
    n = length = 1;
#pragma omp target
    for (int i = 0; i < 3; i++) rows[i][2] = rows[i][3] = 7;
#pragma omp target update from(iterator(i = 2 : -1 : -2) : rows[i][2])
    CHECK(rows[0][2] == 7 && rows[1][2] == 0 && rows[2][2] == 7 && rows[2][3] == 3);
  }
  CHECK(storage[0][3] == 7 && storage[1][3] == 7 && !omp_target_is_present(storage[1], 0));
}
