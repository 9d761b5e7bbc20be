// The syntax that GNU C adds.
#include "../check.h"

#define MAX(a, b) ({ __auto_type x = (a); typeof(b) y = (b); x > y ? x : y; })
#define FIND(array, wanted) ({ __label__ found; int i = 0; for (; i < 3; i++) if (array[i] == wanted) goto found; i = -1; found: i; })

struct empty {};
struct header { int length; char data[0]; };
union number { int i; double d; };
typedef union { int *i; long *l; } any_pointer __attribute__((transparent_union));
typedef unsigned byte __attribute__((mode(QI)));
int magnitude(int) __asm__("abs");

static int first(any_pointer p) { return *p.i; }

static int classify(int c) {
  switch (c) {
  case -9 ... -1: return 0;
  case '0' ... '9': return 1;
  default: return 2;
  }
}

static int run(const char *code) {
  static const int offsets[] = {&&stop - &&stop, &&add - &&stop};
  int total = 0;
  goto *(&&stop + offsets[(int)*code++]);
add:
  total++;
  goto *(&&stop + offsets[(int)*code++]);
stop:
  return total;
}

int main(void) {
  int n = 1, list[] = {5, 6, 7};
  CHECK(MAX(n++, 0.5) == 1 && n == 2);
  CHECK(FIND(list, 7) == 2 && FIND(list, 8) == -1);
  CHECK(sizeof(struct empty) == 0 && sizeof(struct header) == 4 && sizeof(byte) == 1);
  CHECK(((union number)2.5).d == 2.5 && first(list) == 5 && magnitude(-3) == 3);
  CHECK(classify(-1) == 0 && classify('5') == 1 && classify(0) == 2);
  CHECK(run("\1\1\1") == 3 && __extension__(void *) list + 4 == list + 1);
  _Complex double z = 1;
  __imag__ z = 2;
  CHECK(__real__ z == 1 && __imag__ ~z == -2);

  __asm__ volatile("" ::: "memory");
  __asm__("" : "+r"(n) : "r"(list[0]++));
  __asm__("" : [out] "=r"(list[1]) : "[out]"(n + 1));
  CHECK(n == 2 && list[0] == 6 && list[1] == 3);
}
