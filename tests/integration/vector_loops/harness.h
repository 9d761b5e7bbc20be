// Runs a kernel on arrays that overlap in many ways, and prints a digest of all that it left.
#include <stdio.h>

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

// u8_32 is a vector of 32 bytes, and u8_16 is half of one.
#define VECTORS(T)                                               \
  typedef T T##_32 __attribute__((vector_size(32), aligned(1))); \
  typedef T T##_16 __attribute__((vector_size(16), aligned(1)));
VECTORS(i8) VECTORS(i16) VECTORS(i32) VECTORS(i64)

enum { POOL = 2048 };
static u64 digest;

static void absorb(u64 bits) {
  digest = (digest ^ bits) * 0x100000001b3;
  digest ^= digest >> 31;
}

// In halves of a vector.
static const int gaps[] = {32, 0, 1, -1, 2, -3, 5};

// The bits of a NaN depend on the order of operands, which a compiler is free to choose.
#define RUNNER(T)                                                                     \
  VECTORS(T)                                                                          \
  static void run_##T(u64 (*kernel)(T *, T *, T *, int, u64)) {                       \
    enum { HALF = 16 / sizeof(T), COUNT = POOL * 2 / sizeof(T) };                     \
    static T pool[COUNT];                                                             \
    u64 state = digest = 1;                                                           \
    for (int round = 0; round < 21; round++) {                                        \
      for (int i = 0; i < COUNT; i++) {                                               \
        state = state * 6364136223846793005 + 1442695040888963407;                    \
        i64 small = (i64)(state >> 40) % 9 - 4;                                       \
        pool[i] = (T)0.5 ? (T)small / 3 : (T)(state >> 62 ? state ^ state >> 29 : small); \
      }                                                                               \
      T *a = pool + 48 * HALF + round % 2;                                            \
      T *b = a + gaps[round % 7] * HALF, *c = a + gaps[round / 3] * HALF + round % 3 / 2; \
      absorb(kernel(a, b, c, round % 5 ? 16 + round % 4 : round / 5, state));         \
      for (int i = 0; i < COUNT; i++) {                                               \
        union { T value; u64 bits; } word = {.bits = 0};                              \
        if (pool[i] == pool[i]) word.value = pool[i];                                 \
        absorb(word.bits);                                                            \
      }                                                                               \
    }                                                                                 \
    printf("%016lx\n", digest);                                                       \
  }
RUNNER(u8) RUNNER(u16) RUNNER(u32) RUNNER(u64) RUNNER(f32) RUNNER(f64)
