// The inner loop's counter is private.
static int grid[40][40];

int main(void) {
  int row, col;
#pragma omp parallel for private(col)
  for (row = 0; row < 40; row++)
    for (col = 0; col < 32; col++)
      grid[row][col] = row + col;
  return grid[7][9] != 16;
}
