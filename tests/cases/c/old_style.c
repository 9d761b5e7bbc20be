// C89 as it was written: implicit int, implicit declarations and identifier lists.
// FLAGS: -std=gnu89 -w
#include "../check.h"

static count = 2;
double with_prototype(float, char);

sum(a, b, c) register c; char *b; { return a + *b + c; }
double narrowed(x, c) float x; char c; { return sizeof x + x + c; }
double with_prototype(x, c) float x; char c; { return x * c; }
last(n, rows) short n; int rows[][n]; { return rows[1][n - 1]; }
extern inline only_inline() { return 1; }
only_inline() { return 1; }

main() {
  int restrict = 3, rows[2][2] = {1, 2, 3, 4};
  CHECK(sum(count, "\1", restrict) == 6);
  CHECK(narrowed(0.5f, 257) == 5.5 && with_prototype(1.5, 2) == 3);
  CHECK(later(4) == 5 && strlen("abc") == 3 && last(2, rows) == 4 && only_inline());
  return 0;
}

later(n) { return n + 1; }
