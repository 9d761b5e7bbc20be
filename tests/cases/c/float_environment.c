// Under FENV_ACCESS constants are not folded, and an unused operation still raises its exception.
#include <fenv.h>
#include "../check.h"

static const double at_translation = 1.0 / 3;

__attribute__((noinline)) static void in_one_block(double *third) {
#pragma STDC FENV_ACCESS ON
  *third = 1.0 / 3;
}

#pragma STDC FENV_ACCESS ON
#pragma STDC FENV_ROUND FE_UPWARD // WARNING: "no effect"

int main(void) {
  double third;
  fesetround(FE_UPWARD);
  in_one_block(&third);
  CHECK(third > at_translation && 1.0 / 3 == third);
  CHECK((float)0.7 > 0.7f && (float)16777217 == 16777218.0f);
  fesetround(FE_TONEAREST);

  double zero = 0;
  feclearexcept(FE_ALL_EXCEPT);
  (void)(1 / zero);
  CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
}
