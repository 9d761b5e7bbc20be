// Built with -fopenmp.
static int squares[100];

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 100; i++) squares[i] = i * i;
  return squares[3] != 9;
}
