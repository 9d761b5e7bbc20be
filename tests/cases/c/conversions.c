// The types that operators give, and constant expressions.
#include "../check.h"
#include <stddef.h>

#define IS(expression, type) _Static_assert(_Generic(expression, type: 1, default: 0), #expression)

struct { unsigned narrow : 31, whole : 32; _Bool flag : 1; } bits;
enum positive { ONE = 1 } positive;
enum wide { BIG = 1L << 40, SMALL = -1 };
const int *to_const;
volatile int *to_volatile;
const short fixed;

IS(fixed, short);
IS(+fixed, int);
IS(bits.narrow + 0, int);
IS(bits.whole + 0, unsigned);
IS(1u + 1L, long);
IS(1ul + 1LL, unsigned long long);
IS((char)1 << 1L, int);
IS(1.0f * 1LL, float);
IS(ONE, int);
IS(positive + 0, unsigned);
IS(BIG + 0, long);
IS(to_const - to_const, ptrdiff_t);
IS(fixed ? to_const : to_volatile, const volatile int *);
IS(fixed ? to_const : (void *)0, const int *);
IS(fixed ? to_const : (void *)1, const void *);
IS((1, "text"), char *);

struct nest { char c; struct { int a[3]; } in[2]; };
_Static_assert(offsetof(struct nest, in[1].a[2]) == 24, "");
_Static_assert(-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4 && (-1 < 0u) == 0, "");
_Static_assert((unsigned char)300 == 44 && (_Bool)0.1 && (int)2.9 == 2, "");
_Static_assert(1 || 1 / 0, "");
_Static_assert(((unsigned __int128)1 << 100) / 3 >> 98 == 1, "");

int main(void) {
  CHECK(bits.narrow - 1 < 0 && bits.whole - 1 > 0);
  CHECK((bits.flag = 2) == 1);
  unsigned char byte = 200;
  CHECK((byte += 100) == 44 && (byte *= 1.5) == 66);
  int calls = 0;
  CHECK(sizeof calls++ == 4 && _Generic(calls++, int: 1) && calls == 0);
  CHECK((++calls ?: 9) == 1 && calls == 1);
  CHECK((calls == 0 ? 10 : calls == 1 ? 11 : 12) == 11);
  int n = 2;
  CHECK(sizeof(char[++n]) == 3 && sizeof(char(*)[++n]) == 8);
}
