// Variadic functions are defined and called, directly, through pointers and without a prototype.
#include "parts/opaque.h"
#include <stdarg.h>
#include <string.h>

struct mixed { long whole; double real; };
struct large { long a[9]; };
struct floats { float x, y, z; };

static double sum(const char *kinds, ...) {
  va_list list;
  double total = 0;
  va_start(list, kinds);
  for (; *kinds; kinds++) {
    switch (*kinds) {
    case 'i': total += va_arg(list, int); break;
    case 'd': total += va_arg(list, double); break;
    case 'L': total += va_arg(list, long double); break;
    case 'w': total += va_arg(list, __int128) >> 64; break;
    case 'b': total += va_arg(list, struct large).a[8]; break;
    case 'f': total += va_arg(list, struct floats).z; break;
    case 'c': total += __imag__ va_arg(list, double _Complex); break;
    case 'm': {
      struct mixed m = va_arg(list, struct mixed);
      total += m.whole + m.real;
    }
    }
  }
  va_end(list);
  return total;
}

static int next(va_list *list) { return va_arg(*list, int); }

static int twice_over(char *text, const char *format, ...) {
  va_list list, copy;
  va_start(list, format);
  va_copy(copy, list);
  vsprintf(text, format, list);
  va_end(list);
  int first = next(&copy), second = next(&copy);
  va_end(copy);
  va_start(list, format);
  int again = va_arg(list, int);
  va_end(list);
  return 100 * first + 10 * second + again;
}

static double after_many(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                         double x, ...) {
  va_list list;
  va_start(list, x);
  long j = va_arg(list, long);
  double y = va_arg(list, double);
  va_end(list);
  return a + b + c + d + e + f + g + h + i + j + x + y;
}

int main(void) {
  struct mixed m = {2, 0.5};
  struct large b = {{[8] = 7}};
  struct floats f = {1, 2, 3};
  CHECK(sum("") == 0);
  CHECK(sum("iiiiiiiiii", 1, 2, 3, 4, 5, 6, 7, 8, (char)9, (short)10) == 55);
  CHECK(sum("dddddddddd", 1., 2., 3., 4., 5., 6., 7., 8., 9.f, 10.) == 55);
  CHECK(sum("iLiwiwLiw", 1, 2.L, 3, (__int128)4 << 64, 5, (__int128)6 << 64, 7.L, 8,
            (__int128)9 << 64) == 45);
  CHECK(sum("mmmmmmmbffff", m, m, m, m, m, m, m, b, f, f, f, f) == 36.5);
  CHECK(sum("dddddddcd", 1., 1., 1., 1., 1., 1., 1., __builtin_complex(1., 2.), 3.) == 12);
  CHECK(after_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5, 10L, 0.25) == 55.75);

  char text[100];
  CHECK(twice_over(text, "%d %d %.1f %.1Lf %s", 1, 2, 3.5, 4.5L, "end") == 121);
  CHECK(!strcmp(text, "1 2 3.5 4.5 end"));
  OPAQUE(&sprintf)(text, "%.2f %d%d%d%d%d%d%d%d", 0.25, 1, 2, 3, 4, 5, 6, 7, 8);
  CHECK(!strcmp(text, "0.25 12345678"));
  int (*unprototyped)() = (int (*)())sprintf;
  OPAQUE(unprototyped)(text, "%.1f", 1.5f);
  CHECK(!strcmp(text, "1.5"));
}
