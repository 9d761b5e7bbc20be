// Each iteration starts with the value that a sequential loop would give an induction variable.
#include "../check.h"

typedef struct { int x, y; } Point;
static void advance(Point *p, int by) { p->x += by, p->y -= 2 * by; }
#pragma omp declare induction(along : (Point, int)) inductor(advance(&omp_var, omp_step)) \
    collector(omp_step * omp_idx)

static long power = 3;
static long powers[30];
static void orphan(void) {
#pragma omp for induction(step(-2), * : power) schedule(dynamic)
  for (int i = 0; i < 30; i++) powers[i] = power, power *= -2;
}

int main(void) {
  double x = 1, half = 0.5, sum = 0;
  int data[40] = {0}, *p = data;
#pragma omp parallel for collapse(2) reduction(+ : sum) induction(step(half), * : x) \
    induction(strict, step(2), + : p)
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 5; j++) {
      sum += x, *p = 5 * i + j;
      x *= half, p += 2;
    }
  CHECK(x == 1.0 / (1 << 20) && sum == 2 - 2 * x && p == data + 40);
  for (int i = 0; i < 20; i++) CHECK(data[2 * i] == i);

#pragma omp parallel
  orphan();
  for (int i = 0; i < 30; i++) CHECK(powers[i] == (i % 2 ? -3L : 3L) * (1L << i));
  CHECK(power == 3L << 30);

  Point at = {1, 1}, seen[10];
#pragma omp parallel masked taskloop induction(step(3), along : at) grainsize(2)
  for (int i = 0; i < 10; i++) seen[i] = at, advance(&at, 3);
  for (int i = 0; i < 10; i++) CHECK(seen[i].x == 1 + 3 * i && seen[i].y == 1 - 6 * i);
  CHECK(at.x == 31);

  float f = 2;
#pragma omp teams distribute parallel for simd induction(step(0.25f), + : f) num_teams(2)
  for (int i = 0; i < 40; i++) data[i] = 4 * f, f += 0.25f;
  for (int i = 0; i < 40; i++) CHECK(data[i] == 8 + i);
  CHECK(f == 12);
}
