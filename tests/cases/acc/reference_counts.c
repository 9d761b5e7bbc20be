// Data stays while either of its two reference counts is above zero.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int a[2] = {1, 2};
#pragma acc data copy(a)
  {
#pragma acc serial
    a[0] = 10;
#pragma acc exit data delete(a)
#pragma acc exit data copyout(a) finalize
    CHECK(acc_is_present(a, sizeof a) && a[0] == 1);
#pragma acc enter data copyin(a)
  }
  CHECK(acc_is_present(a, sizeof a) && a[0] == 1);
#pragma acc exit data copyout(a)
  CHECK(!acc_is_present(a, sizeof a) && a[0] == 10);
#pragma acc exit data copyout(a)
}
