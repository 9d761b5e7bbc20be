// The outcomes of a metadirective share a static variable whose type the statement defines, and
// those whose initialisers point to it.
#include "../check.h"

static int count(int outer, int inner) {
  int seen = 0;
#pragma omp metadirective when(user = {condition(outer)}: parallel num_threads(1))
#pragma omp metadirective when(user = {condition(inner)}: task shared(seen) if(0))
  {
    static struct tally { int calls; } tally = {10};
    static struct tally *current = &tally;
    static int steps[] = {1, 2};
    struct tally before = *current;
    tally.calls += steps[0];
    seen = before.calls;
  }
  return seen;
}

int main(void) {
  for (int i = 0; i < 4; i++) CHECK(count(i & 1, i & 2) == 10 + i);
}
