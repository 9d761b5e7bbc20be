// Stores to neighbouring addresses become vectors only where no access could tell.
#include "../check.h"
#include <math.h>

#define KERNEL __attribute__((noinline)) static void
#define TWICE for (int round = 0; round < rounds; round += step)

static volatile int rounds = 2, step = 1;
static double d[8];
static float f[8];

static void reset(void) {
  for (int i = 0; i < 8; i++) d[i] = f[i] = i + 1;
}

static int holds(const double *at, double a, double b, double c, double e) {
  return at[0] == a && at[1] == b && at[2] == c && at[3] == e;
}

// The second load may read what the first store wrote.
KERNEL scale(double *to, const double *from) {
  TWICE to[0] = from[0] * 2, to[1] = from[1] * 2;
}

// Something else may be stored or read between the lanes.
KERNEL interrupted(double *to, double *other, double *seen) {
  TWICE {
    to[0] = to[2] + 1;
    *seen = *other;
    *other = 50;
    to[1] = to[3] + 1;
  }
}

// A load may not move up past a store that has itself moved down.
KERNEL shifted(double *at) {
  TWICE {
    at[2] = at[4] + 1;
    at[0] = at[1] * 3;
    at[3] = at[5] + 1;
    at[1] = at[2] * 3;
  }
}

// Lanes that subtract and add, with operands crossed.
KERNEL multiply(double *restrict z, const double *restrict a, const double *restrict b) {
  for (int i = 0; i < 2 * rounds; i += 2 * step) {
    z[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
    z[i + 1] = b[i + 1] * a[i] + a[i + 1] * b[i];
  }
}

KERNEL reverse(float *at) {
  float a = at[0], b = at[1], c = at[2], e = at[3];
  at[3] = a - 1, at[2] = b - 2, at[1] = c - 3, at[0] = e - 5;
}

int main(void) {
  reset(), scale(d + 1, d);
  CHECK(holds(d, 1, 2, 4, 4));
  reset(), scale(d, d + 1);
  CHECK(holds(d, 12, 6, 3, 4));

  reset(), interrupted(d, d, d + 4);
  CHECK(holds(d, 50, 5, 3, 4) && d[4] == 4);
  reset(), interrupted(d, d + 3, d + 4);
  CHECK(holds(d, 4, 51, 3, 50) && d[4] == 50);

  reset(), shifted(d);
  CHECK(holds(d, 54, 18, 6, 7));

  double z[4];
  reset(), multiply(z, d, d + 4);
  CHECK(holds(z, -7, 16, -11, 52));
  multiply(z, (double[]){-0.0, 0, 0, 0}, (double[]){1, 0, 1, 0});
  CHECK(signbit(z[0]) && !signbit(z[2]));

  reset(), reverse(f);
  CHECK(f[0] == -1 && f[1] == 0 && f[2] == 0 && f[3] == 0 && f[4] == 5);
}
