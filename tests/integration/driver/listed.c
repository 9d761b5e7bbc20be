// Has a jump table, constants, and data of each kind.
#include <stdio.h>

int tentative;
_Thread_local int mine = 8;
static double scale = 1.25;
static const char *const names[] = {"zero", "one", "many"};

__attribute__((noinline)) const char *name(int n) {
  switch (n) {
  case 0: return names[0];
  case 1: return names[1];
  case 2: tentative++;
  case 3: scale *= 2;
  case 4: tentative++;
  case 5: return names[2];
  default: return "?";
  }
}

__attribute__((weak)) int total(int n) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int i = 0; i < n; i++) sum += i;
  return sum;
}

int main(void) {
  const char *last = name(3);
  printf("%s %s %s %d %g \"%d\"\n", name(0), name(1), last, total(100), scale, mine);
}
