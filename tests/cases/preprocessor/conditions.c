// #if computes in the widest integer types, and skipped groups may hold anything.
#include "../check.h"

#define ZERO 0
#define ALIGNED aligned
#define HAS_ZERO defined(ZERO)

#if -1 < 0u || (1 ? -1 : 0u) < 0 || -1 >> 1 != -1 || -7 / 2 != -3 || -7 % 2 != -1
#error signedness
#elif 1 << 40 != 0x10000000000 || 0xffffffffffffffff < 0 || 0b101 != 5 || 010 != 8
#error constants
#elif 1 + 2 * 3 != 7 || (1 | 2 ^ 3 & 4) != 3 || (0 ? 1 : 0 ? 2 : 3) != 3
#error precedence
#elif (0 && 1 / 0) || !(1 || 1 % 0) || (1 ? 0 : 1 / 0)
#error short circuits
#elif 'a' != 97 || '\n' != 10 || '\x41' != '\101' || L'é' != 0xe9
#error characters
#elif unknown || !defined ZERO || !HAS_ZERO || defined(unknown)
#error names
#endif

#if '\377' < 0
enum { char_is_signed = 1 };
#else
enum { char_is_signed = 0 };
#endif

#if ZERO
  It's not C, "nor does this end
#unknown
#if 1 / 0
#else
#endif
/*
#else
*/
#elifndef ZERO
#error elifndef
#elifdef ZERO
enum { reached = 1 };
#elif (
#else
#error else
#endif

#if !__has_include(<stdio.h>) || !__has_include("../check.h") || __has_include(<absent.h>)
#error __has_include
#elif !__has_attribute(ALIGNED) || !__has_attribute(__packed__) || __has_attribute(absent)
#error __has_attribute
#elif !__has_builtin(__builtin_expect) || __has_builtin(__builtin_absent)
#error __has_builtin
#elif __has_c_attribute(fallthrough) < 201904 || !__has_c_attribute(gnu::unused)
#error __has_c_attribute
#endif

int main(void) { CHECK(reached && char_is_signed == ((char)-1 < 0)); }
