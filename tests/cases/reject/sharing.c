// A clause may demand that its variable be shared, or private, in the code around it.

int global;

void f(int n) {
  int outer = 0;
#pragma omp parallel
  {
    int mine = 0;
#pragma omp for reduction(task, +: mine) // ERROR: mine shared
    for (int i = 0; i < n; i++) mine++;
#pragma omp single copyprivate(outer) // ERROR: outer copyprivate
    ;
  }
#pragma omp parallel private(outer)
#pragma omp for lastprivate(outer) // ERROR: outer shared
  for (int i = 0; i < n; i++) outer = i;
#pragma omp parallel default(firstprivate)
  outer = global; // ERROR: global "default(firstprivate)"
#pragma omp parallel for default(none)
  for (int i = 0; i < n; i++) ; // ERROR: "'n'" "default(none)"
#pragma omp parallel default(none)
#pragma omp task firstprivate(outer) // ERROR: outer "default(none)"
  ;
#pragma omp task default(none)
  global++; // ERROR: global "default(none)"
#pragma omp teams private(outer)
#pragma omp distribute lastprivate(outer) // ERROR: outer shared
  for (int i = 0; i < n; i++) outer = i;
}

void g(int n, int last) {
#pragma omp teams distribute firstprivate(last) lastprivate(last) // ERROR: last both
  for (int i = 0; i < n; i++) last = i;
#pragma omp parallel private(__func__) // ERROR: __func__
  ;
}
