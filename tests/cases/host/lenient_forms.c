// Forms at the edge of the specification that programs have, and that mean something plain.
#include <omp.h>
#include "../check.h"

typedef float four __attribute__((vector_size(16)));
four half_of_four(four);
#pragma omp declare variant(half_of_four) match(construct = {simd(simdlen(4), notinbranch)})
static float half(float x) { return x / 2; }

#pragma omp declare simd aligned(cells: sizeof *cells) uniform(cells)
static int first(int *cells) { return cells[0]; }

struct tally;
static void merge(struct tally *into, struct tally *from);
#pragma omp declare reduction(+: struct tally: merge(&omp_out, &omp_in))
struct tally {
  int count;
};
static void merge(struct tally *into, struct tally *from) { into->count += from->count; }

int main(void) {
  struct tally tally = {1};
  int k;
#pragma omp parallel for reduction(+: tally) private(k) allocate(align(256): k)
  for (k = 0; k < 3; k++) tally.count += (size_t)&k % 256 == 0;
#pragma omp parallel for reduction(+: tally)
  for (k = 10; k < 0; k--) tally.count++;
  CHECK(tally.count == 4);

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
