// Ways of ordering threads that a race detector must know.
#include <omp.h>
#include <stdatomic.h>

#if !__SANITIZE_THREAD__ || !__has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#error "the macro is missing"
#endif

enum { N = 24 };

static int doacross(void) {
  static int grid[N][N];
#pragma omp parallel for ordered(2) schedule(dynamic)
  for (int i = 1; i < N; i++)
    for (int j = 1; j < N; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      grid[i][j] = (grid[i - 1][j] > grid[i][j - 1] ? grid[i - 1][j] : grid[i][j - 1]) + 1;
#pragma omp ordered depend(source)
    }
  return grid[N - 1][N - 1] == 2 * N - 3;
}

__attribute__((noinline)) static int bump(int *cell) { return ++*cell; }

// libomp gives a finished task's memory to a later one.
static int reused_tasks(void) {
  int own[40] = {0}, total = 0;
#pragma omp parallel
#pragma omp single
  for (int round = 0; round < 20; round++) {
    for (int k = 0; k < 40; k++) {
#pragma omp task firstprivate(own)
      {
#pragma omp atomic
        total += ++own[k];
      }
#pragma omp task firstprivate(own)
      bump(&own[k]);
    }
#pragma omp taskloop firstprivate(own) nogroup grainsize(1)
    for (int k = 0; k < 40; k++) bump(&own[k]);
  }
  return total == 800;
}

static int message(void) {
  int data = 0, seen = 0;
  atomic_int is_ready = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    data = 7;
    atomic_store_explicit(&is_ready, 1, memory_order_release);
  } else {
    while (!atomic_load_explicit(&is_ready, memory_order_acquire)) {}
    seen = data;
  }
  return seen == 7;
}

static int constructs(void) {
  int cells[N], locked = 0, in_turn = 0, first = 0;
  double sum = 0, half = 0;
  long double wide = 0;
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) cells[i] = i;
#pragma omp for reduction(+ : sum) ordered
    for (int i = 0; i < N; i++) {
      sum += cells[N - 1 - i];
#pragma omp critical
      locked++;
#pragma omp atomic
      half += 0.5;
#pragma omp atomic
      wide += 1;
#pragma omp ordered
      in_turn++;
    }
#pragma omp single
    {
#pragma omp task depend(out : first)
      first = 1;
#pragma omp task depend(inout : first)
      first++;
    }
  }
  return sum == N * (N - 1) / 2 && locked == N && half == N / 2 && wide == N && in_turn == N &&
         first == 2;
}

static int league(void) {
  int cells[N], sum = 0;
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < N; i++) cells[i] = i;
#pragma omp teams distribute parallel for num_teams(2) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += ++cells[i];
  }
  return sum == N * (N + 1) && cells[N - 1] == N;
}

// Each task waits for the other, so two threads have copies.
static int task_reduction(void) {
  int sum = 0;
  atomic_int started = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum) shared(started)
  {
    started++;
    while (started < 2) {}
    sum++;
  }
  return sum == 2;
}

// The event is fulfilled before the body of its undeferred task has ended.
static int early_event(void) {
  int order = 0;
  omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
#pragma omp task if (0) detach(event) depend(out : order)
    omp_fulfill_event(event), order = 1;
#pragma omp task depend(inout : order)
    order++;
  }
  return order == 2;
}

int main(void) {
  return !(doacross() && reused_tasks() && message() && constructs() && league() &&
           task_reduction() && early_event());
}
