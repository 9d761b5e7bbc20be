// A clause's argument must have the right form, type and range.
#include <omp.h>

void f(int n, double real, int *p) {
  int array[8], grid[4][4];
#pragma omp parallel num_threads(0) // ERROR: num_threads positive
  ;
#pragma omp parallel num_threads(real) // ERROR: integer double
  ;
#pragma omp parallel num_threads(2) num_threads(3) // ERROR: "only one" num_threads
  ;
#pragma omp parallel proc_bind(spraed) // ERROR: spraed spread
  ;
#pragma omp parallel if(task: n) // ERROR: if task
  ;
#pragma omp for collapse(n) // ERROR: collapse constant
  for (int i = 0; i < n; i++) ;
#pragma omp for schedule(dynamc) // ERROR: dynamc dynamic
  for (int i = 0; i < n; i++) ;
#pragma omp for schedule(runtime, 4) // ERROR: runtime chunk
  for (int i = 0; i < n; i++) ;
#pragma omp task priority(-1) // ERROR: priority negative
  ;
#pragma omp task depend(in: omp_all_memory) // ERROR: omp_all_memory
  ;
#pragma omp task depend(in: array[6:4]) // ERROR: "past the end"
  ;
#pragma omp task depend(out: p[:]) // ERROR: length
  ;
#pragma omp task depend(in: n + 1) // ERROR: "n + 1"
  ;
#pragma omp parallel reduction(+: grid[0:2][1:2]) // ERROR: grid contiguous
  ;
#pragma omp parallel reduction(mix: n) // ERROR: mix
  ;
#pragma omp parallel private(array[0]) // ERROR: array whole
  ;
#pragma omp parallel private(f) // ERROR: "'f' is not a variable"
  ;
#pragma omp depobj(n) destroy // ERROR: omp_depend_t
#pragma omp teams num_teams(4: 2) // ERROR: num_teams
  ;
}
