// List items may follow several pointers, and the host's pointers stay as they are.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

struct inner { int length; double *cells; };
struct outer { long unused[3]; struct inner *inner, direct; };

int main(void) {
  double first[4] = {0}, second[4] = {0};
  struct inner inner = {4, first};
  struct outer outer = {.inner = &inner, .direct = {4, second}}, *p = &outer;
#pragma omp target map(p->inner->cells[1 : 3], p->direct.cells[0 : 2])
  p->inner->cells[3] = 1, p->direct.cells[1] = 2;
  CHECK(first[3] == 1 && second[1] == 2);

#pragma omp target enter data map(to : p[0 : 1])
#pragma omp target enter data map(to : p->inner[0 : 1])
#pragma omp target enter data map(to : p->inner->cells[0 : 4])
#pragma omp target
  p->inner->cells[0] = p->inner->length;
#pragma omp target exit data map(from : p->inner->cells[0 : 4])
#pragma omp target exit data map(from : p->inner[0 : 1], *p)
  CHECK(first[0] == 4 && outer.inner == &inner && inner.cells == first);
  CHECK(!omp_target_is_present(&outer, 0) && !omp_target_is_present(&inner, 0));
}
