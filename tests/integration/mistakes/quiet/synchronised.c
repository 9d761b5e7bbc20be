// Shared data that only one thread touches at a time, or to which all store one value.
#include <omp.h>
#include <pthread.h>

void enter(void), leave(void), wait_for_all(void);
int next_slot(void);
static int total, slots[64], cursor;
static _Thread_local int own;
static _Atomic int counted;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void add_once(int me) {
  if (me != 0) return;
  total++;
}

static void add_locked(void) {
  pthread_mutex_lock(&mutex);
  total++;
  pthread_mutex_unlock(&mutex);
}

void one_thread(int n, int owner) {
#pragma omp parallel
  {
    int me = omp_get_thread_num();
    if (me == 0) total++;
#pragma omp barrier
    if (me == owner) total++;
#pragma omp barrier
    switch (me) {
    case 0: total++; break;
    case 1: cursor++; break;
    }
#pragma omp barrier
    add_once(me);
#pragma omp barrier
    if (me) goto done;
    total++;
  done:;
#pragma omp barrier
    for (int i = me; i < 1; i++) total++;
#pragma omp barrier
    if (omp_get_num_threads() == 1) total++;
#pragma omp single
    total++;
#pragma omp masked filter(1)
    total++;
#pragma omp barrier
    for (int turn = 0; turn < omp_get_num_threads(); turn++) {
      if (turn == me) total++;
#pragma omp barrier
    }
#pragma omp for
    for (int i = 0; i < n; i++)
      if (omp_get_thread_num() == 0) total += i;
  }
}

void serial(int n, int is_safe) {
  int one = 1;
#pragma omp parallel num_threads(one)
  total++;
#pragma omp parallel for if (0)
  for (int i = 0; i < n; i++) total++;
#pragma omp parallel for
  for (int i = n; i <= n; i++) total++;
#pragma omp parallel for schedule(static, 100)
  for (int i = 0; i < 100; i++) total++;
#pragma omp parallel for schedule(dynamic, n)
  for (int i = 0; i < n; i++) total++;
#pragma omp parallel if (is_safe)
  total++;
#pragma omp teams num_teams(1) thread_limit(1)
#pragma omp parallel
  total++;
#pragma omp taskloop
  for (int i = 0; i < n; i++) slots[i] = i;
}

void one_iteration(int n, int *a, int key) {
  int where = -1, first = 0, last = 0, matches = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    if (a[i] == key) where = i, matches++;
    if (i == 0) first += a[i];
    if (i == n - 1) last += a[i];
  }
  a[0] = where + first + last + matches;
}

void locked(int n, omp_lock_t *lock) {
#pragma omp parallel for ordered
  for (int i = 0; i < n; i++) {
    omp_set_lock(lock);
    total++;
    omp_unset_lock(lock);
#pragma omp ordered
    cursor += i;
  }
#pragma omp parallel
  {
    enter();
    total++;
    leave();
  }
#pragma omp parallel
  {
    add_locked();
    own++;
    counted++;
  }
#pragma omp parallel
  {
    int mine;
#pragma omp critical
    mine = cursor++;
    slots[mine]++;
#pragma omp barrier
#pragma omp atomic capture
    mine = cursor++;
    slots[mine]++;
  }
#pragma omp parallel
  slots[next_slot()]++;
#pragma omp parallel
  {
    slots[omp_get_thread_num()] = 1;
    wait_for_all();
    own = slots[0];
  }
}

int one_value(int n, int *a) {
  int size = 0, seen = 0, bits = 0, twice = 0;
#pragma omp parallel
  {
    size = omp_get_num_threads();
    twice = 2 * n;
    a[omp_get_thread_num()] = size + twice;
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    seen = 1;
    bits |= 4;
  }
  return size + seen + bits;
}

void tasks(int n) {
#pragma omp parallel
#pragma omp single
  {
    for (int i = 0; i < n; i++) {
#pragma omp task depend(inout : total)
      total += i;
    }
#pragma omp taskwait
    for (int i = 0; i < n; i++) {
#pragma omp task
      total += i;
#pragma omp taskwait
    }
    for (int i = 0; i < n; i++) {
#pragma omp task if (0)
      total += i;
    }
#pragma omp taskloop num_tasks(1)
    for (int i = 0; i < n; i++) total += i;
#pragma omp taskloop reduction(+ : total)
    for (int i = 0; i < n; i++) total += i;
  }
}

static int one(void) { return 1; }

static void count_with(int threads) {
#pragma omp parallel num_threads(threads)
  total++;
}

void serial_in_effect(int n, int owner) {
  count_with(1);
#pragma omp parallel num_threads(one())
  total++;
#pragma omp parallel
  for (int k = 0; k < (omp_get_thread_num() == owner ? 5 : 0); k++) total++;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int sum = 0;
#pragma omp parallel for
    for (int j = 0; j < n; j++) sum += j;
    slots[i] = sum;
  }
}
