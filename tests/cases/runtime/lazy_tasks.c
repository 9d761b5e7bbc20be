// Tasks that may run as blocks keep their copies, and each wait covers what it must.
#include <omp.h>
#include "../check.h"

typedef struct { long low, high, spare[3]; } Pair;

// It has arguments on the stack, and a result in memory.
static Pair count(int n, long a, long b, long c, long d, double e, Pair seed, long f) {
  if (n < 2) return (Pair){n + seed.low, a + b + c + d + (long)e + f};
  Pair left, right;
  int copied[2] = {n - 1, n - 2};
#pragma omp task shared(left) final(n % 7 == 0)
  left = count(copied[0], a, b, c, d, e, seed, f), copied[1] = -1;
#pragma omp task shared(right) if (n % 3)
  right = count(copied[1], a, b, c, d, e, seed, f);
#pragma omp taskwait
  return (Pair){left.low + right.low, left.high + right.high};
}

// Waits for nothing.
static void scatter(int depth, int *leaves) {
  for (int half = 0; depth && half < 2; half++) {
#pragma omp task
    scatter(depth - 1, leaves);
  }
#pragma omp atomic
  *leaves += !depth;
}

// Each group must wait for grandchildren too.
static int gather(int depth) {
  int leaves = 0, below = 0;
#pragma omp taskgroup
  {
#pragma omp task shared(below)
    below = depth ? gather(depth - 1) + gather(depth - 1) : 0;
#pragma omp task shared(leaves)
    scatter(3, &leaves);
  }
  return leaves + below;
}

// A taskwait covers the tasks that a callee has made.
static void start(int n, int *result);
static int fibonacci(int n) {
  int first = n, second = 0;
  if (n > 1) start(n - 1, &first), start(n - 2, &second);
#pragma omp taskwait
  return first + second;
}
static void start(int n, int *result) {
#pragma omp task
  *result = fibonacci(n);
}

static int locked_calls;
static void make_locked(void) {
#pragma omp task
#pragma omp critical
  locked_calls++;
}

static void under_lock(int depth) {
  if (!depth) {
#pragma omp critical(outer)
    make_locked();
    return;
  }
#pragma omp task
  under_lock(depth - 1);
  under_lock(depth - 1);
}

int main(void) {
#pragma omp parallel
#pragma omp single
  {
    Pair pair = count(16, 1, 2, 3, 4, 5, (Pair){0}, 6);
    CHECK(pair.low == 987 && pair.high == 21 * 1597);
    CHECK(gather(7) == 8 * 255);
    CHECK(fibonacci(17) == 1597);
    under_lock(6);
  }
  CHECK(locked_calls == 64);
}
