// Locked instructions on "m" operands act on the shared variable itself inside a parallel region.
// TARGET: x86_64
// RACY: the sanitiser does not see a lock that is written in assembly
#include "../check.h"

enum { T = 3, N = 500 };

static inline _Bool swap_if(volatile int *place, int expected, int wanted) {
  _Bool done;
  asm volatile("lock cmpxchgl %3, %1" : "=@ccz"(done), "+m"(*place), "+a"(expected)
               : "r"(wanted) : "memory");
  return done;
}

int main(void) {
  long tickets = 0, sum = 0;
  int lock = 0, guarded = 0, zeros = 0;
  struct { short left, guard; } count = {T * N, 77};
#pragma omp parallel num_threads(T) reduction(+ : sum, zeros)
  for (int n = 0; n < N; n++) {
    long mine = 1;
    unsigned char last;
    asm volatile("lock; xaddq %0, %1" : "+r"(mine), "+m"(tickets) : : "memory", "cc");
    sum += mine;
    while (!swap_if(&lock, 0, 1)) asm volatile("pause");
    guarded++;
    asm volatile("movl $0, %0" : "=m"(lock) : : "memory");
    asm volatile("lock decw %0\n\tsete %1" : "+m"(count.left), "=q"(last) : : "cc");
    zeros += last;
  }
  CHECK(tickets == T * N && sum == T * N * (T * N - 1) / 2 && guarded == T * N);
  CHECK(zeros == 1 && count.left == 0 && count.guard == 77);
  CHECK(!swap_if(&lock, 5, 6) && lock == 0 && swap_if(&lock, 0, 6) && lock == 6);
  return 0;
}
