// Sections that are too large for a stack, or that start far into their array.
#include "../check.h"

enum { LARGE = 3 << 20 };

int main(void) {
  int *bins = calloc(LARGE, sizeof *bins);
#pragma omp parallel for reduction(+ : bins[0 : LARGE]) num_threads(2)
  for (int i = 0; i < 1000; i++) bins[i * 3001] += i;
  CHECK(bins[0] == 0 && bins[3001] == 1 && bins[999 * 3001] == 999);

  int *same = bins;
#pragma omp parallel for simd reduction(max : bins[LARGE - 3 : 3])
  for (int i = 0; i < 300; i++)
    if (bins[LARGE - 3 + i % 3] < i) bins[LARGE - 3 + i % 3] = i;
  CHECK(bins == same && bins[LARGE - 3] == 297 && bins[LARGE - 1] == 299);

  int first = 5;
  bins[first] = 3;
#pragma omp parallel for reduction(* : bins[first])
  for (int i = 0; i < 10; i++) bins[5] *= 2;
  CHECK(bins[5] == 3 << 10);

  _Bool any = 0, all = 1, bits = 1;
#pragma omp parallel for reduction(+ : any) reduction(* : all) reduction(& : bits)
  for (int i = 0; i < 512; i++) any += 1, all *= 1, bits &= 1;
  CHECK(*(char *)&any == 1 && *(char *)&all == 1 && *(char *)&bits == 1);

  long total = 0;
#pragma omp teams distribute simd reduction(+ : total) num_teams(2)
  for (int i = 0; i < 100; i++) total += i;
  CHECK(total == 4950);
  free(bins);
}
