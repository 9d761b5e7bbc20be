// One machine, dispatched by computed goto and by a switch, with values that live across calls.
#include "../check.h"

__attribute__((noinline)) long scramble(long a, long b) { return (a * 31 + b) % 1000003; }

#define OPERATIONS(X)                                                         \
  X(0, a += operand)                                                          \
  X(1, b ^= a)                                                                \
  X(2, a = scramble(a, b) + operand)                                          \
  X(3, long t = a + b; b = scramble(t, operand); a = (t + b) % 9973)          \
  X(4, a = a / (operand + 1) + b % (operand + 3))                             \
  X(5, b = (b & 0xffff) << (operand & 7))                                     \
  X(6, if (a & 1) b = scramble(b, 1); a += operand * 3)                       \
  X(7, stack[depth++ & 7] = a)                                                \
  X(8, a = stack[--depth & 7])                                                \
  X(9, pc += a & 1)                                                           \
  X(10, long t = a; a = b; b = t)                                             \
  X(11, for (int i = 0; i < (operand & 3); i++) a = scramble(a, i + operand)) \
  X(12, char small = a; b = scramble(b, a) + small)                           \
  X(13, double half = a / 2.0; b = scramble(a, 2); a = half + b)              \
  X(14, a = scramble(scramble(a, operand), scramble(b, operand)))             \
  X(15, if (pc > end) return a * 7 + b + depth)

#define STATE long a = 1, b = 2, stack[8] = {0}; int depth = 0, operand
#define FETCH (operand = *pc >> 4, *pc++ & 15)

__attribute__((noinline)) long threaded(const unsigned char *pc, const unsigned char *end) {
#define ADDRESS(code, ...) &&label_##code,
#define LABEL(code, ...) label_##code: { __VA_ARGS__; } goto *labels[FETCH];
  static void *labels[] = {OPERATIONS(ADDRESS)};
  STATE;
  operand = 5;
  goto *labels[2];
  OPERATIONS(LABEL)
}

#define CASE(code, ...) case code: { __VA_ARGS__; } break;
#define SWITCHED(name)                                                 \
  long name(const unsigned char *pc, const unsigned char *end) {       \
    STATE;                                                             \
    operand = 5;                                                       \
    for (int code = 2;; code = FETCH) switch (code) { OPERATIONS(CASE) } \
  }
__attribute__((noinline)) SWITCHED(switched)
__attribute__((optimize("O0"))) SWITCHED(plain)

int main(void) {
  unsigned char program[600];
  unsigned state = 1;
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < 600; i++) program[i] = i < 590 ? (state = state * 1103515245 + 12345) >> 16 : 15;
    long expected = plain(program, program + 500);
    CHECK(threaded(program, program + 500) == expected);
    CHECK(switched(program, program + 500) == expected);
  }
}
