// A directive may be spelled as an attribute, alone, in a sequence, or beside other attributes.
#include <omp.h>
#include "../check.h"

static int mine;
[[omp::directive(threadprivate(mine))]];

[[omp::directive(declare simd uniform(scale)), maybe_unused]] static int scaled(int x, int scale) {
  return x * scale;
}

int main(void) {
  int sum = 0, threads = 0;
  [[omp::directive(parallel for, reduction(+: sum), num_threads(3))]]
  for (int i = 0; i < 10; i++) sum += scaled(i, 2);
  CHECK(sum == 90);

  [[omp::sequence(directive(parallel num_threads(3)), omp::directive(for reduction(+: sum)))]]
  for (int i = 0; i < 10; i++) sum++;
  CHECK(sum == 100);

  [[omp::directive(parallel num_threads(3))]] {
    mine = omp_get_thread_num();
    [[omp::directive(atomic)]] threads++;
    [[omp::directive(barrier)]];
    CHECK(threads == 3 && mine == omp_get_thread_num());
    [[omp::directive(sections reduction(+: sum))]] {
      [[omp::directive(section)]] sum += 1;
      [[omp::directive(section)]] sum += 2;
    }
  }
  CHECK(sum == 103);
}
