// Values that wait out calls in one long handler share their slots: interpreters recurse deeply.
#include <stdint.h>

#include "../check.h"

static uintptr_t callee_frame;

__attribute__((noinline)) unsigned scramble(unsigned x) {
  callee_frame = (uintptr_t)__builtin_frame_address(0);
  return x * 31 + 7;
}

#define FOUR(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__
#define STEP t = scramble(x), u = scramble(t), x = scramble(3) + t, x = scramble(x) ^ u;
#define CASE(n) case n: x = x * n + scramble(x); break;
#define MACHINE(name)                                                 \
  unsigned name(const char *pc) {                                     \
    for (unsigned x = 1, t, u;;) switch (*pc++) {                     \
      CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7)         \
      CASE(8) CASE(9) CASE(10) CASE(11) CASE(12) CASE(13)             \
      case 14: FOUR(FOUR(FOUR(STEP))) break;                          \
      case 0: return x;                                               \
    }                                                                 \
  }

__attribute__((noinline)) MACHINE(optimised)
__attribute__((optimize("O0"))) MACHINE(plain)

int main(void) {
  const char *program = "\1\16\5\15\16\2";
  unsigned expected = plain(program);
  CHECK(optimised(program) == expected);
#ifdef __OPTIMIZE__
  CHECK((uintptr_t)__builtin_frame_address(0) - callee_frame < 512);
#endif
}
