// Loops of 2^63 iterations or more run until they are cancelled.
// ENV: OMP_CANCELLATION=true
#include "../check.h"
#include <stdint.h>

#define PRAGMA(text) _Pragma(#text)
#define SEARCH(clauses, loops, is_found)                                                           \
  do {                                                                                             \
    int found = 0;                                                                                 \
    PRAGMA(omp parallel num_threads(2))                                                            \
    PRAGMA(omp for clauses)                                                                        \
    loops {                                                                                        \
      if (is_found) {                                                                              \
        found = 1;                                                                                 \
        PRAGMA(omp cancel for)                                                                     \
      }                                                                                            \
      PRAGMA(omp cancellation point for)                                                           \
    }                                                                                              \
    CHECK(found);                                                                                  \
  } while (0)

int main(void) {
  SEARCH(, for (uint64_t key = 0; key < UINT64_MAX; key++), key == 1000);
  SEARCH(schedule(static, 7), for (uint64_t key = UINT64_MAX; key > 0; key--), ~key == 1000);
  SEARCH(schedule(monotonic : dynamic, 3), for (int64_t key = INT64_MIN; key < INT64_MAX; key++),
         key == INT64_MIN + 1000);
  SEARCH(, for (uint64_t key = 5; key != 4; key++), key == 1000);
  SEARCH(, for (__int128 key = 0; key < (__int128)1 << 64; key++), key == 1000);
  SEARCH(collapse(2), for (long i = 0; i < 1L << 32; i++) for (long j = 0; j < 1L << 32; j++),
         i == 0 && j == 1000);

  int count = 0;
  __int128 last;
#pragma omp parallel for reduction(+ : count) lastprivate(last)
  for (last = 0; last < (__int128)1 << 66; last += 1L << 62) count++;
  CHECK(count == 16 && last == (__int128)1 << 66);
}
