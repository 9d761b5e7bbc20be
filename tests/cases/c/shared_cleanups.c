// Exits that share their clean-ups still run each once, in order, and keep their own values.
#include <complex.h>
#include "../check.h"

static int trace;
static void note(int *digit) { trace = 10 * trace + *digit; }
#define GUARD(digit) int guard##digit __attribute__((cleanup(note))) = digit

#define LADDER(Type, name, unit)      \
  static Type name(int way) {         \
    GUARD(1);                         \
    if (way == 0) return 1 * unit;    \
    for (int i = 0; i < 2; i++) {     \
      GUARD(2);                       \
      if (way == 1) return 2 * unit;  \
      if (way == 2) break;            \
      char array[300 + way];          \
      array[i] = 3;                   \
      GUARD(3);                       \
      if (way == 3) break;            \
      if (way == 4) continue;         \
      if (way == 5) goto out;         \
      return array[i] * unit;         \
    }                                 \
    return 4 * unit;                  \
  out:                                \
    return 5 * unit;                  \
  }
LADDER(int, as_int, 1)
LADDER(long double, as_long_double, 0.5L)
LADDER(long double complex, as_complex, (1 + 2.0L * I))

// More jumps to one label than go to it directly.
#define STEP last = __COUNTER__; if (last == stop) goto out;
#define STEPS STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP
static int count_to(int stop) {
  int last;
  STEPS STEPS STEPS STEPS STEPS STEPS STEPS STEPS STEPS STEPS
out:
  return last;
}

int main(void) {
  static const int results[] = {1, 2, 4, 4, 4, 5, 3}, traces[] = {1, 21, 21, 321, 32321, 321, 321};
  for (volatile int way = 0; way < 7; way++) {
    CHECK((trace = 0, as_int(way) == results[way] && trace == traces[way]));
    CHECK((trace = 0, as_long_double(way) == results[way] * 0.5L && trace == traces[way]));
    CHECK((trace = 0, as_complex(way) == results[way] * (1 + 2 * I) && trace == traces[way]));
  }
  for (volatile int stop = 0; stop < 100; stop++) CHECK(count_to(stop) == stop);
}
