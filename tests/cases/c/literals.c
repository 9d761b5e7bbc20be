// The types and values of constants and strings.
// FLAGS: -w
#include "../check.h"
#include <string.h>
#include <uchar.h>
#include <wchar.h>

#define IS(expression, type) _Static_assert(_Generic(expression, type: 1, default: 0), #expression)

IS(2147483647, int);
IS(2147483648, long);
IS(0x80000000, unsigned);
IS(0x100000000, long);
IS(0x8000000000000000, unsigned long);
IS(01777777777777777777777ll, unsigned long long);
IS(1lu, unsigned long);
IS(0b101, int);
IS('a', int);
IS(L'a', wchar_t);
IS(u'a', char16_t);
IS(U"a", char32_t *);
IS(u8"a", char *);
IS(1.f, float);
IS(1e1L, long double);
IS(09.5, double);
IS(2.0if, _Complex float);

int main(void) {
  CHECK(0b101 == 5 && 017 == 15 && 0XfF == 255);
  CHECK(0x1.8p1 == 3 && 0x.8P0f == 0.5 && 1.e2 == 100 && .5E+1 == 5);
  CHECK(0.1L != 0.1 && (double)0.1L == 0.1 && 0.1f != 0.1);
  CHECK('\377' == (char)-1 && '\x41' == 'A' && '\e' == 27 && 'ab' == 0x6162);
  CHECK(U'\U0001F600' == 0x1F600 && L'é' == 0xE9 && u'\xffff' == 65535);
  CHECK(!memcmp("\1234\x4" "1\0z", (char[]){0123, '4', 4, '1', 0, 'z', 0}, 7));
  CHECK(sizeof "é" == 3 && !strcmp("\u00e9", "\xc3\xa9"));
  char16_t pair[] = u"😀";
  CHECK(sizeof pair == 6 && pair[0] == 0xD83D && pair[1] == 0xDE00);
  CHECK(!wcscmp("é" L"b" "c", (wchar_t[]){0xE9, 'b', 'c', 0}));
  CHECK(sizeof __func__ == 5 && !strcmp(__func__, "main"));
}
