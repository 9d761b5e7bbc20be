// Each construct has places where it would hang or mean nothing.

void f(int n) {
#pragma omp parallel
  {
#pragma omp single
    {
#pragma omp for // ERROR: for single
      for (int i = 0; i < n; i++) ;
#pragma omp masked // ERROR: masked single
      ;
    }
#pragma omp task
    {
#pragma omp barrier // ERROR: barrier task
#pragma omp cancel parallel // ERROR: "cancel parallel"
    }
#pragma omp critical(door)
#pragma omp parallel
#pragma omp critical(door) // ERROR: critical "same name"
    ;
#pragma omp for
    for (int i = 0; i < n; i++) {
#pragma omp ordered // ERROR: ordered clause
      ;
#pragma omp ordered depend(source) // ERROR: "ordered(n)"
#pragma omp scan inclusive(n) // ERROR: scan inscan
    }
#pragma omp for nowait
    for (int i = 0; i < n; i++) {
#pragma omp cancel for // ERROR: nowait
    }
#pragma omp simd
    for (int i = 0; i < n; i++) {
#pragma omp critical // ERROR: critical simd
      ;
    }
#pragma omp loop
    for (int i = 0; i < n; i++) {
#pragma omp task // ERROR: task loop
      ;
    }
#pragma omp teams // ERROR: teams
    ;
#pragma omp distribute // ERROR: distribute teams
    for (int i = 0; i < n; i++) ;
#pragma omp section // ERROR: sections
  }
#pragma omp teams
#pragma omp single // ERROR: single teams
  ;
#pragma omp target
  {
    n++;
#pragma omp teams // ERROR: teams only
    ;
  }
#pragma omp loop // ERROR: bind
  for (int i = 0; i < n; i++) ;
  if (n)
#pragma omp barrier // ERROR: barrier braces
    n++;
}

#pragma omp barrier // ERROR: barrier function
