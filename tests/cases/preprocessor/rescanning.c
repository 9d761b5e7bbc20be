// A replacement is scanned again with what follows it, but never for its own macro.
#include "parts/expands.h"

#define SELF (SELF + 1)
#define PING PONG
#define PONG PING
#define SAME(x) x
#define TWICE(x) x x
#define ALIAS TWICE
#define OPEN (
#define NOTHING
#define LEFT(a) a * RIGHT
#define RIGHT(a) LEFT(a)
#define COUNT(n) n AGAIN NOTHING()(n)
#define AGAIN() COUNT
#define HALF_A_CALL SAME(HALF_A_CALL

int main(void) {
  EXPANDS_TO("(SELF + 1)", SELF);
  EXPANDS_TO("(SELF + 1)", SAME(SAME(SELF)));
  EXPANDS_TO("PING PONG", PING PONG);
  EXPANDS_TO("1 1", ALIAS(1));
  EXPANDS_TO("1 1", SAME(TWICE)(1));
  EXPANDS_TO("SAME(1)", SAME(SAME)(1));
  EXPANDS_TO("TWICE + 1", TWICE + 1);
  EXPANDS_TO("2 * 9 * RIGHT", LEFT(2)(9));
  EXPANDS_TO("7 7 7 AGAIN()(7)", SAME(SAME(COUNT(7))));

  int HALF_A_CALL) = 3;
#undef HALF_A_CALL
  CHECK(HALF_A_CALL == 3);

  // A call may span lines, and directives in it are obeyed.
  int chosen = SAME
  (
#ifdef OPEN
    1
#else
    2
#endif
  );
  CHECK(chosen == 1);
}
