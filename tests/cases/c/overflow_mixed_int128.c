// The overflow builtins are exact even where no type holds both the operands and the result.
#include "../check.h"

typedef __int128 Signed;
typedef unsigned __int128 Unsigned;

#define IS(operation, a, b, Type, wrapped, overflows)                        \
  do {                                                                       \
    Type result;                                                             \
    CHECK(__builtin_##operation##_overflow(a, b, &result) == overflows);     \
    CHECK(result == (Type)(wrapped));                                        \
    CHECK(__builtin_##operation##_overflow_p(a, b, (Type)0) == overflows);   \
  } while (0)

int main(void) {
  volatile int minus_three = -3, zero = 0;
  volatile Unsigned most = -1, half = (Unsigned)1 << 127, five = 5;
  IS(add, five, minus_three, Unsigned, 2, 0);
  IS(add, most, minus_three, Unsigned, -4, 0);
  IS(add, most, minus_three, Signed, -4, 1);
  IS(add, most, most, Signed, -2, 1);
  IS(add, minus_three, zero, Unsigned, -3, 1);
  IS(sub, five, minus_three, char, 8, 0);
  IS(sub, zero, half, Signed, half, 0);
  IS(sub, minus_three, most, Signed, -2, 1);
  IS(sub, most, minus_three, Unsigned, 2, 1);
  IS(mul, minus_three, 2, Unsigned, -6, 1);
  IS(mul, minus_three, zero, Unsigned, 0, 0);
  IS(mul, minus_three, minus_three, Unsigned, 9, 0);
  IS(mul, minus_three, five, short, -15, 0);
  IS(mul, half, -1, Signed, half, 0);
  IS(mul, half, -2, Signed, 0, 1);
  IS(mul, most, minus_three, Signed, 3, 1);
}
