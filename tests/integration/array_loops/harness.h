// Runs a kernel on arrays that overlap in many ways, and prints a digest of all that it left.
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

// No kernel reaches further than REACH elements from a pointer, either way.
enum { FAR = REACH - 5, POOL = 5 * REACH, PICKS = 144 };
#define TYPES(X) X(i8) X(u8) X(i16) X(u16) X(i32) X(u32) X(i64) X(u64) X(f32) X(f64)
#define DECLARE(T) static T pool_##T[POOL], fresh_##T[POOL], out_##T[2], own_##T[2 * REACH];
TYPES(DECLARE)
static int picks[PICKS];
static u64 digest;

static void prepare(void) {
  u64 state = 1;
  for (int i = 0; i < POOL; i++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    i64 value = state >> 60 ? (i64)(state >> 40) % 41 - 20 : (i64)(state << 7);
#define FILL(T) fresh_##T[i] = (T)0.5 ? (T)(value % 1000) / 3 : (T)value;
    TYPES(FILL)
    picks[i % PICKS] = (state >> 20) % 7;
  }
}

// The bits of a NaN depend on the order of operands, which a compiler is free to choose.
#define DIGEST(T)                                       \
  static void absorb_##T(const T *values, int count) {  \
    for (int i = 0; i < count; i++) {                   \
      union { T value; u64 bits; } word = {.bits = 0};  \
      if (values[i] == values[i]) word.value = values[i]; \
      digest = (digest ^ word.bits) * 0x100000001b3;    \
      digest ^= digest >> 31;                           \
    }                                                   \
  }                                                     \
  static void reset_##T(void) {                         \
    memcpy(pool_##T, fresh_##T, sizeof pool_##T);       \
    memcpy(own_##T, fresh_##T + 7, sizeof own_##T);     \
  }
TYPES(DIGEST)

static const int lengths[] = {-1, 0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 23, 32, 33, 47, 71, 135};
static const int gaps[] = {0, 1, -1, 2, -2, 3, -3, 4, -4, 7, -8,
                           15, -15, 16, -17, 40, -45, FAR, -FAR};
#define COUNT(array) (int)(sizeof array / sizeof *array)

// Runs a kernel that writes an array of A and reads arrays of B and C.
#define RUN(kernel, A, B, C)                                                   \
  digest = 0;                                                                  \
  for (int round = 0; round < 3 * COUNT(gaps); round++) {                      \
    int n = lengths[round < COUNT(gaps) ? COUNT(lengths) - 1 - round % 4       \
                                        : round % COUNT(lengths)];             \
    int at = POOL / 2 + round % 5, gap = gaps[round % COUNT(gaps)];            \
    int other = round % 4 ? FAR : gaps[round * 7 % COUNT(gaps)];               \
    reset_##A(), reset_##B(), reset_##C();                                     \
    kernel(pool_##A + at, pool_##B + at + gap, pool_##C + at + other, n,       \
           round % 4, fresh_##A[round]);                                       \
    absorb_##A(pool_##A + at - REACH, 2 * REACH);                              \
    absorb_##A(own_##A, 2 * REACH), absorb_##A(out_##A, 2);                    \
  }                                                                            \
  printf("%s %016lx\n", #kernel, digest);
