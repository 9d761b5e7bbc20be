// Attributes and pragmas that decide sizes and offsets.
#include "../check.h"
#include <stddef.h>

#define LAYOUT(type, size, align) _Static_assert(sizeof(type) == size && _Alignof(type) == align, #type)

struct __attribute__((packed)) before { char c; int i; };
struct after { char c; int i; } __attribute__((packed, aligned(2)));
struct member { char c; int i __attribute__((packed)); _Alignas(32) char wide; };
struct fields { char a : 4; int b : 30; long long c : 40; };
enum __attribute__((packed)) tiny { TINY = 200 };
typedef int loose __attribute__((aligned(1)));
LAYOUT(struct before, 5, 1);
LAYOUT(struct after, 6, 2);
LAYOUT(struct member, 64, 32);
LAYOUT(struct fields, 16, 8);
LAYOUT(enum tiny, 1, 1);
LAYOUT(struct { char c; loose i; }, 5, 1);
LAYOUT(_Atomic struct { char c[8]; }, 8, 8);

#pragma pack(push, outer, 2)
LAYOUT(struct { char c; double d; }, 10, 2);
#pragma pack(push)
#pragma pack(1)
LAYOUT(struct { char c; double d; }, 9, 1);
#pragma pack(pop, outer)
LAYOUT(struct { char c; double d; }, 16, 8);

int main(void) {
  struct anonymous { char c; union { struct { short low, high; }; int both; }; } a = {.high = 1};
  CHECK(offsetof(struct anonymous, high) == 6 && a.both == 0x10000);
  CHECK((unsigned long)&(_Alignas(256) char){0} % 256 == 0);
  CHECK(offsetof(struct member, i) == 1);
}
