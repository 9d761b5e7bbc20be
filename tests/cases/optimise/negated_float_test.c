// A branch on a negated float comparison has its edges swapped, and each keeps its own values.
#include <math.h>

#include "../check.h"

__attribute__((noinline)) static int twice(int x) { return 2 * x; }

__attribute__((noinline)) static int choose(double a, double b, int x) {
  int not_less = !(a < b), result = 1;
  if (not_less) result = twice(x);
  return result;
}

int main(void) { CHECK(choose(1, 2, 5) == 1 && choose(2, 1, 5) == 10 && choose(NAN, 1, 4) == 8); }
