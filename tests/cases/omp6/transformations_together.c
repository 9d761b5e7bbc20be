// Transformations apply to each other's loops, and constructs to the result.
#include <string.h>
#include "../check.h"

static int order[20], count;
#define CHECK_ORDER(...)                                                                           \
  CHECK(count * sizeof(int) == sizeof((int[]){__VA_ARGS__}) &&                                     \
        !memcmp(order, (int[]){__VA_ARGS__}, count * sizeof(int))),                                \
      count = 0

int main(void) {
  volatile int none = 0, seven = 7;
  int i, j;
#pragma omp fuse
  {
    for (i = 0; i < none; i++) order[count++] = -1;
    for (j = 10; j > seven; j--) {
      if (j == 9) continue;
      order[count++] = j;
    }
    for (int k = 0; k < 5; k += 2) order[count++] = k;
  }
  CHECK_ORDER(10, 0, 2, 8, 4);
  CHECK(i == 0 && j == 7);

#pragma omp tile sizes(2, 2) apply(grid : interchange, nothing) apply(intratile(2) : reverse)
  for (int row = 0; row < 4; row++)
    for (int column = 0; column < 3; column++) order[count++] = 10 * row + column;
  CHECK_ORDER(1, 0, 11, 10, 21, 20, 31, 30, 2, 12, 22, 32);

  int sum = 0;
#pragma omp parallel masked taskloop reduction(+ : sum)
#pragma omp fuse
  {
#pragma omp tile sizes(4)
    for (int k = 0; k < 10; k++) sum += k;
#pragma omp reverse
    for (int k = 0; k < seven; k++) sum += 100 * k;
  }
  CHECK(sum == 2145);

  sum = 0;
#pragma omp parallel for collapse(2) reduction(+ : sum)
  for (int row = 0; row < 3; row++)
#pragma omp fuse
  {
    for (int k = 0; k < seven; k++) sum++;
    for (int k = 0; k < 12; k++) sum += 100;
  }
  CHECK(sum == 3621);
}
