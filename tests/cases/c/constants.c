// Static initialisers that gcc accepts beyond the standard's constant expressions.
#include "../check.h"
#include <math.h>

static const double pi = 4 * atan(1.0), root = sqrt(2), cube = pow(2, 3);
static const float narrow = sqrtf(2);
static const int count = 3, twice = 2 * count;
static const char letter = "abc"[1];
static int a, b, differ = &a != &b, same = &a == &a;
static int copied[] = (int[]){1, 2, 3};
static int (*magnitude)(int) = __builtin_abs;

int main(int argc, char **argv) {
  volatile double two = 2;
  CHECK(pi == M_PI && root == sqrt(two) && cube == 8 && narrow == sqrtf(two));
  CHECK(twice == 6 && letter == 'b' && differ && same);
  CHECK(sizeof copied == 12 && copied[2] == 3 && magnitude(-1) == 1);
  static short local[] = (short[]){4, 5};
  CHECK(sizeof local == 4 && local[1] == 5);
  static int (*rows)[argc + 1] = (int (*)[argc + 1]) copied;
  CHECK(rows[1][0] == 3);
}
