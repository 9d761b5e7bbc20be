// Structures are values: a copy is not changed by what happens to its source.
#include "parts/opaque.h"
#include <string.h>

struct pair { int a, b; };
struct three { char bytes[3]; };
struct big { long cells[40]; };
struct empty {};
union bits { float real; unsigned whole; unsigned char bytes[4]; };

static struct big global = {{1, 2}};

static NOINLINE struct big reversed(const struct big *from) {
  struct big to;
  for (int i = 0; i < 40; i++) to.cells[i] = from->cells[39 - i];
  return to;
}

static NOINLINE long spoil(struct big copy, struct empty nothing, struct three odd) {
  global.cells[0] = 50;
  return copy.cells[0]++ + odd.bytes[2];
}

static struct pair swapped(struct pair p) { return (struct pair){p.b, p.a}; }
static NOINLINE void dirty_stack(void) { volatile char junk[2000]; memset((char *)junk, -1, 2000); }

static NOINLINE void initialisers(int n) {
  struct { char tag; long value; int rest[50]; char name[8]; } s = {n, .rest[49] = n, .name = "ab"};
  CHECK(s.tag == n && !s.value && !s.rest[20] && s.rest[49] == n && !memcmp(s.name, "ab\0\0", 4));
  char exact[2] = "ab", padded[40] = "ab";
  CHECK(exact[1] == 'b' && !padded[39]);
  int range[6] = {[1 ... 4] = n++, [2] = 0};
  CHECK(range[1] == range[4] && range[1] == n - 1 && !range[2] && !range[5]);
  for (int turn = 0; turn < 2; turn++) {
    int *fresh = (int[]){turn, 0}, table[20] = {1, 2, 3};
    CHECK(fresh[0] == turn && fresh[1]++ == 0 && table[2]++ == 3 && table[19]++ == 0);
  }
}

int main(void) {
  struct pair p = {1, 2}, q, r;
  p = (struct pair){p.b, p.a};
  r = q = swapped(p);
  CHECK(p.a == 2 && q.a == 1 && r.b == 2 && (OPAQUE(0) ? p : q).a == 1 && (p = p).b == 1);
  global = reversed(&global);
  CHECK(global.cells[39] == 1 && global.cells[38] == 2 && reversed(&global).cells[1] == 2);
  CHECK(spoil(global, (struct empty){}, (struct three){{1, 2, 3}}) == 3 && global.cells[0] == 50);

  struct pair list[3] = {{1, 10}, {2, 20}, {0, 30}}, *cursor = list;
  *cursor = cursor[cursor->a];
  CHECK(list[0].a == 2 && list[0].b == 20);
  struct pair both[2] = {({ p; }), swapped(p)};
  CHECK(both[0].a == both[1].b);

  union bits u = {.real = OPAQUE(1.0f)};
  u.bytes[3] |= 0x80;
  CHECK(u.whole == 0xbf800000 && u.real == -1);
  dirty_stack();
  initialisers(OPAQUE(5));
}
