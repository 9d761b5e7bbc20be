// Correct programs that rest on a fact which is easy to overlook.
// FLAGS: -fopenacc
#include <assert.h>
#include <omp.h>
#include <setjmp.h>
#include <stdlib.h>

void use(int);
int slot_of(int);
struct node { struct node *next; int value; };
static int total, next, bins[16];
static _Thread_local int my_number, my_weight;

void never_return(jmp_buf *back) {
#pragma omp parallel
  {
    assert(omp_get_num_threads() == 1);
    total++;
  }
#pragma omp parallel
  {
    if (omp_get_thread_num() != 0) longjmp(back[omp_get_thread_num()], 1);
    total++;
  }
}

void few_iterations(int n, int is_safe, int *a, int *b) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) b[(i + 1) % 1000] = a[i];
#pragma omp parallel for
  for (int i = 0; i < (n & 1); i++) total++;
#pragma omp parallel for
  for (int i = 0; i < n; i += n) total++;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = n - 1; j <= i; j++) total++;
  int part = n < 4 ? n : 4;
#pragma omp simd
  for (int i = 0; i < part; i++) a[i + 4] = a[i];
#pragma omp parallel num_threads(is_safe ? 4 : 1)
  total++;
}

static void check(int holds) {
  if (!holds) abort();
}

void under_tests(int n, int threads, int *a) {
#pragma omp parallel
  {
    check(omp_get_num_threads() == 1);
    total++;
  }
  if (threads == 1) {
#pragma omp parallel num_threads(threads)
    total++;
  }
  for (int start = 0; start < n; start += 4) {
    int end = start + 4 < n ? start + 4 : n;
#pragma omp simd
    for (int i = start; i < end; i++) a[i + 4] = a[i];
  }
  if (n > 4) return;
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i + 4] = a[i];
}

void empty_for_the_others(int n, int owner) {
#pragma omp parallel
  {
    int me = omp_get_thread_num(), count = 0;
    for (size_t i = me - 1; i < 5; i++) total++;
    for (double x = me; x < 0.5; x += 0.1) next++;
    for (int i = 0; i < (me == owner) * n; i++) bins[0]++;
#pragma omp single
    count = n;
    for (int i = 0; i < count; i++) total++;
  }
}

void unchanged(int n, int *a) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = a[0];
}

double one_value_from_the_heap(int n) {
  double *weights = calloc(n, sizeof *weights), start = omp_get_wtime(), scale, deadline;
#pragma omp parallel
  {
    scale = 2 * weights[0];
    deadline = start + 1;
  }
  return scale + deadline;
}

void task_cursors(int n, int *a, struct node **list) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < n; i++) {
    int k = next++;
    struct node *first = *list;
#pragma omp task
    a[k]++, first->value++;
    *list = first->next;
  }
}

double interest(int n, double *rate) {
  double factor = 1;
  unsigned unused = -1;
#pragma omp parallel for reduction(* : factor) reduction(& : unused)
  for (int i = 0; i < n; i++) {
    factor = factor + factor * rate[i];
    unused -= 1u << i;
  }
  return factor + unused;
}

int own_terms(int n, int *a, int *owner) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i] * rand();
#pragma omp parallel reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i] * my_weight;
#pragma omp parallel reduction(+ : sum)
  for (int i = 0; i < n; i++)
    if (owner[i] == my_number) sum += a[i];
#pragma omp parallel reduction(+ : sum)
  for (int i = 0; i < n; i++) sum++;
  return sum;
}

void filled_as_it_goes(int n) {
#pragma omp parallel
  {
    int seen[64];
    struct { int count; } state = {0};
#pragma omp for
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < state.count; k++) use(seen[k]);
      seen[state.count++] = i;
    }
  }
}

int shows_what_private_means(void) {
  int scalar = 5, array[4] = {0};
#pragma omp parallel default(firstprivate)
  {
    scalar += 10;
    for (int i = 0; i < 4; i++) array[i] = i;
  }
  use(array[1]);
  return scalar != 5;
}

void enough_bins(int *a) {
#pragma omp parallel for
  for (int i = 0; i < 16; i++) bins[a[i]]++;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) bins[slot_of(i)]++;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) bins[2 * my_number + a[i] % 2]++;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) bins[2 * omp_get_thread_num() + a[i] % 2]++;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++)
    if (i < 16) bins[a[i]]++;
#pragma omp parallel for reduction(+ : bins)
  for (int i = 0; i < 1000; i++) bins[a[i]]++;
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) {
    if (!malloc(1)) total++;
    if (rand() < 0) next++;
  }
}

void counters_after_loops(int n, int *a) {
#pragma omp parallel
  {
    int i, j, k, last, got;
#pragma omp simd lastprivate(last)
    for (i = 0; i < n; i++) last = a[i];
#pragma omp simd collapse(2)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) use(k);
#pragma omp atomic read
    got = total;
    use(i + j + k + last + got);
  }
#pragma omp parallel
  {
    int i, j, out;
#pragma omp unroll partial(2)
    for (i = 0; i < n; i++) use(i);
#pragma omp loop bind(thread) lastprivate(j)
    for (j = 0; j < n; j++) use(j);
    __asm__("" : "=r"(out));
    use(i + j + out);
  }
}

int newer_forms(int n, int *a, int *b) {
  int sum = 0, step = 0, where = 0;
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < n; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    b[i] = sum;
  }
#pragma omp parallel for lastprivate(conditional : where)
  for (int i = 0; i < n; i++) where = i;
#pragma omp parallel for induction(step(2), + : step)
  for (int i = 0; i < n; i++) a[step] = i, step += 2;
#pragma omp parallel num_threads(strict : 1)
  sum++;
#pragma omp parallel num_threads(1, 4)
  sum++;
#pragma omp parallel reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
  sum++;
#pragma omp parallel
#pragma omp scope reduction(+ : sum)
  sum++;
#pragma omp parallel
  {
#pragma omp atomic compare
    if (sum < n) { sum = n; }
  }
#pragma omp parallel masked
#pragma omp loop bind(thread)
  for (int i = 1; i < n; i++) b[i] = a[i];
#pragma omp parallel for
#pragma omp tile sizes(2)
  for (int i = 0; i < n; i++) a[i / 2] += i;
  return sum + step + where;
}

int accelerated(int n, int *a) {
  int sum = 0, t = 0;
#pragma acc serial loop copy(sum, a[0 : n])
  for (int i = 1; i < n; i++) sum += a[i] += a[i - 1];
#pragma acc parallel loop auto copy(a[0 : n])
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
#pragma acc kernels loop copy(a[0 : n])
  for (int i = 1; i < n; i++) t = a[i - 1], a[i] = t, sum += t;
#pragma acc parallel loop gang copy(a[0 : n])
  for (int i = 0; i < n; i++) {
    int row = 0;
#pragma acc loop vector reduction(+ : row)
    for (int j = 0; j < n; j++) row += j;
#pragma acc loop seq
    for (int j = 0; j < n; j++) a[i] += row;
  }
#pragma acc parallel loop gang copy(a[0 : n])
  for (int i = 0; i < n; i++) {
#pragma acc loop vector
    for (int j = 0; j < n; j++) {
      t = j;
#pragma acc atomic
      a[i] += t;
    }
  }
#pragma acc data copy(sum)
#pragma acc serial
  sum = 1;
#pragma acc parallel loop copyin(a[0 : n]) copyout(a[0 : n])
  for (int i = 0; i < n; i++) a[i] = i;
  return sum + a[0];
}
