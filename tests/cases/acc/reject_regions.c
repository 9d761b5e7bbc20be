// A compute construct is one block with known data, and its loops nest from gang to vector.
// FLAGS: -fopenacc

void unnamed(int *p, int n) {
#pragma acc parallel loop default(none) copy(p[0 : 4]) // ERROR: 'n' default(none)
  for (int k = 0; k < 4; k++) p[k] = n;
}

void leaves(int n) {
#pragma acc parallel
  return; // ERROR: return
}

void nests(int *p) {
#pragma acc parallel loop vector
  for (int r = 0; r < 4; r++)
#pragma acc loop gang // ERROR: gang vector
    for (int c = 0; c < 4; c++) p[4 * r + c] = 0;
}
