// A template's labels survive being emitted twice, and names and modifiers print the right operand.
// TARGET: x86_64
#include <stdint.h>
#include "../check.h"

static inline __attribute__((always_inline)) unsigned triangle(unsigned n) {
  unsigned sum = 0;
  asm("testl %[n], %[n]\n\tjz .Ldone%=\n\t.p2align 4\n"
      "1:\taddl %[n], %[sum]\n\tdecl %[n]\n\tjnz 1b\n.Ldone%=:"
      : [sum] "+r"(sum), [n] "+r"(n) : : "cc");
  return sum;
}

static inline int has_bit(unsigned word, unsigned bit) {
  asm goto("btl %1, %0\n\tjc %l[set]" : : "r"(word), "r"(bit) : "cc" : set);
  return 0;
set:
  return 1;
}

int main(void) {
  volatile unsigned ten = 10;
  CHECK(triangle(ten) == 55 && triangle(ten - 10) == 0 && triangle(100) == 5050);
  CHECK(has_bit(ten, 1) && !has_bit(ten, 2) && has_bit(ten << 28, 31));
  uint64_t v = 0x1122334455667788, wide;
  asm("notb %b0" : "+q"(v));
  CHECK(v == 0x1122334455667777);
  asm("rolw %[by], %w[v]" : [v] "+r"(v) : [by] "i"(2 * 2) : "cc");
  asm("xorw %1, %w0" : "+r"(v) : "i"(0x0f01) : "cc");
  CHECK(v == 0x1122334455667876);
  asm("movl %k1, %k0" : "=r"(wide) : "r"(v));
  CHECK(wide == 0x55667876);
  unsigned scaled;
  asm("leal %c2(%q1,%q1,4), %0" : "=r"(scaled) : "r"(ten), "i"(sizeof(long) - 11));
  CHECK(scaled == 47);
  return 0;
}
