// The loop reads one array and stores to another.
static int depth[1000];
static int next[1000];

int main(void) {
#pragma omp parallel for
  for (int i = 1; i < 1000; i++)
    next[i] = depth[i - 1] + 1;
  return next[999] != 1;
}
