// The loop is shared among the threads.
static int visits[1000];

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 1000; i++)
    visits[i] += 1;
  return visits[500] != 1;
}
