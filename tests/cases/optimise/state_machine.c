// A scanner whose cases lead straight to each other agrees with one that is not optimised.
#include "../check.h"

enum State { START = 3, SIGN, WHOLE, POINT, FRACTION, WORD, WRONG };

#define SCANNER(name)                                                         \
  unsigned name(const char *text, enum State state, int *counts) {            \
    unsigned hash = 1;                                                        \
    for (; *text && state != WRONG; text++, hash *= 3) {                      \
      char c = *text;                                                         \
      hash += c;                                                              \
      if (c == ' ') {                                                         \
        state = START, counts[0]++;                                           \
        continue;                                                             \
      }                                                                       \
      int is_digit = c >= '0' && c <= '9';                                    \
      switch (state) {                                                        \
      case START:                                                             \
        if (is_digit) state = WHOLE, counts[1]++;                             \
        else if (c == '-') state = SIGN, counts[2]++;                         \
        else state = WORD, hash ^= 5;                                         \
        break;                                                                \
      case SIGN: state = is_digit ? WHOLE : WORD; break;                      \
      case WHOLE: if (c == '.') state = POINT, counts[3] += c; break;         \
      case POINT: counts[4]++; state = FRACTION; /* falls through */          \
      case FRACTION: if (c == '.') state = WRONG, counts[5]++; break;         \
      case WORD: if (c == '-') return hash; counts[6] += hash & 7; break;     \
      default: counts[7]++;                                                   \
      }                                                                       \
    }                                                                         \
    return hash * 16 + state;                                                 \
  }

#define SWAPPER(name)                                                         \
  unsigned name(const char *text) {                                           \
    unsigned a = 1, b = 2;                                                    \
    for (int state = 0; *text; text++) {                                      \
      unsigned old = a;                                                       \
      switch (state) {                                                        \
      case 0: a = b, b = old, state = 2; break;                               \
      case 1: a += *text, state = 3; break;                                   \
      case 2: if (*text & 1) b += text[1], state = 1; break;                  \
      case 3: b = b * 5 + old, state = 4; break;                              \
      case 4: state = *text & 3; break;                                       \
      }                                                                       \
    }                                                                         \
    return a * 31 + b;                                                        \
  }

__attribute__((noinline)) SCANNER(scan)
__attribute__((optimize("O0"))) SCANNER(plain_scan)
__attribute__((noinline)) SWAPPER(swap)
__attribute__((optimize("O0"))) SWAPPER(plain_swap)

int main(void) {
  unsigned seed = 1;
  int counts[8] = {0}, expected[8] = {0};
  for (int round = 0; round < 3000; round++) {
    char text[24] = {0};
    for (int i = 0; i < round % 24; i++) text[i] = "0127.- x"[(seed = seed * 1103515245 + 12345) >> 20 & 7];
    CHECK(scan(text, round % 11, counts) == plain_scan(text, round % 11, expected));
    CHECK(swap(text) == plain_swap(text));
  }
  for (int i = 0; i < 8; i++) CHECK(counts[i] == expected[i] && counts[i] > 0);
}
