// Some clauses rule out others, and some need others.
#include <omp.h>

int global;

void f(int n, const int fixed) {
  static int sum, other;
#pragma omp for ordered schedule(nonmonotonic: dynamic) // ERROR: ordered nonmonotonic
  for (int i = 0; i < n; i++) ;
#pragma omp simd safelen(4) simdlen(8) // ERROR: simdlen safelen
  for (int i = 0; i < n; i++) ;
#pragma omp taskloop grainsize(2) num_tasks(2) // ERROR: grainsize num_tasks
  for (int i = 0; i < n; i++) ;
#pragma omp taskloop nogroup reduction(+: sum) // ERROR: nogroup reduction
  for (int i = 0; i < n; i++) ;
#pragma omp single copyprivate(n) nowait // ERROR: copyprivate nowait
  ;
#pragma omp parallel copyin(global) // ERROR: global threadprivate
  ;
#pragma omp parallel allocate(n) // ERROR: "'n'" allocate
  ;
#pragma omp parallel private(fixed) // ERROR: fixed const
  ;
#pragma omp parallel reduction(+: sum) reduction(*: sum) // ERROR: sum once
  ;
#pragma omp parallel reduction(inscan, +: sum) // ERROR: inscan
  ;
#pragma omp simd reduction(task, +: sum) // ERROR: task
  for (int i = 0; i < n; i++) ;
#pragma omp for reduction(inscan, +: sum) reduction(+: other) // ERROR: inscan
  for (int i = 0; i < n; i++) ;
#pragma omp task detach(n) // ERROR: omp_event_handle_t
  ;
#pragma omp critical hint(omp_sync_hint_contended) // ERROR: name hint
  ;
#pragma omp critical(door) hint(omp_sync_hint_contended)
  ;
#pragma omp critical(door) // ERROR: door hint
  ;
#pragma omp flush(n) acquire // ERROR: flush list
#pragma omp taskwait nowait // ERROR: nowait depend
#pragma omp atomic read release // ERROR: release
  n = sum;
#pragma omp tile // ERROR: sizes
  for (int i = 0; i < n; i++) ;
}
