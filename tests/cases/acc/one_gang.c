// Loops that no gangs share keep their counters private, and give back what they reduce.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int i = 77, sum = 1, product = 1, cells[4];
#pragma acc parallel vector_length(32)
  {
#pragma acc loop vector reduction(+ : sum)
    for (i = 0; i < 5; i++) sum += i;
#pragma acc loop worker reduction(* : product)
    for (i = 1; i < 5; i++) product *= i;
  }
#pragma acc kernels
  {
#pragma acc loop seq
    for (i = 0; i < 4; i++) cells[i] = i;
    cells[0] = i;
  }
  CHECK(sum == 11 && product == 24 && i == 77 && cells[0] == 77 && cells[3] == 3);
}
