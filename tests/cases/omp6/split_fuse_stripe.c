// `stripe`, `split` and `fuse` run the iterations in the order that the specification gives.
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
  volatile int three = 3;
  int n = three, i, j;
#pragma omp stripe sizes(n)
  for (i = 0; i < 8; i++) note('0' + i);
  CHECK(saw("03614725") && i == 8);

#pragma omp split counts(2, omp_fill, 1)
  for (i = 10; i > 0; i -= 2) note('a' + i);
  CHECK(saw("kigec") && i == 0);

#pragma omp fuse
  {
    for (j = 0; j < n; j++) note('a' + j);
    for (j = 9; j > 4; j--) {
      if (j == 7) continue;
      note('0' + j);
    }
  }
  CHECK(saw("a9b8c65") && j == 4);

#pragma omp fuse looprange(2, 2)
  {
    for (int k = 0; k < 2; k++) note('a' + k);
    for (int k = 0; k < 2; k++) note('c' + k);
#pragma omp reverse
    for (int k = 0; k < 2; k++) note('e' + k);
    for (int k = 0; k < 0; k++) note('!');
  }
  CHECK(saw("abcfde"));

  // A split is a sequence, so its parts can be fused.
#pragma omp fuse
  {
#pragma omp split counts(3, omp_fill)
    for (int k = 0; k < 6; k++) note('0' + k);
    for (int k = 0; k < 1; k++) note('x');
  }
  CHECK(saw("03x1425"));

#pragma omp interchange
  for (i = 0; i < 2; i++)
#pragma omp fuse
  {
    for (j = 0; j < 2; j++) note('a' + 2 * i + j);
    for (j = 0; j < 1; j++) note('0' + i);
  }
  CHECK(saw("a0c1bd"));

  int first[50] = {0}, second[70] = {0};
#pragma omp parallel for schedule(dynamic, 3)
#pragma omp fuse
  {
    for (int k = 0; k < 50; k++) first[k] += k;
    for (int k = 0; k < 70; k++) second[k] += k < 50 ? first[k] : k;
  }
  for (i = 0; i < 70; i++) CHECK(second[i] == i);
}
