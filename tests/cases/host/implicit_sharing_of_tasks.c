// A task shares what the whole team shares, and copies everything else.
#include <omp.h>
#include "../check.h"

static int global;

static void orphaned(int parameter) {
  static int kept;
  int local = 0;
#pragma omp task shared(local)
  {
    // The task around it shares `local`, but the team does not.
#pragma omp task
    local = 1, parameter = 1, kept++;
#pragma omp taskwait
    CHECK(local == 0 && parameter == 0);
    local = 2;
  }
#pragma omp taskwait
  CHECK(local == 2 && kept == 1);
}

int main(void) {
  int outer = 0, copied = 0, i = 0;
#pragma omp parallel num_threads(2) firstprivate(copied)
  {
    int inner = 0;
#pragma omp single
    {
#pragma omp task
      outer++, global++, copied++, inner++;
#pragma omp taskwait
      CHECK(outer == 1 && global == 1 && copied == 0 && inner == 0);
      orphaned(0);
    }
#pragma omp for private(global)
    for (i = 0; i < 4; i++) {
      global = 5;
#pragma omp task
      global++;
#pragma omp taskwait
      CHECK(global == 5);
    }
  }
  CHECK(global == 1);
}
