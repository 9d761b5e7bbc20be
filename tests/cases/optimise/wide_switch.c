// Values survive a join of thousands of arms, and one that is the head of a loop.
#include "../check.h"

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4) \
                      TEN(X, n##5) TEN(X, n##6) TEN(X, n##7) TEN(X, n##8) TEN(X, n##9)
#define ALL(X) HUNDRED(X, 1) HUNDRED(X, 2) HUNDRED(X, 3) HUNDRED(X, 4) HUNDRED(X, 5) HUNDRED(X, 6) \
               HUNDRED(X, 7) HUNDRED(X, 8) HUNDRED(X, 9) HUNDRED(X, 10) HUNDRED(X, 11)

__attribute__((noinline)) static double run(const int *program) {
  long a = 1, b = 2, swap;
  double total = 0.5;
  for (;;) switch (*program++) {
#define ARM(n) case n: swap = a, a = b + n, b = swap, total += a; continue;
      ALL(ARM)
      case 7: continue;
      default: return total + a - b;
    }
}

int main(void) { CHECK(run((int[]){100, 7, 1199, 555, 0}) == 1959.5 + 657 - 1200); }
