// A condition that is not constant selects among the variants at run time, in the order of scores.
#include <omp.h>
#include "../check.h"

static int team_size(int few, int many) {
  int size = 0;
#pragma omp metadirective when(user = {condition(few)}: parallel num_threads(2)) \
    when(user = {condition(score(5): many)}: parallel num_threads(3))
  {
    if (omp_get_thread_num() > 0) goto done;
    size = omp_get_num_threads();
  done:;
  }
  return size;
}

static int summed(int in_parallel) {
  int sum = 0;
#pragma omp begin metadirective when(user = {condition(in_parallel)}: parallel num_threads(2))
  int amount = 5;
  counter_add(&sum, amount);
#pragma omp end metadirective
  return sum;
}

int main(void) {
  CHECK(team_size(0, 0) == 1 && team_size(1, 0) == 2 && team_size(1, 1) == 3);
  CHECK(summed(0) == 5 && summed(1) == 10);
  int ran = 0, flag = 1;
#pragma omp parallel num_threads(3)
  {
#pragma omp metadirective when(construct = {parallel}: for) otherwise(simd)
    for (int i = 0; i < 6; i++) bump(&ran);
#pragma omp metadirective when(user = {condition(flag)}: barrier) otherwise(nothing)
    CHECK(ran == 6);
  }
}
