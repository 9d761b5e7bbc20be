// Declarators, typedef names and scopes.
#include "../check.h"

#define SAME(a, b) _Static_assert(__builtin_types_compatible_p(a, b), #a)

typedef int T;
static int twice(int x) { return 2 * x; }
static int (*pick(int which))(int) { return which ? twice : 0; }
static int (*(*table[2])(int))(int) = {0, pick};
static int grid[2][3], (*row)[3] = &grid[1];

// A typedef name in parentheses is a parameter list, and any other name is a declarator.
int takes_function(int(T)), takes_int(int(t));
SAME(__typeof__(takes_function), int(int (*)(int)));
SAME(__typeof__(takes_int), int(int));
SAME(long unsigned int long, unsigned long long);
SAME(int[], int[3]);

extern int completed[];
int completed[4];
int tentative, tentative;
static int hidden_by_parameter(long T) { return sizeof(T); }
static int adjusted(int a[static const 2], int f(int)) { return f(a[1]); }

int main(void) {
  CHECK(table[1](1)(21) == 42);
  (*row)[2] = 5;
  CHECK(grid[1][2] == 5 && 2 [1 [grid]] == 5);
  CHECK(sizeof completed == 16 && hidden_by_parameter(0) == 8);
  CHECK(adjusted((int[]){1, 2}, twice) == 4);
  {
    T T = 3, x = sizeof T;
    T *x;
    CHECK(x == 4);
  }
  {
    unsigned T = -1;
    CHECK(T > 0);
    int tentative = 7;
    {
      extern int tentative;
      CHECK(tentative == 0);
    }
    CHECK(tentative == 7);
  }
  for (char T = 0; T < 1; T++) CHECK(sizeof(T) == 1);
  if (sizeof(enum {T = 9})) CHECK(T == 9);
  if (sizeof(enum {T = 9}) == 0) {} else CHECK(sizeof(enum {T = 8}) && T == 8);
T:
  CHECK(sizeof(T) == sizeof(int));

  struct s { char c; };
  {
    struct s;
    struct s *inner;
    struct s { long l; };
    CHECK(sizeof *inner == 8);
  }
  CHECK(sizeof(struct s) == 1);
}
