// String instructions, system calls and clobber lists use the registers named and spare the rest.
// TARGET: x86_64
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "../check.h"

static long call3(long number, long a, long b, long c) {
  register long result asm("rax") = number;
  register long first asm("rdi") = a, second asm("rsi") = b, third asm("rdx") = c;
  asm volatile("syscall" : "+r"(result) : "r"(first), "r"(second), "r"(third) : "rcx", "r11", "memory");
  return result;
}

__attribute__((noinline)) static long trample(long x) {
  asm volatile("movq $-1, %%rbx; movq %%rbx, %%r12; movq %%rbx, %%r13; movq %%rbx, %%r14\n\t"
               "movq %%rbx, %%r15; incq %0" : "+r"(x) : : "rbx", "r12", "r13", "r14", "r15", "cc");
  return x;
}

int main(void) {
  char text[] = "moved by the byte", copy[32] = {0}, back[32] = {0}, *to = copy;
  const char *from = text;
  size_t count = 8;
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  CHECK(!strcmp(copy, "moved by") && to == copy + 8 && from == text + 8 && count == 0);
  int ends[2];
  CHECK(call3(SYS_getpid, 0, 0, 0) == getpid() && call3(SYS_close, -1, 0, 0) == -9 && !pipe(ends));
  CHECK(call3(SYS_write, ends[1], (long)text, sizeof text) == sizeof text);
  CHECK(call3(SYS_read, ends[0], (long)back, sizeof back) == sizeof text && !strcmp(back, text));
  volatile long one = 1;
  long a = trample(one), b = trample(a * 3), c = trample(b * 3), d = trample(c * 3), e = trample(d * 3);
  CHECK(trample(e) == 203 && a == 2 && b == 7 && c == 22 && d == 67 && e == 202);
  return 0;
}
