// One iteration may not run two ordered regions, but it may choose between them.
void note(int);

void twice(int n) {
#pragma omp parallel for ordered
  for (int row = 0; row < n; row++) {
#pragma omp ordered
    note(row);
    {
#pragma omp ordered // ERROR: ordered
      note(-row);
    }
  }
}

void either(int n) {
#pragma omp parallel for ordered
  for (int row = 0; row < n; row++) {
    if (row % 2) goto odd;
#pragma omp ordered
    note(row);
    continue;
  odd:
#pragma omp ordered
    note(-row);
  }
}
