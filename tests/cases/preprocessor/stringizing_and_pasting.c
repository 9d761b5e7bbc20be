// # and ## take their arguments as written, and an empty one leaves nothing to paste.
#include "parts/expands.h"

#define ONE 1
#define NOTHING
#define TEXT(x) #x
#define JOIN(a, b) a ## b
#define JOIN3(a, b, c) a ## b ## c
#define WIDE(x) L ## #x
#define HASHES # ## #
#define BRACKET(x) [x]

int main(void) {
  CHECK(strcmp(TEXT(ONE), "ONE") == 0);
  CHECK(strcmp(TEXT(), "") == 0);
  CHECK(strcmp(TEXT(  a  /* gap */ +b
                      c ), "a +b c") == 0);
  CHECK(strcmp(TEXT("\n" '"' \n), "\"\\n\" '\"' \n") == 0);
  CHECK(strcmp(TEXT(<: %> %:%:), "<: %> %:%:") == 0);
  CHECK(sizeof WIDE(ab) == 3 * sizeof L'a');
  SPELLS("a b", a NOTHING b NOTHING);
  SPELLS("[a] [b][]", BRACKET( a ) BRACKET(b)BRACKET());

  SPELLS("ONEONE 1", JOIN(ONE, ONE) JOIN(O, NE));
  SPELLS("a bc d", JOIN(a b, c d));
  SPELLS("a b ac", JOIN(a, ) JOIN(, b) JOIN(, ) JOIN3(a, , c));
  SPELLS("x ## y", x HASHES y);
  CHECK(JOIN3(1e, +, 2) == 100 && JOIN(., 5) == 0.5);
  int bits = 1;
  bits JOIN(<, <=) 3;
  CHECK(bits == 8);
}
