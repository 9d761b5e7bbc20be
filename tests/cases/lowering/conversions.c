// Conversions between integers and floats at the edges of their ranges.
// ALSO: -fwrapv
#include "parts/opaque.h"
#include <limits.h>

#define SAME(to, x) CHECK((to)OPAQUE(x) == (to)(x))
#define FROM_INTEGER(x) SAME(float, x), SAME(double, x), SAME(long double, x), SAME(_Bool, x), \
                        SAME(signed char, x), SAME(unsigned short, x), SAME(long, x)

static NOINLINE signed char narrow(int x) { return x; }
static NOINLINE int old_style(c, f) char c; float f; { return c + f; }

int main(void) {
  FROM_INTEGER((signed char)-128), FROM_INTEGER((unsigned char)255), FROM_INTEGER((short)-1);
  FROM_INTEGER(INT_MIN), FROM_INTEGER(UINT_MAX), FROM_INTEGER(256), FROM_INTEGER(LONG_MIN);
  FROM_INTEGER(ULONG_MAX), FROM_INTEGER(0x8000008000000001UL), FROM_INTEGER(1L << 32);
  SAME(signed char, -128.9), SAME(unsigned char, 255.9f), SAME(short, -32768.5f);
  SAME(unsigned short, 65535.5), SAME(int, -2147483648.9), SAME(unsigned, 4294967295.9);
  SAME(unsigned, -0.9), SAME(long, -0x1p63), SAME(unsigned long, 0x1.fffffffffffffp63);
  SAME(unsigned long, 0x1p63f), SAME(_Bool, 0.1), SAME(_Bool, -0.0), SAME(float, 1e-46);
  CHECK((_Bool)OPAQUE(__builtin_nan("")) && !!OPAQUE(__builtin_nanf("")));

  // Out of range the value is anyone's guess, but the program goes on.
  volatile int sink = OPAQUE(1e300);
  sink = (unsigned long)OPAQUE(-1e30f), sink = (char)OPAQUE(__builtin_nan(""));

  unsigned char byte = OPAQUE(250);
  _Bool truth = OPAQUE(1);
  short small = OPAQUE(32767);
  CHECK((byte += 10) == 4 && (byte -= 4.5) == 0 && --byte == 255 && (byte >>= 9) == 0);
  CHECK(++truth == 1 && --truth == 0 && --truth == 1 && ++small == -32768 && (small /= -1) < 0);
  CHECK(narrow(OPAQUE(0x180)) == -128 && old_style(OPAQUE(257), 1.5) == 2);
  CHECK(OPAQUE(-7) / 2 == -3 && OPAQUE(-7) % 2 == -1 && OPAQUE(-7) >> 1 == -4 && OPAQUE(-1) > 0u);
}
