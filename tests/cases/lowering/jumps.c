// Computed gotos, case ranges, and jumps into the middle of statements.
#include "parts/opaque.h"
#include <limits.h>

static int interpret(const char *code) {
  static const void *const table[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *table[*code++ - '0'];
add:
  value += 1;
  goto *table[*code++ - '0'];
twice:
  value *= 2;
  goto *table[*code++ - '0'];
stop:
  return value;
}

static int by_distance(int which) {
  static const int distances[] = {&&first - &&first, &&second - &&first};
  goto *(&&first + distances[which]);
first:
  return 10;
second:
  return 20;
}

static int duff(int count) {
  int done = 0, turns = (count + 3) / 4;
  switch (count % 4) {
    int skipped;
  case 0: do { done++;
  case 3: done++;
  case 2: skipped = 1, done += skipped;
  case 1: done++;
    } while (--turns > 0);
  }
  return done;
}

static int classify(long x) {
  switch (x) {
  case LONG_MIN ... -1000: return 1;
  case -2: case -1: case 0: case 2: case 3: return 2;
  case 'a' ... 'z': return 3;
  default: return 0;
  case 1L << 32: return 4;
  case LONG_MAX: return 5;
  }
}

static int high(unsigned x) {
  switch (x) {
  case 1: return 1;
  case 0x7fffffff: case 0x80000000: case 0x80000001: case 0x80000003: return 2;
  case UINT_MAX: return 3;
  }
  return 0;
}

static int into_dead_code(int x) {
  if (x) goto inside;
  while (0) {
    if (0) {
    inside:
      x += 5;
    }
    x *= 2;
  }
  for (int i = 0; i < 3; i++) x += ({ if (i == 1) continue; 100; });
  return x + ({ if (x > 200) return -x; 1; });
}

static int label_in_expression(int x) {
  return ({
    __label__ done;
    if (x) goto done;
    x = 7;
  done:
    x;
  });
}

int main(void) {
  CHECK(interpret(OPAQUE(&"1212210"[0])) == 13 && by_distance(OPAQUE(1)) == 20);
  for (int count = 1; count < 10; count++) CHECK(duff(count) == count);
  long inputs[] = {LONG_MIN, -999, -2, 1, 3, 'q', 1L << 32, (1L << 32) + 2, LONG_MAX};
  for (int i = 0; i < 9; i++) CHECK(classify(inputs[i]) == "102023405"[i] - '0');
  CHECK(high(OPAQUE(0x80000000)) == 2 && !high(OPAQUE(0x80000002)) && high(OPAQUE(~0u)) == 3);
  CHECK(into_dead_code(OPAQUE(0)) == 201 && into_dead_code(OPAQUE(1)) == -212);
  for (int i = 0; i < 8; i++) {
    int taken = 0;
    if (i & 1 ? i & 2 : (taken = 2, 0.5 * (i & 4))) taken++;
    CHECK(taken == "20213031"[i] - '0');
  }
  CHECK(label_in_expression(OPAQUE(0)) == 7 && label_in_expression(OPAQUE(2)) == 2);
}
