// vector_size types of every width.
#include "parts/opaque.h"

#define VECTOR(type, lanes) type __attribute__((vector_size(sizeof(type) * (lanes))))

#define EACH(lanes, vector, scalar)                                   \
  do {                                                                \
    __auto_type result = vector;                                      \
    for (int i = 0; i < lanes; i++) CHECK(result[i] == (__typeof__(result[0]))(scalar)); \
  } while (0)

#define ARITHMETIC(type, lanes)                                       \
  VECTOR(type, lanes) a, b;                                           \
  for (int i = 0; i < lanes; i++) a[i] = OPAQUE(9 * i - 7), b[i] = i % 3 + 1; \
  EACH(lanes, a + b * 2, a[i] + b[i] * 2);                            \
  EACH(lanes, 3 - a / b, 3 - a[i] / b[i]);                            \
  EACH(lanes, -a, -a[i]);                                             \
  EACH(lanes, a < b, -(a[i] < b[i]));                                 \
  EACH(lanes, a >= b, -(a[i] >= b[i]));                               \
  EACH(lanes, a != b, -(a[i] != b[i]));                               \
  EACH(lanes, ({ __auto_type c = a; c *= b; c; }), a[i] * b[i])

#define REAL(type, lanes) do { ARITHMETIC(type, lanes); } while (0)
#define INTEGER(type, lanes)                                          \
  do {                                                                \
    ARITHMETIC(type, lanes);                                          \
    EACH(lanes, (a % b) ^ (~a & b), (a[i] % b[i]) ^ (~a[i] & b[i]));  \
    EACH(lanes, (a >> b) | (b << 2), (a[i] >> b[i]) | (b[i] << 2));   \
    EACH(lanes, (a >> 1) + (b << b), (a[i] >> 1) + (b[i] << b[i]));   \
  } while (0)

typedef VECTOR(int, 4) ints;
typedef VECTOR(float, 4) floats;
typedef float unaligned __attribute__((vector_size(16), aligned(4), may_alias));

static ints global = {1, 2, 3};
static NOINLINE floats scale(floats v, float by) { return v * by; }

int main(void) {
  INTEGER(signed char, 16);
  INTEGER(unsigned char, 4);
  INTEGER(short, 8);
  INTEGER(unsigned short, 4);
  INTEGER(int, 4);
  INTEGER(unsigned, 8);
  INTEGER(long, 1);
  INTEGER(unsigned long, 2);
  REAL(float, 2);
  REAL(float, 4);
  REAL(double, 2);
  REAL(double, 8);

  floats f = scale(__builtin_convertvector(global, floats), 0.5f);
  CHECK(f[0] == 0.5f && f[3] == 0 && ((ints)f)[1] == 0x3f800000);
  CHECK((long)((VECTOR(int, 2)){1, 2}) == 0x200000001 && (OPAQUE(1) ? global : -global)[2] == 3);
  EACH(4, __builtin_shuffle(global, (ints){3, 2, 1, 4}), (i ? 4 - i : 0));
  EACH(4, __builtin_shuffle(global, -global, (ints){4, 5, 6, 7}), -global[i]);
  EACH(2, __builtin_shufflevector(global, global * 2, 1, 5), 2 + 2 * i);
  EACH(4, ((ints){-1, OPAQUE(0), 1}), (i < 3 ? i - 1 : 0));
  float row[6] = {0, 1, 2, 3, 4, 5};
  *(unaligned *)(row + 1) += f;
  CHECK(row[1] == 1.5f && row[4] == 4);
}
