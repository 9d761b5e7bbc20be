// Vectors that are kept in registers give the same results through inlined calls, over-aligned
// arrays, unions and constant shuffles.
// ALSO: -march=native
#include "../check.h"

typedef float Wide __attribute__((vector_size(32)));
typedef int Ints __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(16)));
typedef struct { Wide real, imaginary; } Pair;

static inline Wide multiply_add(Wide a, int unused, Wide b, Wide c) { return a * b + c; }
static inline Pair swapped(Pair z) { return (Pair){z.imaginary, z.real}; }

__attribute__((noinline)) int is_aligned(int unused, Wide a) {
  volatile unsigned long address = (unsigned long)&a;
  return address % __alignof__(Wide) == 0 && a[7] == 8;
}

__attribute__((noinline)) float total(Wide a) {
  _Alignas(32) float lanes[8];
  __builtin_memcpy(lanes, &a, sizeof a);
  return lanes[0] + lanes[3] + lanes[4] + lanes[7];
}

#define SHUFFLES(Type, name, ...)                                             \
  __attribute__((noinline)) Type name(Type a, Type b) {                       \
    return __builtin_shuffle(a, b, (Type){__VA_ARGS__});                      \
  }                                                                           \
  static void check_##name(Type a, Type b) {                                  \
    Type picked = name(a, b), expected = {__VA_ARGS__};                       \
    CHECK(!__builtin_memcmp(&picked, &expected, sizeof picked));              \
  }
SHUFFLES(Ints, reversed, 7, 6, 5, 4)
SHUFFLES(Ints, by_halves, 5, 4, 1, 3)
SHUFFLES(Ints, scattered, 0, 5, 6, 3)
SHUFFLES(Shorts, interleaved, 4, 12, 5, 13, 6, 14, 7, 15)
SHUFFLES(Shorts, rotated, 3, 4, 5, 6, 7, 8, 9, 10)

volatile float one = 1;

int main(void) {
  Wide counting = (Wide){1, 2, 3, 4, 5, 6, 7, 8} * one, sum = {0};
  for (int i = 0; i < 3; i++) sum = multiply_add(counting, i, counting, sum);
  CHECK(sum[0] == 3 && sum[5] == 108 && total(counting) == 18 && is_aligned(0, counting));
  Pair z = swapped((Pair){counting, sum});
  CHECK(z.real[7] == 192 && z.imaginary[4] == 5);

  union { Ints vector; float real[4]; short narrow[8]; } mixed = {{-1, 2, 3, 4}};
  mixed.real[2] = one, mixed.narrow[1] = 0;
  mixed.vector += 1;
  CHECK(mixed.vector[0] == 0x10000 && mixed.vector[2] == 0x3f800001 && mixed.narrow[6] == 5);

  Ints a = {0, 1, 2, 3};
  Shorts b = {0, 1, 2, 3, 4, 5, 6, 7};
  check_reversed(a, a + 4), check_by_halves(a, a + 4), check_scattered(a, a + 4);
  check_interleaved(b, b + 8), check_rotated(b, b + 8);
}
