// The last iteration's value is copied out.
int main(void) {
  int last = 0;
#pragma omp parallel for lastprivate(last)
  for (int i = 0; i < 100; i++)
    last = 2 * i;
  return last != 198;
}
