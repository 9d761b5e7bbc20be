// Counters, temporaries and sums that all threads share.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

double measure(int);
int global_counter;
struct totals { long count; double sum; };

void temporary(int n, double *a, double *b) {
  double t;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    t = a[i]; // WARNING: private(t)
    a[i] = b[i];
    b[i] = t;
  }
}

void global_inner_counter(int n, double a[n][n]) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (global_counter = 0; global_counter < n; global_counter++) // WARNING: private(global_counter)
      a[i][global_counter] = 0;
}

void sparse_product(int n, int *start, int *column, double *value, double *x, double *y) {
  double sum;
#pragma omp parallel for schedule(dynamic, 64)
  for (int i = 0; i < n; i++) {
    sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++)
      sum += value[k] * x[column[k]]; // WARNING: private(sum)
    y[i] = sum;
  }
}

int random_points(int n) {
  double x;
  int hits = 0;
#pragma omp parallel for reduction(+ : hits)
  for (int i = 0; i < n; i++) {
    x = rand() / (double)RAND_MAX; // WARNING: private(x)
    hits += x * x < 0.5;
  }
  return hits;
}

void thread_number(void) {
  int id, size;
#pragma omp parallel
  {
    id = omp_get_thread_num(); // WARNING: private(id)
    size = omp_get_num_threads();
    printf("%d of %d\n", id, size);
  }
}

int cursor(int n, int *out) {
  int next = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    out[next++] = i; // WARNING: next capture
  return next;
}

int last_value(int n) {
  int last = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    last = i; // WARNING: lastprivate(last)
  return last;
}

double spelled_out(int n, int chunk) {
  double sum = 0;
#pragma omp parallel for schedule(guided, chunk) if (n > 100)
  for (int i = 0; i < n; i++)
    sum = sum + measure(i); // WARNING: "reduction(+: sum)"
  return sum;
}

double extremes(int n, double *a) {
  double most = 0, least = 0, widest = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    if (a[i] > most)
      most = a[i]; // WARNING: "reduction(max: most)"
    least = a[i] < least ? a[i] : least; // WARNING: "reduction(min: least)"
    widest = fmax(widest, fabs(a[i])); // WARNING: "reduction(max: widest)"
  }
  return most + least + widest;
}

int multiples(int n) {
  int count = 0;
#pragma omp parallel for
  for (int i = 1; i <= n; i++) {
    if (i % 7 != 0) continue;
    count++; // WARNING: "reduction(+: count)"
  }
  return count;
}

double partial_sums(int n, double *a) {
  double total = 0;
#pragma omp parallel
  {
    double mine = 0;
#pragma omp for
    for (int i = 0; i < n; i++) mine += a[i];
    total += mine; // WARNING: total
  }
  return total;
}

double dealt_by_hand(int n, double *a) {
  double total = 0;
#pragma omp parallel
  for (int i = omp_get_thread_num(); i < n; i += omp_get_num_threads())
    total += a[i]; // WARNING: "reduction(+: total)"
  return total;
}

void through_pointers(int n, double *a, struct totals *totals, double *out) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      totals->count++; // WARNING: totals->count
      *out += a[i * n + j]; // WARNING: *out
    }
}

static void count_call(void) {
  static int calls;
  calls++; // WARNING: calls "in this call"
}

void in_a_callee(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) count_call();
}

void orphaned(int n) {
#pragma omp for
  for (int i = 0; i < n; i++)
    global_counter += i; // WARNING: global_counter
}

int other_constructs(int n, int *a) {
  int sum = 0;
#pragma omp parallel sections
  {
#pragma omp section
    sum += a[0]; // WARNING: sum section
#pragma omp section
    sum += a[1];
  }
#pragma omp parallel
#pragma omp single
  {
#pragma omp taskloop grainsize(10)
    for (int i = 0; i < n; i++) sum += a[i]; // WARNING: sum
    for (int i = 0; i < n; i++) {
#pragma omp task
      sum += a[i]; // WARNING: sum task
    }
  }
#pragma omp target teams distribute parallel for map(tofrom : sum) map(to : a[0 : n])
  for (int i = 0; i < n; i++) sum += a[i]; // WARNING: sum
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < n; j++) sum += a[j]; // WARNING: sum
  }
  return sum;
}

void missing_barrier(int *out) {
  int start = 0;
#pragma omp parallel
  {
#pragma omp master
    start = 10; // WARNING: start barrier
    out[omp_get_thread_num()] = start;
  }
}

double in_both_branches(int n, double *a, int *visits) {
  double sum = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    visits[0]++;
    if (a[i] > 0)
      sum += a[i]; // WARNING: "reduction(+: sum)"
    else
      sum -= a[i];
#pragma omp atomic
    visits[1]++;
  }
  return sum;
}
