// Every operation on __int128.
#include "parts/opaque.h"

typedef __int128 wide;
typedef unsigned __int128 uwide;
#define WIDE(high, low) ((wide)((uwide)(high) << 64 | (unsigned long)(low)))

static NOINLINE wide late(int a, int b, int c, int d, int e, wide x, int f, wide y) {
  return a + b + c + d + e + x * f + y;
}

static int name(wide x) {
  switch (x) {
  case -1: return 1;
  case 0 ... 3: return 2;
  case 5: case 6: case 8: case 9: return 3;
  case WIDE(1, 5): return 4;
  default: return 0;
  }
}

int main(void) {
  wide a = OPAQUE(WIDE(5, -1)), b = OPAQUE((wide)-3);
  uwide top = OPAQUE((uwide)1 << 127);
  CHECK(a + 1 == WIDE(6, 0) && b - a == WIDE(-7, -2) && a * b == WIDE(-18, 3) && -b == 3);
  CHECK(a / b == WIDE(-2, 1) && a % b == 2 && top / 2 == top >> 1 && top % 7 == 2);
  CHECK((a & b) == WIDE(5, -3) && (a | b) == -1 && (a ^ a) == 0 && ~b == 2);
  CHECK(b < a && b <= b && a > b && !(b >= a) && (uwide)b > (uwide)a && top && !!top == 1);
  for (int count = 0; count < 128; count++) {
    CHECK(top >> count << count == top && (wide)top >> count == -((wide)(top >> count) - 1) - 1);
    CHECK((uwide)1 << (wide)count == top >> (127 - count));
  }
  CHECK(a << 1 == a + a && a << 64 == WIDE(-1, 0) && a << 100 == WIDE(-(1L << 36), 0));
  CHECK(a >> 63 == 11 && a >> 64 == 5 && b >> 1 == -2 && b >> 127 == -1 && (uwide)b >> 126 == 3);
  CHECK(1 << -b == 8 && (int)a == -1 && (wide)OPAQUE(~0u) == 0xffffffff && (_Bool)top);
  CHECK((double)top == 0x1p127 && (float)b == -3 && (wide)OPAQUE(-0x1p70) == WIDE(-64, 0));
  CHECK((uwide)OPAQUE(0x1p127f) == top && (top ? a : b) == a);
  CHECK((uwide)OPAQUE(~0UL) * ~0UL >> 64 == ~0UL - 1);
  CHECK(late(1, 2, 3, 4, 5, a, 2, b) == WIDE(12, 10));
  CHECK(name(b + 2) == 1 && name(-b) == 2 && name(b * b) == 3 && name(OPAQUE(WIDE(1, 5))) == 4);
  CHECK(name(OPAQUE(WIDE(1, 6))) == 0 && name(b) == 0);
  wide total = 0;
  for (wide i = a; i < a + 4; i++) total += i - a;
  CHECK(total == 6);
}
