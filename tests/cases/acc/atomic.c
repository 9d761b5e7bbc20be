// Every form of atomic is indivisible among gangs.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int count = 0, next = 0, taken[500] = {0}, flag = 0, seen = 0;
  double sum = 0;
#pragma acc parallel loop copy(count, next, sum, flag)
  for (int k = 0; k < 500; k++) {
    int ticket;
#pragma acc atomic
    count++;
#pragma acc atomic update
    sum = sum + 0.5;
#pragma acc atomic capture
    ticket = next++;
    taken[ticket] = 1;
#pragma acc atomic write
    flag = 7;
  }
#pragma acc serial copy(seen)
#pragma acc atomic read
  seen = flag;
  CHECK(count == 500 && sum == 250 && seen == 7);
  for (int k = 0; k < 500; k++) CHECK(taken[k]);
}
