// zero clears new storage and only that, and readonly changes nothing.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int out[4] = {9, 9, 9, 9}, made[4] = {9, 9, 9, 9}, in[4] = {1, 2, 3, 4}, sum = 0;
#pragma acc parallel loop copyout(zero : out) copyin(readonly : in)
  for (int k = 0; k < 2; k++) out[k] += in[k];
  CHECK(out[0] == 1 && out[1] == 2 && out[3] == 0);
#pragma acc enter data create(zero : made[1 : 3]) copyin(in)
#pragma acc data create(zero : in)
#pragma acc parallel loop reduction(+ : sum) present(made[1 : 3])
  for (int k = 1; k < 4; k++) sum += made[k] + in[k];
  CHECK(sum == 9 && made[1] == 9);
}
