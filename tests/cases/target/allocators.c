// uses_allocators makes an allocator for the length of a region.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int main(void) {
  const omp_alloctrait_t traits[] = {{omp_atk_alignment, 256}};
  omp_allocator_handle_t aligned = omp_null_allocator;
  int cell = 5, ok = 0;
#pragma omp target uses_allocators(aligned(traits), omp_default_mem_alloc) firstprivate(cell) \
    allocate(aligned : cell) map(from : ok)
  {
    void *more = omp_alloc(8, aligned);
    ok = cell == 5 && (uintptr_t)&cell % 256 == 0 && (uintptr_t)more % 256 == 0;
    omp_free(more, aligned);
  }
  CHECK(ok && aligned == omp_null_allocator);
}
