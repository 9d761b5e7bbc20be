// A jump past a declare directive maps nothing, and so unmaps nothing.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

static int cells[1];

static void run(int *p, int skips) {
  if (skips) goto out;
#pragma acc declare copy(p[0 : 1])
#pragma acc serial
  p[0]++;
out:;
}

int main(void) {
  run(cells, 0);
  run(cells, 1);
  CHECK(cells[0] == 1 && !acc_is_present(cells, sizeof cells));
}
