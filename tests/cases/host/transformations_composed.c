// Transformations of transformed loops visit the iterations in the order that they define.
#include "../check.h"
#include <string.h>

static int got[400], wanted[400], gots, wanteds;

static void compare(void) {
  CHECK(gots == wanteds && memcmp(got, wanted, gots * sizeof *got) == 0);
  gots = wanteds = 0;
}

int main(void) {
  volatile int seven = 7;
  int n = seven;

#pragma omp interchange
#pragma omp tile sizes(2, 3)
  for (int i = 0; i < n; i++)
    for (int j = 10; j > 0; j -= 2) got[gots++] = i * 100 + j;
  for (int jj = 10; jj > 0; jj -= 6)
    for (int ii = 0; ii < n; ii += 2)
      for (int i = ii; i < n && i < ii + 2; i++)
        for (int j = jj; j > 0 && j > jj - 6; j -= 2) wanted[wanteds++] = i * 100 + j;
  compare();

#pragma omp reverse
#pragma omp unroll partial(3)
  for (int i = 0; i < n; i++) got[gots++] = i;
  for (int ii = 6; ii >= 0; ii -= 3)
    for (int i = ii; i < n && i < ii + 3; i++) wanted[wanteds++] = i;
  compare();

#pragma omp tile sizes(2)
#pragma omp tile sizes(3)
#pragma omp reverse
  for (unsigned char i = 250; i < 255; i++) {
    if (i == 252) continue;
    got[gots++] = i;
  }
  for (int i = 254; i >= 250; i--)
    if (i != 252) wanted[wanteds++] = i;
  compare();

  long sum = 0;
#pragma omp parallel for collapse(2) reduction(+ : sum) schedule(dynamic)
#pragma omp tile sizes(4, 5)
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= 10; j++) sum += i * 11 + j;
  CHECK(sum == 76 * 77 / 2);
}
