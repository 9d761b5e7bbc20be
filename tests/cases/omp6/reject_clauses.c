// Clauses of OpenMP 6.0 that are misused or not supported.
int shared_by_team;
#pragma omp groupprivate(shared_by_team)

void clauses(int n, int *a) {
#pragma omp parallel for induction(step(0.5), * : n) // ERROR: "no induction"
  for (int i = 0; i < 9; i++) a[i] = n;
#pragma omp task_iteration depend(in : n) // ERROR: taskloop
#pragma omp taskloop
  for (int i = 0; i < n; i++) {
    int k = i;
#pragma omp task_iteration depend(in : a[k]) // ERROR: k exist
  }
#pragma omp parallel for if (parallel : n) if (parallel for : n) // ERROR: one if
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp parallel num_threads(2, 2, 2) // ERROR: "not supported"
  ;
#pragma omp parallel task // ERROR: "not supported"
  ;
#pragma omp task untied(n) // ERROR: untied "not supported"
  ;
#pragma omp target defaultmap(private) // ERROR: "not supported"
  ;
#pragma omp target default(none) // ERROR: "not supported"
  ;
#pragma omp target map(ref_ptr, to : a) // ERROR: "not supported"
  ;
#pragma omp distribute lastprivate(conditional : n) dist_schedule(static) // ERROR: "not supported"
  for (int i = 0; i < 9; i++) n = i;
}

void sharing(int n) {
#pragma omp parallel private(shared_by_team) // ERROR: groupprivate
  ;
#pragma omp for reduction(+ : n) nowait // ERROR: n nowait
  for (int i = 0; i < 9; i++) n++;
}
