// Forms at the edge of the specification that programs have, and that mean something plain.
#include <omp.h>
#include "../check.h"

typedef float four __attribute__((vector_size(16)));
four half_of_four(four);
#pragma omp declare variant(half_of_four) match(construct = {simd(simdlen(4), notinbranch)})
static float half(float x) { return x / 2; }

#pragma omp declare simd aligned(cells: sizeof *cells) uniform(cells)
static int first(int *cells) { return cells[0]; }

int main(void) {
  int count = 0, val = 2, cells[4] = {1};
#pragma omp parallel default(none) shared(__func__) reduction(+: count) num_threads(2)
  count += __func__[0] == 'm';
  CHECK(count == 2);

#pragma omp simd linear(count: val)
  for (int i = 0; i < 4; i++) count += half(4);
  CHECK(count == 10);

#pragma omp teams num_teams(1)
#pragma omp loop bind(parallel)
  for (int i = 1; i < 4; i++) cells[i] = first(cells) + i;
  CHECK(cells[3] == 4);

#pragma omp atomic
  count = count + first(&count) * count; // WARNING: atomic
  CHECK(count == 110);

#pragma omp parallel for ordered(1)
  for (int i = 0; i < 4; i += 2) {
#pragma omp ordered depend(sink: i + 100) // WARNING: sink earlier
#pragma omp ordered depend(source)
  }
}
