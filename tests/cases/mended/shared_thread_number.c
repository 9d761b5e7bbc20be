// Each thread has its own variable for its number.
#include <omp.h>
static int seen[4];

int main(void) {
  int me;
#pragma omp parallel num_threads(4) private(me)
  {
    me = omp_get_thread_num();
    seen[me] = 1;
  }
  return !seen[0];
}
