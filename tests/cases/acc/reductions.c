// Every operator reduces, over scalars and arrays, from nested and tiled loops.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int all = 1, any = 0, bits = 0, mask = -1, odd = 0, low = 99, counts[3] = {1, 1, 1}, cells = 0;
  double product = 2;
#pragma acc parallel loop reduction(&& : all) reduction(|| : any) reduction(| : bits) \
    reduction(& : mask) reduction(^ : odd) reduction(min : low) reduction(* : product) \
    reduction(+ : counts)
  for (int k = 1; k <= 6; k++) {
    all = all && k, any = any || k == 4, bits |= 1 << k, mask &= ~k, odd ^= k;
    low = k < low ? k : low, product *= k, counts[k % 3] += k;
  }
  CHECK(all && any && bits == 126 && mask == -8 && odd == 7 && low == 1 && product == 1440);
  CHECK(counts[0] == 10 && counts[1] == 6 && counts[2] == 8);

  int i, j;
#pragma acc parallel loop gang reduction(+ : cells)
  for (i = 0; i < 7; i++)
#pragma acc loop vector reduction(+ : cells)
    for (j = 0; j < 9; j++) cells++;
#pragma acc parallel loop tile(2, *) reduction(+ : cells)
  for (i = 0; i < 5; i++)
    for (j = 0; j < 3; j++) cells++;
  CHECK(cells == 78);
}
