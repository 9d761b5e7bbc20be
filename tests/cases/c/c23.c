// The parts of C23 that are supported.
// FLAGS: -std=gnu23
#include "../check.h"

#define IS(expression, type) static_assert(_Generic(expression, type: true, default: false))

enum small : unsigned char { LAST = 255 };
constexpr int SIZE = 1'000;
alignas(64) static thread_local char aligned[SIZE];
[[nodiscard]] static int second(int, [[maybe_unused]] int b) { return b; }
struct [[gnu::packed]] tight { char c; int i; };

int main() {
  const auto ratio = 1.5f;
  auto text = "text";
  typeof_unqual(ratio) copy = {};
  IS(&ratio, const float *);
  IS(&copy, float *);
  IS(text, char *);
  IS(true, bool);
  IS(LAST, unsigned char);
  IS(u8'a', unsigned char);
  static_assert(sizeof(struct tight) == 5 && alignof(long) == 8);
  CHECK(copy == 0 && text != nullptr && second(1, 2) == 2);
  CHECK((unsigned long)aligned % 64 == 0 && sizeof aligned == 1000);
  int n = 3, zeros[n] = {};
  switch (zeros[2]) {
  case 0:
    int one = 1;
    n += one;
    [[fallthrough]];
  default:
  }
  CHECK(n == 4);
}
