// Loop nests that become AVX2 leaves agree with the same code unoptimised: scalar work beside the
// vectors, masked accesses at the edge of a page, and loops that are written with 256-bit vectors.
// ALSO: -march=native -ffp-contract=off
#include "../check.h"
#include <math.h>
#include <string.h>
#include <sys/mman.h>

typedef unsigned long u64;
typedef float Floats __attribute__((vector_size(32), aligned(4)));
typedef int Ints __attribute__((vector_size(32), aligned(4)));
enum { ROWS = 24, COLUMNS = 75, SIZE = ROWS * COLUMNS };
typedef struct {
  float f[SIZE];
  double d[SIZE];
  int i[SIZE];
  long l[SIZE];
  signed char c[SIZE];
} Data;

#define BOTH(name, ...)                                                                          \
  __attribute__((noinline)) static void name(Data *restrict a, Data *restrict b, int n, int k) { \
    __VA_ARGS__                                                                                  \
  }                                                                                              \
  __attribute__((noinline, optimize("O0"))) static void plain_##name(Data *a, Data *b, int n, int k) { \
    __VA_ARGS__                                                                                  \
  }
// The outer loop's `value` is computed in the leaf, by scalar instructions.
#define NEST(name, field, value)                              \
  BOTH(name, for (int r = 0; r < ROWS; r++) {                 \
    long x = b->l[r]; int y = b->i[r]; signed char c = b->c[r]; double d = b->d[r]; \
    __typeof__(a->field[0]) v = value;                        \
    for (int j = 0; j < n; j++) a->field[r * COLUMNS + j] = b->field[j] / 2 + v; \
  })
#define LOOP(name, ...) BOTH(name, for (int j = 0; j < n * ROWS; j++) { __VA_ARGS__; })

NEST(quotients, i, y / (k + 2) + y % (k - 4) + (unsigned)y / (k + 1u) % 7 + x % 1000 + x / 7 % 9)
NEST(long_quotients, l, x / (k + 2) / 4 + (u64)x % (k + 9) + (u64)x / 10 % 1000)
NEST(bytes, c, (c >> k & 7) + ((unsigned char)c >> 5) + (c < -3) + ((unsigned char)c > 200))
NEST(bits, i, __builtin_popcountl(x) + (__builtin_bswap32(y) >> 9) + (((unsigned)y << 5 | (unsigned)y >> 27) >> 4))
NEST(conversions, d, (double)(u64)x + (float)(u64)x + (unsigned)y + (float)c + (long)(d * 99))
NEST(comparisons, i, (d == 1) + 2 * (d != d) + 4 * (d < 2) + 8 * !(d >= 1) + (x > y ? 16 : k))
NEST(choices, d, (d > 0 ? d : y) + (y & 1 ? copysign(2, d) : -fabs(d)) + floor(d) + sqrt(d * d))
LOOP(long_lanes, a->l[j] = (b->l[j] >> k) / 4 + (b->l[j] < a->l[j] ? 1 : b->i[j] * (long)a->i[j] / 4))
LOOP(byte_lanes, a->c[j] = (signed char)(b->c[j] >> 2) ^ (unsigned char)a->c[j] >> 3)
LOOP(lane_shifts, a->i[j] = (b->i[j] >> (a->i[j] & 31)) ^ (unsigned)j << (b->c[j] & 15))
LOOP(mixed_widths, a->c[j] = b->d[j] * 3, a->f[j] = b->d[j] + b->c[j], a->l[j] = b->i[j])
LOOP(masked, if (b->c[j] > 9) a->d[j] = b->f[j]; else if (b->d[j] < 0) a->i[j] += 1 - (a->i[j] & 3))
LOOP(masked_in_runs, if (j % 100 < 40 + k) a->f[j] += b->f[j], b->f[j] *= 2; a->i[j] = a->f[j] + b->f[j])
BOTH(masked_backwards, for (int j = n * ROWS; j-- > 0;) if (b->i[j] & 4) a->f[j] = b->f[j];)
BOTH(written_wide, Floats sum = {0}; Ints mix = {1, 2, 3, 4, 5, 6, 7, 8};
     for (int j = 0; j + 8 <= n * ROWS; j += 8) {
       Floats *x = (Floats *)(a->f + j), *y = (Floats *)(b->f + j);
       Ints ints = *(Ints *)(b->i + j);
       sum += *x * *y, mix ^= (ints >> 3) + (*x < *y);
       *x = __builtin_shuffle(*x, *y, (Ints){9, 0, 3, 2, 13, 4, 7, 6}) - sum;
       *(Ints *)(a->i + j) = __builtin_shuffle(mix, (Ints){7, 2, 5, 0, 1, 6, 3, 4}) & ints;
     } *(Floats *)b->f = sum;)
// The second half's load follows a store to its place, so the two sums cannot be one.
typedef int Half __attribute__((vector_size(16), aligned(4)));
LOOP(halves_apart, if (j + 8 > SIZE / 2) break; Half *x = (Half *)(b->i + j), *y = (Half *)(a->i + j);
     Half low = x[0], high = x[1];
     *(Half *)(a->i + j + 4 + k) = low ^ y[0], *(Half *)(a->i + SIZE / 2 + j) = high ^ y[1])

__attribute__((noinline)) static void mark(int *restrict marks, const int *wanted, int n) {
  for (int j = 0; j < n; j++)
    if (wanted[j]) marks[j] += j;
}

static void fill(Data *data, u64 state) {
  for (int j = 0; j < SIZE; j++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    data->l[j] = state, data->i[j] = state >> 32, data->c[j] = state >> 56;
    data->f[j] = data->d[j] = (int)(state >> 59) / 2.0 - 7;
  }
}

static Data fast[2], slow[2];
#define RUN(name)                                                                \
  for (int n = 0; n <= COLUMNS; n += 5) {                                        \
    fill(fast, n), fill(fast + 1, ~n), memcpy(slow, fast, sizeof fast);          \
    name(fast, fast + 1, n, n % 4), plain_##name(slow, slow + 1, n, n % 4);      \
    CHECK(!memcmp(fast, slow, sizeof fast));                                     \
  }

int main(void) {
  RUN(quotients)
  RUN(long_quotients)
  RUN(bytes)
  RUN(bits)
  RUN(conversions)
  RUN(comparisons)
  RUN(choices)
  RUN(long_lanes)
  RUN(byte_lanes)
  RUN(lane_shifts)
  RUN(mixed_widths)
  RUN(masked)
  RUN(masked_in_runs)
  RUN(masked_backwards)
  RUN(written_wide)
  RUN(halves_apart)

  enum { PAGES = 1 << 16 };
  char *region = mmap(0, 2 * PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!mprotect(region + PAGES, PAGES, PROT_NONE));
  int *marks = (int *)(region + PAGES) - 21, wanted[100] = {[3] = 1, [20] = 1};
  mark(marks, wanted, 100);
  CHECK(marks[3] == 3 && marks[19] == 0 && marks[20] == 20);
}
