// The macros that tell the place, and the pragmas that save a definition.
#include "parts/expands.h"

#define HERE __LINE__
#define BOTH(x) x, x
#define VALUE 1
#define RESTORE _Pragma("pop_macro(\"VALUE\")")

int main(void) {
  CHECK(HERE == 10 && __INCLUDE_LEVEL__ == 0);
  CHECK(strcmp(__FILE_NAME__, "builtin_macros.c") == 0);
  CHECK(sizeof __DATE__ == 12 && sizeof __TIME__ == 9);
  SPELLS("0, 0 1", BOTH(__COUNTER__) __COUNTER__);

#pragma push_macro("VALUE")
#undef VALUE
#define VALUE 2
  CHECK(VALUE == 2);
  RESTORE
  CHECK(VALUE == 1);

#line 500 "a\\b.y"
  CHECK(__LINE__ == 500 && strcmp(__FILE__, "a\\b.y") == 0);
# 7
  CHECK(__LINE__ == 7 && strstr(__BASE_FILE__, "builtin_macros.c"));
}
