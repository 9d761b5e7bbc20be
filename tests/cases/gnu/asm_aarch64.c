// The constraints and modifiers of AArch64.
// TARGET: aarch64
#include <sys/syscall.h>
#include <unistd.h>
#include "../check.h"

typedef int ints __attribute__((vector_size(16)));

static long process(void) {
  register long number asm("x8") = SYS_getpid, result asm("x0");
  asm volatile("svc 0" : "=r"(result) : "r"(number) : "memory");
  return result;
}

// The assembler takes the instructions of an extension, which this machine need not have.
__attribute__((target("+crc"))) unsigned checksum(unsigned sum, unsigned word) {
  asm("crc32w %w0, %w0, %w1" : "+r"(sum) : "r"(word));
  return sum;
}

int main(void) {
  int narrow, old, failed, counter = 5, is_less;
  long wide;
  asm("add %w0, %w1, %2" : "=r"(narrow) : "r"(40), "I"(2));
  asm("and %0, %1, %2; orr %0, %0, %x3" : "=&r"(wide) : "r"(-1l), "Lr"(0xff00ff00ff00ffl), "rZ"(0));
  CHECK(narrow == 42 && wide == 0xff00ff00ff00ff);
  asm("eor %0, %0, %1" : "+r"(wide) : "Lr"(0x12345l));
  CHECK(wide == (0xff00ff00ff00ff ^ 0x12345));
  asm volatile("1: ldxr %w0, %2; add %w0, %w0, 1; stxr %w1, %w0, %2; cbnz %w1, 1b"
               : "=&r"(old), "=&r"(failed), "+Q"(counter));
  asm("cmp %w1, %w2" : "=@cclt"(is_less) : "r"(-1), "r"(1));
  CHECK(counter == 6 && is_less == 1 && process() == getpid());

  ints sum = {1, 2, 3, 4};
  double root;
  asm("add %0.4s, %0.4s, %1.4s" : "+w"(sum) : "w"((ints){10, 20, 30, 40}));
  asm("fsqrt %d0, %d1; movi v8.2d, 0; mov x19, 0" : "=w"(root) : "w"(2.25) : "v8", "x19");
  CHECK(sum[0] == 11 && sum[3] == 44 && root == 1.5);
  unsigned __int128 pair = 7;
  asm("mov %H0, %0" : "+r"(pair));
  CHECK(pair == ((unsigned __int128)7 << 64 | 7));
  asm goto("tbnz %w0, 1, %l[set]" : : "r"(narrow) : : set);
  CHECK(0);
set:;
}
