// With DEFINE, functions that are declared simd. Without, a program that calls their variants.
#include "check.h"

struct small { int count; double scale; };
struct large { long terms[5]; };

#pragma omp declare simd
double halve(double x);
#pragma omp declare simd notinbranch simdlen(4)
float sum9(float a, float b, float c, float d, float e, float f, float g, float h, float i);
#pragma omp declare simd notinbranch uniform(table, step) linear(down : -2) linear(by : step) aligned(table : 32)
int look_up(const int *table, int step, int down, int by, int x);
#pragma omp declare simd notinbranch linear(from)
long follow(const long *from, long x);
#pragma omp declare simd notinbranch uniform(small, large, bias)
int weigh(struct small small, struct large large, float bias, int x);
__attribute__((simd("notinbranch"))) signed char negate(signed char x);
#pragma omp declare simd notinbranch
short mix(double x, signed char c);
#pragma omp declare simd notinbranch
double widen(signed char c);
#pragma omp declare simd notinbranch simdlen(32)
double square(double x);
#pragma omp declare simd inbranch linear(to)
void put(int *to, int x);

#ifdef DEFINE

#pragma omp declare simd
double halve(double x) { return x / 2; }
float sum9(float a, float b, float c, float d, float e, float f, float g, float h, float i) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}
int look_up(const int *table, int step, int down, int by, int x) { return table[x] + step + 100 * down + by; }
long follow(const long *from, long x) { return *from - x; }
int weigh(struct small small, struct large large, float bias, int x) {
  return small.count + small.scale * x + large.terms[4] + bias;
}
signed char negate(signed char x) { return -x; }
short mix(double x, signed char c) { return x * c; }
double widen(signed char c) { return c / 4.0; }
double square(double x) { return x * x; }
void put(int *to, int x) { *to = x; }

#else

enum { N = 128 };
double reals[N];
float floats[N + 8];
_Alignas(32) int ints[N];
long longs[N];
signed char bytes[N];

// gcc calls variants in the first loop, and the function itself in the second.
#define AGREE(T, call)                                        \
  do {                                                        \
    static T out[N];                                          \
    _Pragma("omp simd") for (int i = 0; i < N; i++) out[i] = call; \
    for (volatile int i = 0; i < N; i++) CHECK(out[i] == call);    \
  } while (0)

#define VECTOR(T, lanes) T __attribute__((vector_size(sizeof(T) * lanes)))

// The variants that gcc 12 does not call by itself.
#if defined __aarch64__
#define LANES 4
#define NAMED(mask, rest) __asm__("_ZGVn" mask "4" rest) __attribute__((aarch64_vector_pcs))
#elif defined __AVX512F__
#define LANES 16
#define NAMED(mask, rest) __asm__("_ZGVe" mask "16" rest)
#elif defined __AVX2__
#define LANES 8
#define NAMED(mask, rest) __asm__("_ZGVd" mask "8" rest)
#elif defined __AVX__
#define LANES 4
#define NAMED(mask, rest) __asm__("_ZGVc" mask "4" rest)
#else
#define LANES 4
#define NAMED(mask, rest) __asm__("_ZGVb" mask "4" rest)
#endif
typedef VECTOR(int, LANES) Ints;
#ifdef __AVX512F__
typedef unsigned Mask;
#define ODD_LANES(index) 0xAAAAu
#else
typedef Ints Mask;
#define ODD_LANES(index) ((index & 1) != 0)
#endif
void put_lanes(int *, Ints, Mask) NAMED("M", "l4v_put");
Ints look_up_lanes(const int *, int, int, int, Ints) NAMED("N", "ua32uln2ls1v_look_up");
Ints weigh_lanes(struct small, struct large, float, Ints) NAMED("N", "uuuv_weigh");

#ifdef __x86_64__
// Vectors that are split, that fit a general register, or that are returned in memory.
typedef VECTOR(double, 2) Pair;
typedef struct { Pair pairs[16]; } Pairs;
VECTOR(short, 8) mix_lanes(Pair, Pair, Pair, Pair, VECTOR(signed char, 8)) __asm__("_ZGVbN8vv_mix");
Pair widen_lanes(VECTOR(signed char, 2)) __asm__("_ZGVbN2v_widen");
VECTOR(signed char, 16) negate_lanes(VECTOR(signed char, 16)) __asm__("_ZGVbN16v_negate");
#define FOUR(x) x, x, x, x
Pairs square_lanes(FOUR(FOUR(Pair))) __asm__("_ZGVbN32v_square");

static void check_odd_shapes(void) {
  Pair a = {1, 2}, b = {3, 4};
  VECTOR(short, 8) mixed = mix_lanes(a, b, b, a, (VECTOR(signed char, 8)){1, 2, 3, 4, 5, 6, 7, -8});
  CHECK(mixed[0] == 1 && mixed[3] == 16 && mixed[4] == 15 && mixed[7] == -16);
  Pair wide = widen_lanes((VECTOR(signed char, 2)){-2, 6});
  CHECK(wide[0] == -0.5 && wide[1] == 1.5);
  CHECK(negate_lanes((VECTOR(signed char, 16)){0} + 7)[15] == -7);
  Pairs squares = square_lanes(FOUR(a), FOUR(b), FOUR(a + 4), a, a, a, b + 4);
  CHECK(squares.pairs[7][1] == 16 && squares.pairs[8][0] == 25 && squares.pairs[15][1] == 64);
}
#endif

int main(void) {
  for (int i = 0; i < N; i++) reals[i] = floats[i] = longs[i] = bytes[i] = ints[i] = i * 7 % N;
  struct small small = {3, 0.5};
  struct large large = {{1, 2, 3, 4, 5}};
  const float *f = floats;
  AGREE(double, halve(reals[i]));
  AGREE(float, sum9(f[i], f[i + 1], f[i + 2], f[i + 3], f[i + 4], f[i + 5], f[i + 6], f[i + 7], f[i + 8]));
  AGREE(long, follow(&longs[i], 3 + longs[i] * 2));
  AGREE(signed char, negate(bytes[i]));

  Ints index;
  int written[LANES] = {0};
  for (int i = 0; i < LANES; i++) index[i] = i;
  put_lanes(written, index + 10, ODD_LANES(index));
  Ints found = look_up_lanes(ints, -3, 50, 1, index);
  Ints weights = weigh_lanes(small, large, 2.5f, index);
  for (volatile int i = 0; i < LANES; i++) {
    CHECK(weights[i] == weigh(small, large, 2.5f, i));
    CHECK(written[i] == (i % 2 ? i + 10 : 0));
    CHECK(found[i] == look_up(ints, -3, 50 - 2 * i, 1 - 3 * i, i));
  }
#ifdef __x86_64__
  check_odd_shapes();
#endif
}

#endif
