// `apply` transforms the loops that a transformation generates.
#include <string.h>
#include "../check.h"

static char trace[200];
static int length;
static void note(int c) { trace[length++] = c; }
static int saw(const char *expected) {
  trace[length] = 0;
  length = 0;
  return strcmp(trace, expected) == 0;
}

int main(void) {
#pragma omp tile sizes(3) apply(intratile: reverse)
  for (int i = 0; i < 8; i++) note('0' + i);
  CHECK(saw("21054376"));

#pragma omp tile sizes(4) apply(intratile: unroll partial(2) apply(reverse)) apply(grid: reverse)
  for (int i = 0; i < 8; i++) note('0' + i);
  CHECK(saw("67452301"));

#pragma omp tile sizes(1, 2) apply(grid(2): reverse) apply(intratile(2): unroll)
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 4; j++) note('0' + 4 * i + j);
  CHECK(saw("23016745"));

  // The applied directive reaches a loop that `split` itself does not.
#pragma omp split counts(2, omp_fill) apply(split: nothing, interchange)
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 2; j++) note('0' + 2 * i + j);
  CHECK(saw("01234657"));

#pragma omp fuse apply(fused: reverse) looprange(2, 2)
  {
    for (int i = 0; i < 2; i++) note('a' + i);
    for (int i = 0; i < 2; i++) note('c' + i);
    for (int i = 0; i < 3; i++) note('0' + i);
  }
  CHECK(saw("ab2d1c0"));

  int hits[20][20] = {0};
#pragma omp parallel for collapse(2)
#pragma omp tile sizes(8, 3) apply(grid: interchange, reverse)
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < 20; j++) hits[i][j]++;
  for (int i = 0; i < 400; i++) CHECK(hits[i / 20][i % 20] == 1);
}
