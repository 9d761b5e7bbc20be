// Every kind of type can be shared, copied in, copied out and reduced.
#include "../check.h"
#include <complex.h>
typedef int v4 __attribute__((vector_size(16)));

struct big {
  char c;
  _Alignas(128) int x[40];
};

struct bf {
  int a : 3;
  unsigned b : 20;
  long c : 40;
};

static void reduce_on_one_thread_and_in_tasks(void) {
  long double total = 5;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < 10; i++) total += i;
  CHECK(total == 50);

  _Alignas(256) int wide = 0;
#pragma omp parallel
#pragma omp single
#pragma omp taskloop reduction(+ : wide)
  for (int i = 0; i < 10; i++) wide += (long)&wide % 256 == 0;
  CHECK(wide == 10);
}

int main(void) {
  reduce_on_one_thread_and_in_tasks();
  long double ld = 1.5L;
  double _Complex z = 1 + 2 * I;
  __int128 w = (__int128)3 << 70;
  v4 v = {1, 2, 3, 4};
  struct big b = {1, {5}};
  float f = 2;
  _Bool t = 1;
  _Atomic int ai = 3;
  const int ca[2] = {1, 2};
  volatile int vi = 4;
  long double _Complex lz = 3 + I;

  struct {
  } e;

  _Float128 q = 2;
  register int rg = 8;
#define ALL                                                                                   \
  CHECK(ld == 1.5L && z == 1 + 2 * I && w == (__int128)3 << 70 && v[3] == 4 && b.x[0] == 5 && \
        ((long)b.x & 127) == 0 && f == 2 && t && ai == 3 && ca[1] == 2 && vi == 4 &&          \
        lz == 3 + I && q == 2 && rg == 8 && sizeof e == 0)
#pragma omp parallel
  ALL;
#pragma omp parallel firstprivate(ld, z, w, v, b, f, t, ai, ca, vi, lz, e, q, rg)
  {
    ALL;
#pragma omp task
    {
      ALL;
      ld = 0;
      z = 0;
      w = 0;
      b.x[0] = 0;
      rg = 0;
    }
#pragma omp taskloop
    for (int i = 0; i < 3; i++) ALL;
    ALL;
    ALL;
#pragma omp single copyprivate(ld, z, w, v, b, f, vi, lz, q)
    ALL;
    ALL;
  }
#pragma omp parallel for lastprivate(ld, z, w, v, b, f, ai, vi, lz, q) firstprivate(b)
  for (int i = 0; i < 5; i++) {
    ld = i;
    z = i;
    w = i;
    v = (v4){i};
    b.x[1] = i;
    f = i;
    ai = i;
    vi = i;
    lz = i;
    q = i;
  }
  CHECK(ld == 4 && z == 4 && w == 4 && v[0] == 4 && b.x[0] == 5 && b.x[1] == 4 && f == 4 &&
        ai == 4 && vi == 4 && lz == 4 && q == 4);
  struct bf x = {0};
#pragma omp parallel for reduction(+ : w, vi, q) reduction(max : ld)
  for (int i = 0; i < 1000; i++) {
    w += i;
    vi += 1;
    q += 1;
    if (i > ld) ld = i;
#pragma omp atomic
    x.b += 2;
#pragma omp atomic
    x.c -= 1;
#pragma omp atomic
    z += I;
#pragma omp atomic
    lz += 1;
  }
  CHECK(x.b == 2000 && x.c == -1000 && x.a == 0 && w == 499504 && vi == 1004 && q == 1004 &&
        ld == 999 && z == 4 + 1000 * I && lz == 1004);
}
