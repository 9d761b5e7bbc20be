// The mistakes amid what real programs have around them.
// FLAGS: -fopenacc
#include <assert.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))

struct grid { int rows, columns; double *cells, sum; unsigned visits : 12; };
double measure(int);
int size;

int histograms(const int *a, const double *x, const unsigned char *text, int *counts) {
  int bins[16] = {0};
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) bins[a[i]]++; // WARNING: bins reduction
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) {
    int bin = (int)(x[i] * 16);
    bins[bin] += 1; // WARNING: bins reduction
  }
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) counts[a[i] % 10]++; // WARNING: counts atomic
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) counts[text[i]]++; // WARNING: counts atomic
  return bins[0];
}

int darts(int n) {
  int hits = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    unsigned seed = i;
    double x = rand_r(&seed) / (double)RAND_MAX, y = drand48();
    if (x * x + y * y <= 1) hits++; // WARNING: "reduction(+: hits)"
  }
  return hits;
}

double pi(int n) {
  double sum = 0, x;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) {
    x = (i + 0.5) / n; // WARNING: private(x)
    sum += 4 / (1 + x * x);
  }
  return sum / n;
}

void members(struct grid *g) {
  int j;
#pragma omp parallel for
  for (int i = 0; i < g->rows; i++)
    for (j = 0; j < g->columns; j++) // WARNING: private(j)
      g->sum += g->cells[i * g->columns + j]; // WARNING: g->sum
#pragma omp parallel for
  for (int i = 1; i < g->rows; i++) g->cells[i] = g->cells[i - 1]; // WARNING: g->cells
#pragma omp parallel for
  for (int i = 0; i < g->rows; i++) g->visits++; // WARNING: g->visits
}

static int larger(int a, int b) { return a > b ? a : b; }
static void add(double *to, double x) { *to += x; } // WARNING: "in this call"

double helpers(int n, int *a, double *x) {
  int most = 0, at = 0, top = 0;
  double sum = 0, error = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    assert(a[i] >= 0);
    most = larger(most, a[i]); // WARNING: most
    error = MAX(error, fabs(x[i])); // WARNING: "reduction(max: error)"
    add(&sum, x[i]);
    if (a[i] > top) {
      top = a[i]; // WARNING: top
      at = i;
    }
  }
  return most + sum + error + at;
}

double between_calls(int n, double *a) {
  double t, sum = 0;
  char name[32];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    t = measure(i); // WARNING: private(t)
    a[i] = t * t;
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    sprintf(name, "%d", i);
    int k = 0;
    while (k < size) sum += a[k], k++; // WARNING: sum
  }
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (int k = 0; k < (long)size; k++) sum += a[k]; // WARNING: sum
#pragma omp parallel for
  for (size_t i = 0; i < (size_t)n; i++)
    for (int k = 0; k < strlen(name); k++) sum += a[k]; // WARNING: sum
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int k = 0; k * k <= i; k++) sum += a[k]; // WARNING: sum
  return sum;
}

int also_read_inside(int n, int *a) {
  int last;
#pragma omp parallel for private(last)
  for (int i = 0; i < n; i++) {
    last = 2 * i; // WARNING: lastprivate(last)
    a[i] = last;
  }
  return last;
}

void shared_counter_without_for(int n, double *a) {
  int i, id;
#pragma omp parallel
  for (i = 0; i < n; i++) a[i] = 0; // WARNING: "'i'"
#pragma omp parallel private(i)
  {
    id = omp_get_thread_num(); // WARNING: private(id)
    for (i = id; i < n; i += omp_get_num_threads()) a[i] = 1;
  }
#pragma omp parallel loop
  for (int k = 1; k < n; k++) a[k] += a[k - 1]; // WARNING: a[...]
}

double product(int n, double *a, double *b, double *c) {
  int i, j, k;
  double sum, most = 0;
#pragma omp parallel for private(j, sum)
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      sum = 0;
      for (k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j]; // WARNING: private(k)
      c[i * n + j] = sum;
    }
#pragma acc parallel loop copyin(a[0 : n])
  for (i = 0; i < n; i++) most = fmax(most, a[i]); // WARNING: "reduction(max: most)"
#pragma acc parallel loop gang copy(a[0 : n])
  for (i = 0; i < n; i++) {
#pragma acc loop vector
    for (j = 0; j < n; j++) a[i] += j; // WARNING: a[...]
  }
  return most;
}

void set_by_all_and_changed_by_some(int n, int *a) {
  int divisor, is_prime;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    is_prime = 1; // WARNING: private(is_prime)
    for (divisor = 2; divisor < a[i]; divisor++) // WARNING: private(divisor)
      if (a[i] % divisor == 0) {
        is_prime = 0;
        break;
      }
    a[i] = is_prime;
  }
}

void after_tests(int n) {
  int *a;
  if (n < 2 || n > 1000000 || !(a = calloc(n, sizeof *a))) return;
#pragma omp parallel for
  for (int i = 2; i < n - n % 2; i++) a[i] = a[i - 1] + a[i - 2]; // WARNING: a[...]
}
