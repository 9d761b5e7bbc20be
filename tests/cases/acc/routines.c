// The data routines count, copy and find data as the directives do.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int shared = acc_get_device_type() == acc_device_host, a[4] = {1, 2, 3, 4}, back[4];
  CHECK(acc_is_present(a, sizeof a) == shared);
  int *device = acc_copyin(a, 3 * sizeof *a);
  CHECK((device == a) == shared && acc_deviceptr(a + 1) == device + 1);
  CHECK(acc_hostptr(device + 2) == a + 2);
  CHECK(acc_is_present(a, 3 * sizeof *a) && acc_is_present(a, sizeof a) == shared);
  CHECK(acc_create(a, sizeof *a) == device);
#pragma acc parallel loop present(a[0 : 3])
  for (int k = 0; k < 3; k++) a[k] *= 10;
  acc_update_self(a + 1, sizeof *a);
  CHECK(a[1] == 20 && a[2] == (shared ? 30 : 3));
  a[0] = 5;
  acc_update_device_async(a, sizeof *a, 1);
  acc_wait(1);
  acc_delete(a, sizeof *a);
  acc_copyout(a, 3 * sizeof *a);
  CHECK(a[0] == 5 && a[2] == 30 && acc_is_present(a, 1) == shared);
  acc_copyin(a, sizeof a), acc_copyin(a, sizeof a), acc_delete_finalize(a, sizeof a);
  CHECK(acc_is_present(a, 1) == shared);

  int *memory = acc_malloc(sizeof a);
  acc_memcpy_to_device(memory, a, sizeof a);
#pragma acc serial deviceptr(memory)
  memory[3] = 40;
  acc_memcpy_device(memory, memory + 3, sizeof *a);
  acc_memcpy_from_device(back, memory, sizeof a);
  CHECK(back[0] == 40 && back[1] == 20);
  if (!shared) {
    acc_map_data(a, memory, sizeof a);
#pragma acc update self(a)
    acc_unmap_data(a);
    CHECK(a[3] == 40 && !acc_is_present(a, 1) && !acc_hostptr(memory));
  }
  acc_free(memory);
}
