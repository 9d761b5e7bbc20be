// Work on queues is done by the time it is waited for, and clauses may be for one type of device.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int a[8] = {0}, queue = 0;
#pragma acc enter data copyin(a) async(queue++)
#pragma acc parallel loop async(1) wait(0) default(present)
  for (int k = 0; k < 8; k++) a[k] = k;
#pragma acc wait(1) async(2)
#pragma acc parallel loop async(2) default(none) present(a) device_type(nvidia) gang vector \
    device_type(*) seq
  for (int k = 1; k < 8; k++) a[k] += a[k - 1];
#pragma acc exit data copyout(a) async wait(devnum : 0 : queues : 1, 2)
#pragma acc wait
  CHECK(a[7] == 28 && queue == 1 && acc_async_test_all());
}
