#pragma omp begin declare target
static int calls;
static int offset(int x) { return x + 1; }
int factor = 3, (*chosen)(int) = offset;
int scale(int x) { return calls++, offset(factor * x); }
#pragma omp end declare target

int calls_so_far(void) {
#pragma omp target update from(calls)
  return calls;
}
