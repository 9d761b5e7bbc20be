// The tasks of a taskloop wait for what their iterations depend on.
#include "../check.h"

int main(void) {
  enum { N = 41 };
  long a[N] = {1}, b[8][8] = {0}, last = 0, sum = 0;
  int sizes[3] = {0};
#pragma omp parallel
#pragma omp single
  {
#pragma omp taskloop nogroup
    for (int i = 1; i < N; i++) {
#pragma omp task_iteration depend(out : a[i]) depend(in : a[i - 1])
      a[i] = a[i - 1] + 1;
    }
#pragma omp taskloop nogroup grainsize(strict : 4)
    for (int i = 1; i < N; i++) {
#pragma omp task_iteration depend(inout : a[i]) depend(in : a[i - 4]) if (i % 4 == 0)
      a[i] += a[i - 1];
    }
#pragma omp task depend(in : a[N - 1])
    last = a[N - 1];

#pragma omp taskloop collapse(2) num_tasks(9) reduction(+ : sum)
    for (int i = 1; i < 8; i++)
      for (int j = 6; j >= 0; j--) {
#pragma omp task_iteration depend(out : b[i][j]) depend(in : b[i - 1][j], b[i][j + 1])
        b[i][j] = b[i - 1][j] + b[i][j + 1] + 1;
        if (j % 2) continue;
        sum += j;
      }
    CHECK(b[7][0] == 3431 && sum == 7 * 12);

    int done = 0, k;
#pragma omp taskloop grainsize(3) firstprivate(done)
    for (k = 0; k < 11; k++) {
#pragma omp task_iteration depend(inout : sizes)
      sizes[k / 4] = ++done;
    }
  }
  CHECK(last == N * (N + 1) / 2);
  CHECK(sizes[0] == 4 && sizes[1] == 4 && sizes[2] == 3);
}
