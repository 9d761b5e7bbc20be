// The copy starts with the outer value.
static int shifted[100];

int main(void) {
  int offset = 42;
#pragma omp parallel for firstprivate(offset)
  for (int i = 0; i < 100; i++)
    shifted[i] = i + offset;
  return shifted[1] != 43;
}
