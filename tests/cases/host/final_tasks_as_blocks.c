// Tasks inside a final task, and undeferred ones, keep their meaning however they are run.
#include "../check.h"
#include <omp.h>

struct pair { long even, odd; };

static struct pair count(int low, int high);

static void count_half(struct pair *result, int low, int high) {
#pragma omp task final(high - low < 40)
  *result = count(low, high);
}

static struct pair count(int low, int high) {
  static int calls;
#pragma omp atomic
  calls++;
  if (high - low == 1) return (struct pair){!(low & 1), low & 1};
  struct pair halves[2];
  int middle = (low + high) / 2, untouched[2] = {1, 2};
#pragma omp taskgroup
  {
    count_half(&halves[0], low, middle);
#pragma omp task shared(halves) final(high - low < 40)
    {
      if (untouched[0] != 1) goto done;
      halves[1] = count(middle, high);
    done:
      untouched[1] = middle = -1;
    }
  }
  if (untouched[1] != 2 || middle < 0) abort();
  return (struct pair){halves[0].even + halves[1].even, halves[0].odd + halves[1].odd};
}

// A setting that an included task changes must not reach its parent.
static void change_setting(void) {
#pragma omp task
  omp_set_num_threads(11);
}

int main(void) {
#pragma omp parallel
#pragma omp single
  {
    struct pair all = count(0, 1001);
    CHECK(all.even == 501 && all.odd == 500);

    int before = omp_get_max_threads(), after = 0;
#pragma omp task final(1) shared(after)
    {
      change_setting();
      after = omp_get_max_threads();
    }
#pragma omp taskwait
    CHECK(after == before);

#pragma omp task if (0)
    omp_set_num_threads(12);
    CHECK(omp_get_max_threads() == before);

    int copied = 1, shared = 1;
#pragma omp task if (copied == 0) shared(shared)
    shared += ++copied;
    CHECK(copied == 1 && shared == 3);
  }
}
