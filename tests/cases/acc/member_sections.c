// A member pointer is attached to a subarray that starts anywhere.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

struct mesh { int *a, *b; };

int main(void) {
  int a[8] = {0}, b[8] = {0};
  struct mesh mesh = {a, b}, *m = &mesh;
#pragma acc enter data copyin(m[0 : 1])
  for (int round = 0; round < 2; round++) {
#pragma acc parallel loop copy(m->a[0 : 8], m->b[3 : 4])
    for (int k = 3; k < 7; k++) m->a[k]++, m->b[k]++;
  }
#pragma acc exit data copyout(m[0 : 1])
  CHECK(a[3] == 2 && b[3] == 2 && b[6] == 2 && b[7] == 0 && mesh.b == b);
}
