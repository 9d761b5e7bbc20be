// long double and _Float128 compute at their true precision.
#include "parts/opaque.h"
#include <float.h>
#include <math.h>
#include <string.h>

struct boxed { long double value; };
static long double table[] = {1.0L / 3, -LDBL_MAX, 0x1p-16000L};

static NOINLINE long double half(long double x) { return x / 2; }
static NOINLINE struct boxed box(int pad, long double x) { return (struct boxed){x + pad}; }
static long double inlined(long double x) { return x * 3; }

int main(void) {
  long double one = OPAQUE(1.0L), tiny = OPAQUE(LDBL_EPSILON), nan = OPAQUE((long double)NAN);
  CHECK(one + tiny > one && one + tiny / 4 == one && (double)(one + tiny) == 1);
  CHECK(one - 3 == -2 && 3 / (one + one) == 1.5 && one / 3 == table[0] && -table[1] == LDBL_MAX);
  CHECK(table[2] > 0 && (double)table[2] == 0 && (_Bool)table[2] && !(one - one));
  CHECK(!(nan == nan) && nan != nan && !(nan < one) && !(nan <= one) && !(nan > one));
  CHECK(!(nan >= one) && one >= one && one <= one && isnan(nan) && !isnan(one));
  CHECK(signbit(-(one - one)) && !signbit(one - one) && isinf(one / 0) && fabsl(-one) == 1);
  CHECK(copysignl(2, -one) == -2 && sqrtl(4 * one) == 2 && fpclassify(tiny) == FP_NORMAL);

  CHECK((unsigned long)(long double)OPAQUE(~0UL) == ~0UL);
  CHECK((long)(long double)OPAQUE(-0x7fffffffffffffffL) == -0x7fffffffffffffffL);
  CHECK((int)(one * -2.9L) == -2 && (unsigned)(one * 4e9L) == 4000000000u);
  CHECK((unsigned char)(one * 200.7L) == 200 && (long double)OPAQUE(~0u) == 4294967295.0L);
  CHECK((__int128)(one * -0x1p100L) == -((__int128)1 << 100));
  CHECK((long double)OPAQUE((unsigned __int128)1 << 127) == 0x1p127L);
  CHECK((float)(one / 3) == 1.0f / 3 && (long double)OPAQUE(0.1f) == 0.1f);

  // Results that are dropped must still leave the x87's stack, which holds only eight.
  for (int i = 0; i < 20; i++) half(i), box(i, i), (void)inlined(one), strtold("1", 0);
  CHECK(half(half(one)) + box(2, one).value + inlined(one) == 6.25);
  long double counter = 0;
  CHECK(counter++ == 0 && ++counter == 2 && (counter *= 1.5) == 3);

  char text[64];
  sprintf(text, "%.18Lf", one + 1e-18L);
  CHECK(!strcmp(text, "1.000000000000000001"));

  _Float128 quad = OPAQUE((_Float128)1);
  CHECK(quad + 0x1p-110 > quad && (long double)(quad / 4) == 0.25 && (_Float128)tiny == tiny);
  CHECK((long)(quad * -7.5) == -7 && (double)-quad == -1 && quad * ~0UL == ~0UL);
}
