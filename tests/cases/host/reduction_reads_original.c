// An initialiser finds the original as it was, even when another thread has finished already.
#include "../check.h"
#include <omp.h>

struct v {
  int base, sum;
};

static void init(struct v *p, struct v *o) {
  if (omp_get_thread_num() == 1) nap(30);
  p->base = o->sum;
  p->sum = 0;
}

#pragma omp declare reduction(m : struct v : omp_out.sum +=               \
                                  omp_in.sum + (omp_in.base != 7) * 1000) \
    initializer(init(&omp_priv, &omp_orig))

int main(void) {
  struct v x = {0, 7};
#pragma omp parallel reduction(m : x) num_threads(2)
  x.sum++;
  CHECK(x.sum == 9);
  x.sum = 7;
#pragma omp parallel for reduction(m : x) num_threads(2)
  for (int i = 0; i < 2; i++) x.sum++;
  CHECK(x.sum == 9);
}
