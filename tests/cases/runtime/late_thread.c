// The team's last thread reaches each construct only after another has made progress in it, or has
// passed through it. The constructs are orphaned, so they know nothing of their team.
// ENV: OMP_CANCELLATION=true
#include "../check.h"
#include <omp.h>
#include <sched.h>

enum { COUNT = 40 };
int has_progressed, total;

static void report(void) {
#pragma omp atomic write
  has_progressed = 1;
}

static void cancellable_dynamic_loop(void) {
#pragma omp for schedule(dynamic)
  for (long i = 0; i < 1L << 50; i++) {
    report();
    if (i == COUNT) total = COUNT;
#pragma omp cancel for if (i == COUNT)
  }
}

static void doacross_loop(void) {
#pragma omp for ordered(1)
  for (int i = 0; i < COUNT; i++) {
#pragma omp ordered doacross(sink : i - 1)
    total++;
    report();
#pragma omp ordered doacross(source :)
  }
}

static void linear_loop(void) {
#pragma omp for linear(total) schedule(dynamic)
  for (int i = 0; i < COUNT; i++) {
    total++;
    report();
  }
}

static void induction_loop(void) {
#pragma omp for induction(step(1), + : total) schedule(dynamic)
  for (int i = 0; i < COUNT; i++) {
    total++;
    report();
  }
}

static void reduction_of_private_variable(void) {
  int count = 0;
#pragma omp for reduction(+ : count)
  for (int i = 0; i < COUNT; i++) {
    count++;
    report();
  }
#pragma omp masked
  total = count;
}

static void sections_that_copy_in_and_out(void) {
#pragma omp sections firstprivate(total) lastprivate(total)
  {
    total += COUNT;
    report();
  }
}

static void reduction_without_waiting(void) {
#pragma omp for reduction(+ : total) nowait
  for (int i = 0; i < COUNT; i++) total++;
  report();
}

static void run_with_latecomer(void (*construct)(void)) {
  has_progressed = total = 0;
#pragma omp parallel
  {
    int me = omp_get_thread_num();
    for (int may_go = me == 0 || me + 1 < omp_get_num_threads(); !may_go; sched_yield()) {
#pragma omp atomic read
      may_go = has_progressed;
    }
    construct();
  }
  CHECK(total == COUNT);
}

int main(void) {
  run_with_latecomer(cancellable_dynamic_loop);
  run_with_latecomer(doacross_loop);
  run_with_latecomer(linear_loop);
  run_with_latecomer(induction_loop);
  run_with_latecomer(reduction_of_private_variable);
  run_with_latecomer(sections_that_copy_in_and_out);
  run_with_latecomer(reduction_without_waiting);
}
