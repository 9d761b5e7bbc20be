// `__builtin_object_size` sees through members, variables and glibc's wrappers, and never too small.
// FLAGS: -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include "../check.h"
#include "stops.h"

#define SIZE __builtin_object_size

static struct record { int id; char name[8], tail[4]; } records[2];
_Static_assert(SIZE(records[0].name, 0) == 28 && SIZE(records[1].name + 3, 1) == 5, "");

static void sizes(struct record *unknown, int n) {
  char local[10], *inner = local + 4, *moving = local, *heap = calloc(3, 5);
  moving += n;
  CHECK(SIZE(inner, 0) == 6 && SIZE(inner - 1, 2) == 7 && SIZE(heap, 0) == 15);
  CHECK(SIZE(moving, 0) == -1ul && SIZE(moving, 2) == 0);
  CHECK(SIZE(local + n, 0) == 10 && SIZE(local + n, 2) == 0 && SIZE(n ? inner : heap, 0) == 15);
  CHECK(SIZE(unknown->name, 1) == 8 && SIZE(unknown->name, 0) == -1ul);
  CHECK(SIZE(unknown->tail, 1) == -1ul && SIZE(records[0].name - 4, 1) == 32);
}

static inline __attribute__((always_inline)) int counted(char *to, const char *format, ...) {
  if (!format) return -1;
  return sprintf(to, format, __builtin_va_arg_pack()) * 10 + __builtin_va_arg_pack_len();
}

int main(void) {
  const char *volatile text = "0123456789";
  volatile size_t ten = 10;
  char small[8], roomy[32];
  sizes(records, 1);
  CHECK(counted(roomy, "%d %.1f", 1, 2.5) == 52 && !strcmp(roomy, "1 2.5") && counted(roomy, 0) < 0);
  int zeros = open("/dev/zero", O_RDONLY);
  CHECK(read(zeros, roomy, ten) == 10 && memcpy(records[0].name, text, ten) == records[0].name);
  CHECK(mbstowcs(NULL, text, -ten) == 10);
#ifdef __OPTIMIZE__
  CHECK(STOPS(memcpy(small, text, ten)) && STOPS(strcpy(records[0].name, text)));
  CHECK(STOPS(sprintf(small, "%s", text)) && STOPS(counted(small, "%s", text)));
  CHECK(STOPS(CHECK(read(zeros, small, ten))) && !STOPS(strncpy(small, text, ten - 2)));
#endif
}
