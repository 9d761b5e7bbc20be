// A clause of a combined directive goes to the leaves that need it, and the others share.
#include <omp.h>
#include "../check.h"

static int chunk_size(int *calls) { return bump(calls) + 1; }

int main(void) {
  int seed = 3, last = 0, sum = 0, calls = 0, i = -1, linear = 10;
#pragma omp parallel for simd default(none) firstprivate(seed) lastprivate(last) reduction(+: sum) \
    linear(linear: 2) schedule(dynamic, chunk_size(&calls)) num_threads(3)
  for (i = 0; i < 10; i++) {
    last = seed + i;
    sum += linear;
    linear += 2;
  }
  CHECK(last == 12 && sum == 190 && linear == 30 && i == 10 && calls == 1);

  sum = calls = 0;
#pragma omp parallel masked taskloop simd if(bump(&calls)) reduction(+: sum) firstprivate(seed) lastprivate(seed)
  for (int k = 0; k < 10; k++) {
    sum += k;
    if (k == 9) seed += 4;
  }
  CHECK(sum == 45 && seed == 7 && calls == 1);

  sum = 0;
#pragma omp teams distribute parallel for simd num_teams(2) reduction(+: sum) lastprivate(last) collapse(2)
  for (int k = 0; k < 5; k++)
    for (int j = 0; j < 4; j++) sum += last = k + j;
  CHECK(sum == 70 && last == 7);

  sum = 0;
#pragma omp teams loop num_teams(2) reduction(+: sum)
  for (int k = 0; k < 100; k++) sum += k;
#pragma omp teams num_teams(2)
#pragma omp loop reduction(+: sum)
  for (int k = 0; k < 100; k++) sum += k;
#pragma omp teams distribute simd num_teams(2) reduction(+: sum)
  for (int k = 0; k < 100; k++) sum += k;
  CHECK(sum == 3 * 4950);

  for (int wanted = 0; wanted < 2; wanted++) {
    calls = 0;
#pragma omp teams num_teams(2) if(wanted)
    bump(&calls);
    CHECK(wanted ? calls >= 1 : calls == 1);
#pragma omp teams if(wanted)
    bump(&calls);
  }

  sum = 0;
#pragma omp parallel sections default(private) reduction(+: sum)
  {
    int amount = 1;
    seed = amount;
    sum += seed;
#pragma omp section
    int amount = 2;
    seed = amount;
    sum += seed;
  }
  CHECK(sum == 3 && seed == 7);
}
