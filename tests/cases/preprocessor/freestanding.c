// The freestanding headers need nothing of the C library's, and define the same types.
// FLAGS: -ffreestanding
#include <float.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GLIBC__
#error a header of the C library was read
#endif

_Static_assert(INT8_MIN == -128 && UINT16_MAX == 65535 && INT64_MAX == LLONG_MAX, "limits");
_Static_assert(SIZE_MAX == (size_t)-1 && UINT64_C(1) << 63 > 0, "unsigned limits");
_Static_assert(_Generic((int_fast16_t)0, long: true) && _Alignof(max_align_t) == 16, "types");

int main(void) {
  volatile long double one = 1;
  return !(one + LDBL_EPSILON > one && one + LDBL_EPSILON / 2 == one);
}
