// Small structs, unions and arrays keep their bytes when they live in registers.
#include <stdint.h>
#include <string.h>

#include "../check.h"

typedef struct { float x, y; short tag; char flags[2]; } Point;

static inline Point moved(Point p, float by) {
  p.x += by, p.flags[1]++;
  return p;
}

static inline void swap(Point *a, Point *b) {
  Point t = *a;
  *a = *b, *b = t;
}

static const short weights[2][3] = {{1, -2, 3}, {-4, 5, 6}};
static double never_written = 2.5;
static int written_once = 1;

__attribute__((noinline)) static void write_once(void) { written_once = 2; }

int main(int argc, char **argv) {
  Point a = {1, 2, -3, {4, 5}}, b = {0};
  for (int i = 0; i < 10 + argc; i++) {
    b = moved(a, 0.5f);
    swap(&a, &b);
  }
  CHECK(a.x == 6.5f && b.x == 6 && a.y == 2 && a.tag == -3 && a.flags[0] == 4 && a.flags[1] == 16);

  union { double real; uint64_t word; uint16_t parts[4]; } u = {.real = argc};
  u.parts[3] ^= 0x8000, u.parts[0] = 1;
  CHECK(u.word == 0xbff0000000000001 && u.real < -1);

  unsigned char bytes[12] = {argc, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  memmove(bytes + 1, bytes, 11);
  CHECK(bytes[0] == 1 && bytes[1] == 1 && bytes[8] == 8 && bytes[11] == 11);

  int sums[2] = {0};
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 3; j++) sums[i] += weights[i][j] * (argc + j);
  write_once();
  CHECK(sums[0] == 6 && sums[1] == 24 && never_written * written_once == 5);
}
