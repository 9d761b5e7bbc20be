// A combined directive maps what its leaves write back, and evaluates its clauses once.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

int step = 3;

int main(void) {
  int last = 0, i, sum = 0, counts[4] = {0}, *p = counts, seeds[2] = {2, 5}, teams = 0;
  register int linear = 0;
#pragma omp target teams distribute parallel for lastprivate(last, i) reduction(+ : sum, p[0 : 4]) \
    firstprivate(seeds) map(to : seeds[0 : 2]) num_teams(++teams) dist_schedule(static, 7)
  for (i = 0; i < 100; i++) last = i * seeds[0], sum += i + step, p[i % 4]++, seeds[1] = 0;
  CHECK(last == 198 && i == 100 && sum == 5250 && counts[3] == 25 && seeds[1] == 5 && teams == 1);
#pragma omp target parallel for linear(linear : 2) if (target : step) if (parallel : 0)
  for (i = 0; i < 10; i++) linear += 2;
#pragma omp target map(linear)
  linear++;
#pragma omp target simd reduction(+ : step)
  for (i = 0; i < 10; i++) step++;
  CHECK(linear == 21 && step == 13);
}
