#include <omp.h>

#include "team.h"

#ifndef _OPENMP
#error the build system did not switch OpenMP on
#endif

int sum_of_thread_numbers(void) {
  int sum = 0;
#pragma omp parallel num_threads(TEAM_SIZE) reduction(+ : sum)
  sum += omp_get_thread_num();
  return sum;
}
