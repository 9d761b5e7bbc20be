// Each initialiser gives the same object whether that is static or automatic.
#include "../check.h"
#include <string.h>

struct point { int x, y; };
struct shape {
  char name[4];
  struct point corners[2];
  union { int i; char bytes[4]; };
  unsigned low : 3, : 5, high : 8;
};

#define BOTH(type, test, ...)                                                                      \
  {                                                                                                \
    static __typeof__(type) v = __VA_ARGS__;                                                       \
    CHECK(test);                                                                                   \
  }                                                                                                \
  {                                                                                                \
    __typeof__(type) v = __VA_ARGS__;                                                              \
    CHECK(test);                                                                                   \
  }

static struct { int count; short items[]; } flexible = {3, {4, 5, 6}};
static int *literal = (int[]){7, 8} + 1;
static const char *const words[] = {"zero", "one" + 1, &"two"[2]};
static long self = (long)&self + 8;

int main(void) {
  BOTH(struct shape, v.corners[1].x == 3 && v.i == 5 && v.high == 7, {"abc", 1, 2, 3, 4, 5, 6, 7});
  BOTH(struct shape, v.name[3] == 'd' && v.corners[0].x == 0, {.name = "abcd"});
  BOTH(struct shape, v.corners[1].x == 2 && v.i == 4, {.corners[0].y = 1, 2, 3, 4});
  BOTH(struct shape, v.i == 0x200, {.i = -1, .bytes[1] = 2});
  BOTH(struct shape, v.corners[0].y == 0, {.corners[0] = {1, 2}, .corners[0] = {3}});
  BOTH(struct shape, !strcmp(v.name, "aXc"), {.name = "abc", .name[1] = 'X'});
  BOTH(int[], sizeof v == 24 && v[5] == 2 && v[1] == 4, {[4] = 1, 2, [0] = 3, 4});
  BOTH(int[], sizeof v == 24 && v[2] == 0 && v[4] == 7 && v[5] == 8, {[1 ... 4] = 7, 8, [2] = 0});
  BOTH(int[][2], sizeof v == 24 && v[1][0] == 2 && v[2][0] == 4, {{1}, 2, 3, 4});
  BOTH(struct point[3], v[2].y == 9 && v[2].x == 0, {[0 ... 2].y = 9});
  BOTH(char[], sizeof v == 3, {"hi"});
  BOTH(struct point, v.y == 1, {y : 1});
  BOTH(double, v == 2, {2,});
  BOTH(struct point, !v.x && !v.y, {});

  CHECK(flexible.items[2] == 6 && *literal == 8 && self == (long)&self + 8);
  CHECK(!strcmp(words[1], "ne") && !strcmp(words[2], "o"));

  int calls = 0, repeated[3] = {[0 ... 2] = ++calls};
  CHECK(calls == 1 && repeated[2] == 1);
  struct point p = {1, 2}, pair[] = {p, 3, 4};
  CHECK(sizeof pair == 16 && pair[0].y == 2 && pair[1].y == 4);
  for (int i = 0; i < 2; i++) {
    struct point *fresh = &(struct point){i};
    CHECK(fresh->x == i && fresh->y++ == 0);
  }
}
