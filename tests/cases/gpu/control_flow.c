// Threads take different ways through break, continue, return, switch, goto and a loop with two entries.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include "../check.h"

enum { N = 777 };

#pragma omp begin declare target
static int wander(unsigned seed) {
  int score = 0, fuel = seed % 9;
  for (int outer = 0; outer < 12; outer++) {
    for (int inner = 0; inner < 10; inner++) {
      seed = seed * 1103515245u + 12345;
      switch (seed >> 16 & 63) {
      case 0: return -score;
      case 1: goto escaped;
      case 2: case 3: case 4: goto next_outer;
      case 10: score += 100; // falls through
      case 11: score ^= 21; break;
      case 40: case 50: continue;
      default: score += inner;
      }
      if (score % 13 == 0) break;
      score++;
    }
    score += 1000;
  next_outer:;
  }
escaped:
  if (seed >> 25 & 1) goto second;
first:
  score = score * 3 % 10007;
  if (fuel-- == 4 && score % 2) return score + 50000;
second:
  score += 7;
  if (--fuel > 0) goto first;
  return score;
}
#pragma omp end declare target

int main(void) {
  static int seed[N], got[N];
  for (int k = 0; k < N; k++) seed[k] = k * 101 + 1;
#pragma omp target teams distribute parallel for map(to: seed) map(from: got)
  for (int k = 0; k < N; k++) got[k] = wander(seed[k]), seed[k] = 0;
  for (int k = 0; k < N; k++) CHECK(seed[k] == k * 101 + 1 && got[k] == wander(seed[k]));
  return 0;
}
