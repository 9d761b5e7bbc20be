// A variable that cannot reach a region by itself is named.

extern int unsized[];

void f(int n) {
#pragma omp target defaultmap(none) // ERROR: 'n' defaultmap(none)
  n++;
#pragma omp target // ERROR: unsized size
  unsized[0] = 1;
}
