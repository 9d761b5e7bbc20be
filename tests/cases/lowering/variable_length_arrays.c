// Variable-length arrays and alloca: sizes, and freeing on every way out.
#include "parts/opaque.h"
#include <alloca.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

static int trace(int rows, int columns, int grid[rows][columns]) {
  CHECK(sizeof *grid == columns * sizeof(int) && &grid[2] - grid == 2);
  int sum = 0;
  for (int i = 0; i < rows; i++) sum += grid[i][i];
  return sum;
}

static void sizes(int n) {
  typedef int row[n + 1];
  n = 3;
  row grid[n];
  CHECK(sizeof(row) == 5 * sizeof(int) && sizeof grid == 15 * sizeof(int));
  for (int i = 0; i < 3; i++) grid[i][i] = i + 1;
  CHECK(trace(3, 5, grid) == 6);
  row *cursor = grid;
  CHECK((*++cursor)[1] == 2 && (cursor += 1)[0][2] == 3);
  CHECK(sizeof(char[n++]) == 3 && n == 4);
  _Alignas(128) char aligned[n];
  CHECK((uintptr_t)aligned % 128 == 0);
}

static jmp_buf point;
static NOINLINE void use(char *bytes) { bytes[0] = 1; }

static int leave(int way, int n) {
  for (int once = 0; once < 1; once++) {
    char bytes[n];
    use(bytes);
    if (way == 0) break;
    if (way == 1) continue;
    if (way == 2) goto out;
    if (way == 3) return bytes[0];
    if (way == 4) longjmp(point, 1);
  }
out:
  use(alloca(n));
  return ({ char inner[n]; use(inner); inner[0]; });
}

static void backwards(int n) {
  int turns = 0;
again:;
  char bytes[n];
  use(bytes);
  if (++turns < 200) goto again;
}

static int chain(int count) {
  struct link { struct link *next; int value; } *head = 0;
  for (int i = 1; i <= count; i++) {
    struct link *link = alloca(sizeof *link);
    *link = (struct link){head, i};
    head = link;
  }
  int sum = 0;
  for (; head; head = head->next) sum += head->value;
  return sum;
}

static int depth(int n) {
  int own[n + 100];
  own[n] = n;
  return (n ? depth(n - 1) : 0) + own[n];
}

int main(void) {
  sizes(OPAQUE(4));
  CHECK(chain(100) == 5050 && depth(100) == 5050);
  enum { SIZE = 100000 };
  for (volatile int turn = 0; turn < 1200; turn++)
    if (!setjmp(point)) CHECK(leave(turn % 6, SIZE) == 1);
  backwards(SIZE);
  struct mallinfo2 heap = mallinfo2();
  CHECK(heap.uordblks + heap.hblkhd < 10 * SIZE);
}
