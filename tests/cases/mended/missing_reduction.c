// The total is a reduction.
int main(void) {
  long total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 100000; i++)
    total += i;
  return total != 4999950000;
}
