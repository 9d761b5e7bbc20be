// Operands reach the vector registers, the x87's stack, a pair of registers, and every general one.
// TARGET: x86_64
#include "../check.h"

typedef int ints __attribute__((vector_size(16)));

static void x87(void) {
  long double root, sine, cosine, power;
  double rest = 7.5;
  float narrow;
  long rounded;
  // Any register that a statement left on the stack would overflow it here.
  for (int i = 0; i < 20; i++) {
    asm("fsqrt" : "=t"(root) : "0"(6.25L));
    asm("fsincos" : "=t"(cosine), "=u"(sine) : "0"(0.0L));
    asm("fyl2x" : "=t"(power) : "0"(8.0L), "u"(2.0L) : "st(1)");
    asm("fprem" : "+t"(rest) : "u"(2.0));
    asm("fld %1; fadd %%st(0)" : "=&t"(narrow) : "f"(1.25f));
    asm("fistpll %0" : "=m"(rounded) : "t"(41.75L) : "st");
    CHECK(root == 2.5 && sine == 0 && cosine == 1 && power == 6);
    CHECK(rest == 1.5 && narrow == 2.5 && rounded == 42);
  }
}

int main(void) {
  ints sum = {1, 2, 3, 4};
  double root;
  float twice = 1.5f;
  asm("paddd %1, %0" : "+x"(sum) : "xm"((ints){10, 20, 30, 40}));
  asm("sqrtsd {%1, %0|%0, %1}" : "=x"(root) : "x"(2.25));
  asm("addss %0, %0" : "+x"(twice));
  CHECK(sum[0] == 11 && sum[3] == 44 && root == 1.5 && twice == 3);
  x87();

  unsigned __int128 product;
  asm("mulq %2" : "=A"(product) : "a"(1ul << 63), "r"(6ul));
  CHECK(product == (unsigned __int128)3 << 64);
  unsigned bits;
  asm("" : "=r"(bits) : "0"(1.0f));
  CHECK(bits == 0x3f800000);

  long v[14] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};
  asm(".irp r, %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13\n neg \\r\n .endr"
      : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3]), "+r"(v[4]), "+r"(v[5]), "+r"(v[6]),
        "+r"(v[7]), "+r"(v[8]), "+r"(v[9]), "+r"(v[10]), "+r"(v[11]), "+r"(v[12]), "+r"(v[13]));
  for (int i = 0; i < 14; i++) CHECK(v[i] == -1 - i);

  struct { unsigned low : 4, high : 4; } fields[2] = {0}, *next = fields;
  asm("movl $9, %0" : "=r"(next++->high));
  CHECK(next == fields + 1 && fields[0].high == 9 && fields[0].low == 0);
  int pair[2] = {5, 6}, second;
  asm("movl 4+%1, %0" : "=r"(second) : "m"(pair));
  CHECK(second == 6);
  asm goto("incl %0; jnz %l2" : "+r"(second) : : : taken);
  CHECK(0);
taken:
  CHECK(second == 7);
}
