// A value is read again after any store that C allows to reach it.
#include <stdint.h>
#include <string.h>

#include "../check.h"

#define APART __attribute__((noinline))

APART static int through_bytes(int *count, unsigned char *bytes) {
  int rounds = 0;
  for (int i = 0; i < *count; i++) bytes[i] = 0, rounds++;
  return rounds;
}

APART static int through_unsigned(int *a, unsigned *b) {
  *a = 1, *b = 2;
  return *a;
}

APART static uint32_t through_memcpy(float *f, uint32_t *u) {
  float one = 1;
  *u = 5;
  memcpy(f, &one, sizeof one);
  return *u;
}

APART static int through_an_integer(uintptr_t offset) {
  int local[2] = {1, 2};
  *(int *)(offset + (uintptr_t)local) = 7;
  return local[1];
}

APART static int through_a_choice(int which) {
  int a = 1, b = 2, *p = which ? &a : &b;
  for (int i = 0; i < 20; i++) *p += a;
  return a + b;
}

static int hidden, *leak;
APART static void let_out(void) { leak = &hidden; }
APART static int through_a_leak(void) {
  int sum = 0;
  for (int i = 0; i < 20; i++) sum += hidden, ++*leak;
  return sum;
}

APART static void accumulate(double *sum, const double *values, int n) {
  for (int i = 0; i < n; i++) *sum += values[i];
}

APART static void scale(double *a, const double *factor, int n) {
  for (int i = 0; i < n; i++) a[i] *= *factor;
}

int main(void) {
  int count = 3;
  CHECK(through_bytes(&count, (unsigned char *)&count) == 1);
  CHECK(through_unsigned(&count, (unsigned *)&count) == 2);
  void *word = malloc(4);
  CHECK(through_memcpy(word, word) == 0x3f800000);
  CHECK(through_an_integer(sizeof(int)) == 7);
  CHECK(through_a_choice(1) == (1 << 20) + 2 && through_a_choice(0) == 23);
  let_out();
  CHECK(through_a_leak() == 190);

  double a[32];
  for (int i = 0; i < 32; i++) a[i] = 2;
  accumulate(&a[10], a, 32);
  CHECK(a[10] == 22 * 2 + 21 * 2);
  scale(a, &a[5], 32);
  CHECK(a[4] == 4 && a[5] == 4 && a[6] == 8 && a[31] == 8);
}
