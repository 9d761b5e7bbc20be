// Programs list const variables under default(none) only for the versions of gcc that demand it.
#include "../check.h"

int main(int argc, char **argv) {
  const int step = argc;
  int sum = 0;
#if __GNUC__ >= 9
#pragma omp parallel num_threads(2) default(none) reduction(+ : sum) shared(step)
#else
#pragma omp parallel num_threads(2) default(none) reduction(+ : sum)
#endif
  sum += step;
  CHECK(sum == 2);
}
