// What threads in lockstep cannot wait for in turn still works: locks, order and user reductions.
// FLAGS: -fopenmp-targets=vulkan
#include <omp.h>
#include "../check.h"

typedef struct { long low, high; } span;
#pragma omp declare reduction(widen : span : omp_out = (span){                                     \
      omp_in.low < omp_out.low ? omp_in.low : omp_out.low,                                         \
      omp_in.high > omp_out.high ? omp_in.high : omp_out.high}) initializer(omp_priv = omp_orig)

int main(void) {
  int count = 0, teams = 0, order[50], next = 0, bins[7] = {0};
#pragma omp target teams distribute parallel for num_teams(3) map(tofrom : count, teams)
  for (int i = 0; i < 500; i++) {
#pragma omp critical
    count++, teams |= 1 << omp_get_team_num();
  }
  CHECK(count == 500 && teams == 7);

#pragma omp target parallel for ordered map(from : order) map(tofrom : next)
  for (int i = 0; i < 50; i++) {
#pragma omp ordered
    order[next++] = i;
  }
  for (int i = 0; i < 50; i++) CHECK(order[i] == i);

  // The first thread to come holds the lock, and the others wait for it.
  int lock = 0, inside = 0, threads = 0;
#pragma omp target parallel map(tofrom : lock, inside, threads)
  {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) continue;
    inside++, threads = omp_get_num_threads();
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  }
  CHECK(inside == threads);

  int ready = 0, sum = 0;
#pragma omp target parallel num_threads(2) map(tofrom : ready)
  if (omp_get_thread_num() != 0)
    while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)) continue;
  else
    __atomic_store_n(&ready, 1, __ATOMIC_RELEASE);
#pragma omp target parallel for reduction(task, + : sum)
  for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : sum)
    sum += i;
  }
  CHECK(ready == 1 && sum == 4950);

#pragma omp target parallel safesync(1) map(from : threads)
  threads = omp_get_num_threads();
  CHECK(threads == 1);

  span all = {7, 7};
  char any = 0;
#pragma omp target teams distribute parallel for reduction(widen : all) reduction(+ : bins) \
    reduction(|| : any)
  for (int i = -300; i < 400; i++) {
    if (i < all.low) all.low = i;
    if (i > all.high) all.high = i;
    bins[(i + 300) % 7]++, any = any || i == 333;
  }
  CHECK(all.low == -300 && all.high == 399 && bins[0] == 100 && bins[6] == 100 && any == 1);
}
