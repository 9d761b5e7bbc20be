// Each function has a race, on the line that ends with its name. The argument picks one.
#include <omp.h>
#include <string.h>
#include <unistd.h>

enum { N = 64 };
int a[N], total;
struct { char bytes[200]; } record, blank;

// Lets both threads get here, without ordering them as far as the sanitiser knows.
__attribute__((no_sanitize("thread"), noinline)) static void meet(void) {
  static volatile int arrived[2];
  arrived[omp_get_thread_num()] = 1;
  while (!arrived[0] || !arrived[1]) {}
  // The sanitiser can miss two accesses that come at the very same time.
  if (omp_get_thread_num()) usleep(20000);
}

static void sum(void) {
  int local = 0;
#pragma omp parallel for
  for (int i = 0; i < N; i++) local += i;  // sum
  total = local;
}

static void dependence(void) {
#pragma omp parallel for schedule(static)
  for (int i = 1; i < N; i++) a[i] = a[i - 1] + 1;  // dependence
}

static void nowait(void) {
#pragma omp parallel reduction(+ : total)
  {
#pragma omp for nowait schedule(static)
    for (int i = 0; i < N; i++) a[i] = i;
    total += a[N - 1] + a[0];  // nowait
    meet();
  }
}

static void half_atomic(void) {
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
#pragma omp atomic
    total++;
  } else {
    total = 5;  // half_atomic
  }
}

static void copy(void) {
#pragma omp parallel
  record = blank;  // copy
}

static void tasks(void) {
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < 2; k++) {
#pragma omp task
    meet(), total += k;  // tasks
  }
}

// It waits for the cell above, and reads the one above and to the right.
static void doacross(void) {
  static int grid[2][8];
#pragma omp parallel for ordered(2) schedule(static, 1)
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 7; j++) {
#pragma omp ordered depend(sink : i - 1, j)
      grid[i][j] = i ? grid[i - 1][j + 1] : j;  // doacross
#pragma omp ordered depend(source)
    }
}

static void teams(void) {
#pragma omp teams num_teams(2) thread_limit(1)
  total++;  // teams
}

int main(int argc, char **argv) {
#define TRY(name) if (!strcmp(argv[argc - 1], #name)) name()
  TRY(sum); TRY(dependence); TRY(nowait); TRY(half_atomic); TRY(copy); TRY(tasks); TRY(doacross);
  TRY(teams);
}
