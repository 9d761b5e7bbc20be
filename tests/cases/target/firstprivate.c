// Every kind of first-private variable reaches a region, and no write comes back.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
// NO VULKAN: it computes with 128-bit types.
#include <omp.h>
#include "../check.h"

struct pair { char tag; double weight; };

static void with_length(int n) {
  int grid[n][n + 1], scratch[n], total = 0;
  grid[n - 1][n] = 7, scratch[0] = 1;
#pragma omp target firstprivate(grid) private(scratch) map(tofrom : total)
  {
    scratch[0] = sizeof scratch;
    total = grid[n - 1][n]++ + scratch[0];
  }
  CHECK(total == 7 + n * (int)sizeof(int) && grid[n - 1][n] == 7 && scratch[0] == 1);
}

int main(void) {
  signed char small = -3;
  _Bool flag = 1;
  float single = 1.5f;
  double wide = -2.25;
  long double widest = 1 + 0x1p-60L;
  double _Complex z = 3;
  __int128 huge = (__int128)5 << 64;
  volatile short shaky = -9;
  const int fixed = 4;
  struct pair pair = {'x', 0.5};
  int ok = 0;
#pragma omp target firstprivate(pair) map(from : ok)
  {
    ok = small == -3 && flag && single == 1.5f && wide == -2.25 && widest - 1 == 0x1p-60L &&
         z == 3 && huge >> 64 == 5 && shaky == -9 && fixed == 4 && pair.weight == 0.5;
    small = flag = single = wide = widest = z = huge = shaky = pair.tag = 0;
  }
  CHECK(ok && small == -3 && single == 1.5f && widest > 1 && z == 3 && huge && pair.tag == 'x');
  with_length(3);
}
