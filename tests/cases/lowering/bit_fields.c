// Bit-fields wrap, promote, and leave their neighbours alone.
#include "parts/opaque.h"
#include <string.h>

struct fields {
  int negative : 3;
  unsigned small : 5;
  _Bool truth : 1;
  char neighbour;
  long wide : 40;
  unsigned : 0;
  unsigned whole : 32;
  enum { RED, GREEN, BLUE, GREY } colour : 2;
};

struct __attribute__((packed)) straddling {
  unsigned lead : 3;
  long across : 64;
  __int128 huge : 127;
  unsigned tail : 9;
};

static struct fields preset = {-2, 17, 1, 'x', -5, .colour = GREY};

int main(void) {
  struct fields f;
  memset(&f, 0xff, sizeof f);
  CHECK((f.negative = OPAQUE(5)) == -3 && (f.small = OPAQUE(33)) == 1 && f.small - 2 < 0);
  CHECK((f.truth = OPAQUE(2)) == 1 && (f.wide = OPAQUE(1L << 39)) == -(1L << 39));
  CHECK(f.small-- == 1 && --f.small == 31 && (f.small /= -1) == 1 && (f.negative -= 2) == 3);
  CHECK(f.neighbour == (char)0xff && f.whole > 0 && f.whole + 1 == 0 && f.colour == GREY);
  f = preset;
  CHECK(f.negative == -2 && f.small == 17 && f.neighbour == 'x' && f.wide == -5 && !f.whole);
  struct fields given = {.small = OPAQUE(3), .wide = OPAQUE(-1)};
  CHECK(given.small == 3 && given.wide == -1 && !given.negative && !given.truth);

  struct straddling s = {7, 0, 0, 511};
  s.across = OPAQUE(-0x123456789abcdef1), s.huge = OPAQUE(-((__int128)3 << 100) - 1);
  CHECK(s.lead == 7 && s.across == -0x123456789abcdef1 && s.tail == 511);
  CHECK(s.huge == -((__int128)3 << 100) - 1 && sizeof s == 26);
}
