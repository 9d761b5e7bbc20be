// Copies that are set in ways that are easy to miss, or whose values are meant to be dropped.
// FLAGS: -fopenacc
void set(int *), fetch(int *), use(int);

void set_first(int n, int *a) {
  int x, previous, pair[2];
#pragma omp parallel for private(x, previous, pair)
  for (int i = 0; i < n; i++) {
    set(&x);
    for (int k = 0; k < 2; k++) {
      if (k > 0) use(previous);
      previous = pair[k] = x;
    }
    a[i] = pair[1];
  }
#pragma omp parallel private(x)
  {
#pragma omp single copyprivate(x)
    x = 1;
    use(x);
  }
}

int dropped(int n, int *a) {
  int scratch = 5, kept = 7, reset = 0, other = 0;
#pragma omp parallel for private(scratch, kept, reset)
  for (int i = 0; i < n; i++) {
    scratch = a[i];
    a[i] = scratch * scratch;
    kept = reset = i;
  }
  reset = 1;
  if (n > 3) {
#pragma omp target
    other = 1;
  } else {
    use(other);
  }
  return scratch + (kept != 7) + reset;
}

int fetched_later(int n, int *a, int *b) {
#pragma omp target data map(from : a[0 : n])
  {
#pragma omp target map(to : a[0 : n])
    a[0] = 1;
  }
#pragma omp target data map(to : b[0 : n])
  {
#pragma omp target
    b[0] = 1;
#pragma omp target update from(b[0 : n])
  }
  use(a[0] + b[0]);
#pragma omp target map(to : a[0 : n])
  a[0] = 2;
  fetch(a);
  return a[0];
}

int operators(int n, int *a) {
  int left = 0, any = 0, all = 1;
#pragma omp parallel for reduction(+ : left, any) reduction(&& : all)
  for (int i = 0; i < n; i++) {
    left -= a[i];
    any |= a[i] < 0;
    all &= a[i] > 0;
  }
  return left + any + all;
}

int gangs(int n, int *a) {
  int sum = 0, scratch, j;
#pragma acc parallel loop copy(a[0 : n])
  for (int i = 0; i < n; i++) {
    scratch = a[i];
    for (j = 0; j < 3; j++) a[i] += scratch;
  }
#pragma acc kernels copy(a[0 : n])
  for (int i = 1; i < n; i++) sum += a[i] = a[i - 1];
#pragma acc parallel loop seq copy(a[0 : n])
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
#pragma acc parallel loop num_gangs(1) copy(a[0 : n])
  for (int i = 1; i < n; i++) a[0] += i;
#pragma acc parallel copy(a[0 : n])
  for (int i = 0; i < n; i++) a[i]++;
  return sum;
}
