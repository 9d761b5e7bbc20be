// The traits that concern devices work on every libomp, and the others keep their effect.
#include <omp.h>
#include "../check.h"

int main(void) {
  omp_alloctrait_t traits[] = {{omp_atk_preferred_device, omp_get_initial_device()},
                               {omp_atk_alignment, 4096},
                               {omp_atk_target_access, omp_atv_single}};
  omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 3, traits);
  char *memory = omp_alloc(10, allocator);
  CHECK(memory && (uintptr_t)memory % 4096 == 0);
  omp_free(memory, allocator);
  omp_destroy_allocator(allocator);
}
