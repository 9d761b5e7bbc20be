// Private and mapped copies that start with no value, or whose result goes nowhere.
int work(int);

int unset(int n, int *a) {
  int sum = 0, previous = 0, scale[2] = {1, 2};
#pragma omp parallel for private(sum)
  for (int i = 0; i < n; i++)
    if (a[i]) sum = sum + a[i]; // WARNING: "reduction(+: sum)"
#pragma omp parallel for private(previous, scale)
  for (int i = 0; i < n; i++) {
    a[i] = previous; // WARNING: firstprivate(previous)
    previous = scale[i % 2]; // WARNING: firstprivate(scale)
  }
#pragma omp parallel for lastprivate(previous)
  for (int i = 0; i < n; i++) previous = work(previous); // WARNING: firstprivate(previous)
#pragma omp parallel
  {
    int mine;
#pragma omp for
    for (int i = 0; i < n; i++) mine += a[i]; // WARNING: mine
  }
  return 0;
}

int operators(int n, int *a) {
  int sum = 0, best = 0, all = 1;
#pragma omp parallel for reduction(* : sum) reduction(min : best) reduction(|| : all)
  for (int i = 0; i < n; i++) {
    sum += a[i]; // WARNING: "reduction(+: sum)"
    if (best < a[i]) best = a[i]; // WARNING: "reduction(max: best)"
    all = all && a[i]; // WARNING: "reduction(&&: all)"
  }
  return sum + best + all;
}

int first_private(int n, int *a) {
  int sum = 0;
#pragma omp parallel for firstprivate(sum)
  for (int i = 0; i < n; i++) sum += a[i]; // WARNING: "reduction(+: sum)"
  return sum;
}

int fibonacci(int n) {
  int x = 0, y = 0;
  if (n < 2) return n;
#pragma omp task
  x = fibonacci(n - 1); // WARNING: shared(x)
#pragma omp task shared(y)
  y = fibonacci(n - 2);
#pragma omp taskwait
  return x + y;
}

int target_scalars(int n) {
  int answer = 0, sum = 0;
#pragma omp target
  answer = 42; // WARNING: "map(tofrom: answer)"
#pragma omp target
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += i; // WARNING: "map(tofrom: sum)"
  return answer + sum;
}

int mapped(int n, int *a, int *b) {
#pragma omp target teams distribute parallel for map(to : a[0 : n])
  for (int i = 0; i < n; i++) a[i] *= 2; // WARNING: "'a'" tofrom
#pragma omp target data map(to : b[0 : n])
  {
#pragma omp target
    for (int i = 0; i < n; i++) b[i] = i; // WARNING: "'b'" tofrom
  }
  return a[1] + b[1];
}

static int first_of(const int *a) { return a[0]; }

int passed_on(void) {
  int squares[8];
#pragma omp target map(alloc : squares)
  for (int i = 0; i < 8; i++) squares[i] = i * i; // WARNING: squares
  return first_of(squares);
}
