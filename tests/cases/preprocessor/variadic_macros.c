// Variable arguments in their standard and GNU forms.
#include "parts/expands.h"

#define NOTHING
#define ALL(...) [__VA_ARGS__]
#define NAMED(first, rest...) [rest]
#define GNU(first, ...) f(first, ## __VA_ARGS__)
#define ONLY(...) f(0, ## __VA_ARGS__)
#define OPT(first, ...) f(first __VA_OPT__(,) __VA_ARGS__)
#define OPT_PASTE(a, ...) a ## __VA_OPT__(x y) ## z
#define OPT_EMPTY_END(a, ...) __VA_OPT__(x a ## a) ## z
#define OPT_TEXT(a, ...) #__VA_OPT__(a (a))
#define THIRD(a, b, c, ...) c
#define COUNT(...) THIRD(__VA_ARGS__, 2, 1)

int main(void) {
  EXPANDS_TO("[] [a, (b, c), d]", ALL() ALL(a, (b, c), d));
  EXPANDS_TO("[] [2, 3]", NAMED(1) NAMED(1, 2, 3));
  EXPANDS_TO("f(1) f(1,) f(1, 2)", GNU(1) GNU(1, ) GNU(1, 2));
  EXPANDS_TO("f(0) f(0,) f(0, 1)", ONLY() ONLY(NOTHING) ONLY(1));
  EXPANDS_TO("f(1) f(1) f(1) f(1, 2)", OPT(1) OPT(1, ) OPT(1, NOTHING) OPT(1, 2));
  SPELLS("az ax yz", OPT_PASTE(a) OPT_PASTE(a, 1));
  SPELLS("x z", OPT_EMPTY_END(, 1));
  CHECK(strcmp(OPT_TEXT(b) OPT_TEXT(c, 1), "c (c)") == 0);
  CHECK(COUNT(a) == 1 && COUNT(a, b) == 2);
}
