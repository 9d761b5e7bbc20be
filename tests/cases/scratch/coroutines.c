// Arrays on different stacks of one thread may end in any order.
#include <ucontext.h>
#include "heap.h"

static ucontext_t scheduler, routines[2];

static void routine(int me) {
  for (int n = 1000 + me; n < 20000; n += 3000 + 2000 * me) {
    char a[n];
    fill(a, 'a' + me, n);
    swapcontext(&routines[me], &scheduler);
    for (int k = 0; k < n; k++) CHECK(a[k] == 'a' + me);
  }
  for (;;) swapcontext(&routines[me], &scheduler);
}

int main(int argc, char **argv) {
  // One stack lies above main's array, and one far below it.
  char inner[64 * KIB], ours[4000 + argc];
  static char outer[64 * KIB];
  fill(ours, 'm', sizeof ours);
  for (int k = 0; k < 2; k++) {
    getcontext(&routines[k]);
    routines[k].uc_stack = (stack_t){.ss_sp = k ? inner : outer, .ss_size = sizeof inner};
    makecontext(&routines[k], (void (*)(void))routine, 1, k);
  }
  for (int turn = 0; turn < 30; turn++) swapcontext(&scheduler, &routines[turn % 3 == 0]);
  for (size_t k = 0; k < sizeof ours; k++) CHECK(ours[k] == 'm');
}
