// A program to look at in a debugger after the optimiser has been at it.
volatile double seen;
const int *volatile shown;

__attribute__((noinline)) void observe(int round, double value) {
  seen = round + value;
#ifdef __x86_64__
  // This also sends the unit through the assembler.
  asm volatile("xor %%edi, %%edi" : : : "rdi");
#endif
  seen = 0;  // observed
}

__attribute__((noinline)) int twice(int number) { return seen = 2 * number; }

__attribute__((noinline)) double add_up(int count, double step) {
  int doubled = twice(count), limit = 7, digits[3] = {3, 1, 4}, finished = count * count;
  shown = digits;
  seen = finished;
  double sum = 0;
  for (int i = 0; i < count; i++) {
    sum += i * step;
    observe(i, sum);
    if (seen < 0) {
      int inner = seen;
      observe(inner, 0);
    }
  }
  observe(doubled, limit);
  return sum;
}

// The next mention of `chosen` after the call is on another path, where it is 0.
__attribute__((noinline)) int choose(int which) {
  int chosen = 0, passed = twice(which) + 1;
  if (which) {
    chosen = twice(4);
    if (seen < 0) observe(0, 0);
    observe(50, passed);
  } else {
    observe(chosen, 0);
  }
  int argument = twice(30) + 1;
  observe(argument, 0);
  return chosen;
}

int main(int argc, char **argv) {
  add_up(argc + 4, 0.5);
  choose(argc);
  int results[8], scale = argc + 2;
#pragma omp parallel for num_threads(2) schedule(static)
  for (int k = 100; k < 108; k++) {
    observe(k, 0);
    results[k - 100] = k * scale;
    observe(-1, k);
  }
  return results[7] != 321;
}
