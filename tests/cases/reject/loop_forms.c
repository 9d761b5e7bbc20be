// The number of iterations must be known before a loop starts.

void f(int n, int *cells) {
  int k = 0;
#pragma omp for
  while (k < n) k++; // ERROR: "'for' loop"
#pragma omp for
  for (; k < n; k++) ; // ERROR: variable
#pragma omp for
  for (double x = 0; x < 1; x += 0.5) ; // ERROR: "'x'" integer
#pragma omp for
  for (int i = 0; i < n && cells[i]; i++) ; // ERROR: "'i'" bound
#pragma omp for
  for (int i = 0; i < 1e3; i++) ; // ERROR: double
#pragma omp for
  for (unsigned i = 0; i < 9; i--) ; // ERROR: "'i'" away
#pragma omp for
  for (int i = 0; i != n; i += 2) ; // ERROR: "!="
#pragma omp for
  for (int i = 1; i < n; i += i) ; // ERROR: "'i'" step
#pragma omp for
  for (k = k; k < n; k++) ; // ERROR: "'k'" start
#pragma omp for collapse(2)
  for (int i = 0; i < n; i++) cells[i] = 0; // ERROR: "2 nested loops"
#pragma omp for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i * i; j++) ; // ERROR: "'i'" outer
#pragma omp for collapse(2)
  for (int i = 0; i < n; i++) {
    int length = cells[i];
    for (int j = 0; j < length; j++) ; // ERROR: length between
  }
#pragma omp for collapse(2)
  for (k = 0; k < n; k++)
    for (k = 0; k < n; k++) ; // ERROR: "'k'" outer
#pragma omp parallel for firstprivate(k) // ERROR: "'k'" "loop variable"
  for (k = 0; k < n; k++) ;
#pragma omp for collapse(2) ordered(1) // ERROR: ordered collapse
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) ;
#pragma omp tile sizes(2, 2)
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++) ; // ERROR: tile "'j'"
#pragma omp unroll full
  for (int i = 0; i < n; i++) ; // ERROR: full constant
#pragma omp for
#pragma omp unroll // ERROR: unroll partial
  for (int i = 0; i < n; i++) ;
#pragma omp interchange permutation(1, 3) // ERROR: permutation
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) ;
#pragma omp simd reduction(inscan, +: k) // ERROR: scan
  for (int i = 0; i < n; i++) k++;
}
