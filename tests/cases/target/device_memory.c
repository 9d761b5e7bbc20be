// The device memory routines work on a device, and on the host if there is none.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  int host = omp_get_initial_device(), device = omp_get_num_devices() ? 0 : host;
  int source[3][4], back[12] = {0};
  for (int k = 0; k < 12; k++) source[k / 4][k % 4] = k;
  int *memory = omp_target_alloc(sizeof source, device);
  CHECK(memory && !omp_target_alloc(0, device));
  CHECK(omp_target_memset(memory, 0, sizeof source, device) == memory);

  size_t volume[] = {2, 2}, to[] = {0, 1}, from[] = {1, 2}, lengths[] = {3, 4};
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, device, host) >= 3);
  CHECK(!omp_target_memcpy_rect(memory, source, sizeof(int), 2, volume, to, from, lengths, lengths,
                                device, omp_initial_device));
  omp_depend_t done;
#pragma omp depobj(done) depend(inout : memory)
#pragma omp parallel
#pragma omp single
  {
#pragma omp target is_device_ptr(memory) device(device) nowait depend(depobj : done)
    {
      for (volatile int delay = 0; delay < 100000; delay++) continue;
      memory[0] = memory[6];
    }
    CHECK(!omp_target_memcpy_async(back, memory, sizeof back, 0, 0, host, device, 1, &done));
#pragma omp taskwait
  }
  CHECK(back[0] == 11 && back[1] == 6 && back[2] == 7 && back[3] == 0 && back[5] == 10);

  CHECK(omp_target_is_present(back, host) && omp_get_mapped_ptr(back, host) == back);
  CHECK(omp_target_is_accessible(back, sizeof back, host));
#ifdef __FORKCC_OFFLOAD_CPU__
  CHECK(omp_target_is_accessible(back, sizeof back, device));
#endif
  if (device != host) {
    CHECK(!omp_target_is_present(back, device));
    CHECK(!omp_target_associate_ptr(back, memory, sizeof back, 0, device));
    CHECK(omp_get_mapped_ptr(back + 1, device) == memory + 1);
    CHECK(!omp_target_disassociate_ptr(back, device) && !omp_get_mapped_ptr(back, device));
  }
  omp_target_free(memory, device);
}
