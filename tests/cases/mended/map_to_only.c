// The array is mapped 'from'.
int main(void) {
  int squares[16] = {0};
#pragma omp target teams distribute parallel for map(from : squares)
  for (int i = 0; i < 16; i++)
    squares[i] = i * i;
  return squares[3] != 9;
}
