// ENV: OMP_CANCELLATION=true
// A thread that cancellation takes out of a scope still runs that scope's clean-ups.
#include "../check.h"

static int made, destroyed;

static void destroy(int *unused) { bump(&destroyed); }

#define GUARD __attribute__((cleanup(destroy))) int guard = bump(&made)

int main(void) {
  int length = 1000;
#pragma omp parallel
  {
    GUARD;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) {
      char buffer[length];
      GUARD;
      buffer[i] = i;
#pragma omp cancel for if (buffer[i] == 20)
    }
  }
  CHECK(made > 20 && made == destroyed);

#pragma omp parallel
  {
    GUARD;
    {
      GUARD;
#pragma omp cancel parallel if (guard % 2)
#pragma omp barrier
    }
#pragma omp for
    for (int i = 0; i < 10; i++) {
      GUARD;
    }
  }
  CHECK(made == destroyed);

#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
  for (int i = 0; i < 20; i++) {
#pragma omp task
    {
      GUARD;
#pragma omp cancel taskgroup if (i == 5)
    }
  }
  CHECK(made == destroyed);
}
