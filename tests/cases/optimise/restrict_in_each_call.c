// `restrict` holds within one call. Inlined copies, unrolled or not, may pass the arrays swapped.
#include "../check.h"

static inline void step(int *restrict to, const int *restrict from) { *to = *from + 1; }

static inline void add(int *restrict to, const int *restrict from, int n) {
  for (int i = 0; i < n; i++) to[i] += from[i];
}

__attribute__((noinline)) int back_and_forth(int *a, int *b, int *also_a, int *also_b) {
  step(a, b);
  step(also_b, also_a);
  step(a, b);
  return *a;
}

__attribute__((noinline)) void chain(int *to, int *from, int n) {
  for (int i = 0; i < n; i++) step(to + i, from + i);
}

__attribute__((noinline)) void short_chain(int *to, int *from) {
  for (int i = 0; i < 4; i++) step(to + i, from + i);
}

__attribute__((noinline)) void from_first(int *to, int *first, int n) {
  for (int i = 0; i < n; i++) {
    step(to + 1, first);
    step(to, first + 1);
  }
}

__attribute__((noinline)) void rows(int *to, int *from, int n) {
  for (int row = 0; row < n; row++) add(to + 4 * row, from + 4 * row, 4);
}

int main(void) {
  int a = 0, b = 0;
  CHECK(back_and_forth(&a, &b, &a, &b) == 3);

  int line[41] = {0}, few[5] = {0}, pair[2] = {0}, grid[44] = {1, 2, 3, 4};
  chain(line + 1, line, 40);
  CHECK(line[40] == 40);
  short_chain(few + 1, few);
  CHECK(few[4] == 4);
  from_first(pair, pair, 10);
  CHECK(pair[0] == 20);
  rows(grid + 4, grid, 10);
  CHECK(grid[40] == 1 && grid[43] == 4);
}
