// A worksharing reduction of a private variable combines the team's total with every thread's own.
#include <omp.h>
#include "../check.h"

typedef struct { int least, most; } Span;
#pragma omp declare reduction(cover : Span) initializer(omp_priv = {1000, -1000}) \
    combiner(omp_out = (Span){omp_in.least < omp_out.least ? omp_in.least : omp_out.least, \
                              omp_in.most > omp_out.most ? omp_in.most : omp_out.most})

static int total(int start) {
#pragma omp for reduction(+ : start) schedule(dynamic)
  for (int i = 1; i <= 100; i++) start += i;
  return start;
}

int main(void) {
  CHECK(total(1) == 5051);
#pragma omp parallel
  for (int round = 0; round < 20; round++) {
    int me = omp_get_thread_num(), bins[4] = {me, me, me, me}, *p = bins;
    CHECK(total(me) == 5050 + me);
    Span span = {5, 50 * me};
#pragma omp for reduction(original(private), + : p[1:2]) reduction(cover : span)
    for (int i = 0; i < 10; i++) {
      p[1 + i % 2]++;
      if (i < span.least) span.least = i;
      if (i > span.most) span.most = i;
    }
    CHECK(bins[0] == me && bins[1] == me + 5 && bins[2] == me + 5 && bins[3] == me);
    CHECK(span.least == 0 && span.most == (me ? 50 * me : 9));
    double product = 2;
#pragma omp sections reduction(* : product)
    {
      product *= 3;
#pragma omp section
      product *= 5;
    }
    CHECK(product == 30);
    int count = me;
#pragma omp loop bind(parallel) reduction(+ : count)
    for (int i = 0; i < 10; i++) count++;
    CHECK(count == me + 10);
  }

  int x = 0, threads = 0;
#pragma omp parallel reduction(+ : x, threads)
  {
    threads++;
#pragma omp for reduction(+ : x)
    for (int i = 0; i < 10; i++) x++;
  }
  CHECK(x == 10 * threads);
}
