// A kernel may take all the registers, as local variables in memory need none for their addresses.
// TARGET: x86_64
#include "../check.h"

int main(void) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, rows = 100, table[] = {1000, 2000};
  int columns = 20;
  float scale = 2.5f;
  _Bool is_equal;
  asm("addq %[rows], %0; movslq %[columns], %%r10; addq %%r10, %1; cvttss2si %[scale], %2;"
      "addq 8+%[table], %3; cmpl $20, %[columns]"
      : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "=@ccz"(is_equal)
      : [rows] "m"(rows), [table] "m"(table), [columns] "m"(columns), [scale] "m"(scale)
      : "r10", "r11", "r12", "r13", "r14", "r15");
  CHECK(a == 101 && b == 22 && c == 2 && d == 2004 && e + f + g == 18 && is_equal);
}
