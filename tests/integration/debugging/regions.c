// A program to look at in a debugger. The tests find its lines by their last words.
#include <omp.h>
#include <stdbool.h>

enum colour { RED = -1, GREEN = 5 };

typedef struct particle {
  double position[2];
  enum colour colour;
  unsigned charge : 3;
  int spin : 4;
  union { int whole; unsigned char bytes[4]; };
  const struct particle *next;
} Particle;

typedef struct { int x, y; } Point;

Point corner = {3, 4};
static Particle origin = {{0.5, -2}, RED, 6, -3, {258}, &origin};
static const char *never_read = "still here";
_Thread_local int per_thread = 77;

__attribute__((noinline)) static long weigh(const Particle *particle, int scale) {
  static int calls = 40;
  long weight = particle->charge * scale;
  {
    double weight = 1.5;
    calls += weight > 1;  // shadowed
  }
  return weight + calls;  // in weigh
}

int main(int argc, char **argv) {
  int n = argc + 2, grid[2][n];
  for (int k = 0; k < n; k++) grid[0][k] = k, grid[1][k] = 10 * k;
  Particle shared = origin;
  long double precise = 0.25L;
  _Alignas(64) bool ready = true;
  long total = 0;
  int seed = 9;
#pragma omp parallel num_threads(2) firstprivate(seed) reduction(+ : total)  // the region
  {
    int me = omp_get_thread_num();
    seed += me;
    if (me == 1 && ready && precise > 0)
      total += weigh(&shared, seed + grid[1][2]);  // in the region
  }
  int last = -1;
#pragma omp parallel for num_threads(2) lastprivate(last)
  for (int i = 100; i < 104; i++)
    last = i + n;  // in the loop
#pragma omp task firstprivate(seed) shared(total)
  total += seed;  // in the task
#pragma omp taskwait
  return total != 230 || last != 106 || per_thread != 77;  // at the end
}
