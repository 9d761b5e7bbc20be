// Device code takes along the functions, constants and static locals that it uses.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// NO VULKAN: it calls snprintf.
#include <omp.h>
#include "../check.h"

#include <math.h>
#include <string.h>

static const int table[] = {2, 3, 5};

static int next(void) {
  static int calls;
  return table[calls++];
}

static int twice(int x) { return 2 * x; }

#pragma omp begin declare target
static int (*const operation)(int) = twice;
int storage[2] = {7, 8}, *second = &storage[1];
#pragma omp end declare target

static int on_device(void) { return 1; }
#pragma omp declare variant(on_device) match(device = {kind(nohost)})
static int where(void) { return 0; }

int main(void) {
  int sum = next(), side = 0;
  char text[16];
  double root = 2;
  storage[1] = 0;
#pragma omp target map(sum, root, side)
  {
    sum += operation(next()) + *second;
    root = cbrt(root * 4);
    side = where();
    snprintf(text, sizeof text, "%s %.1f", __func__, root);
  }
  CHECK(sum == 2 + 4 + 8 && next() == 3 && side == 1 && !where() && !strcmp(text, "main 2.0"));
}
