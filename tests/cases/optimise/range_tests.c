// Two comparisons of one value become one, also at the ends of its type and for empty ranges.
#include <limits.h>

#include "../check.h"

static int hits;

#define RANGE(type, low, high)                                                     \
  for (int i = 0; i < (int)(sizeof samples / sizeof *samples); i++) {              \
    type x = samples[i];                                                           \
    volatile type from = low, to = high;                                           \
    int inside = x >= from && x <= to, before = hits;                              \
    CHECK(((x >= (type)(low)) & (x <= (type)(high))) == inside);                   \
    CHECK(((x < (type)(low)) | (x > (type)(high))) == !inside);                    \
    if (x > (type)(low) && x < (type)(high)) hits++;                               \
    CHECK(hits - before == (x > from && x < to));                                  \
  }

int main(void) {
  static volatile long samples[] = {LONG_MIN, INT_MIN, -129, -128, -6, -5, -4, -1, 0, 1, 4, 5, 6,
                                    47, 48, 57, 58, 127, 128, 255, 256, INT_MAX, UINT_MAX, LONG_MAX};
  RANGE(unsigned char, '0', '9') RANGE(unsigned char, 0, 255) RANGE(signed char, -128, 127)
  RANGE(signed char, -5, 5) RANGE(int, -5, 5) RANGE(int, 5, -5) RANGE(int, 5, 5) RANGE(int, 5, 6)
  RANGE(int, INT_MIN, INT_MAX) RANGE(int, INT_MAX, INT_MAX) RANGE(unsigned, 5, UINT_MAX)
  RANGE(long, LONG_MIN, 5) RANGE(long, -5, LONG_MAX) RANGE(unsigned long, 128, -5)
}
