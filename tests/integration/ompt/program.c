// Runs one construct after another, and has the tool report on each.
#include <omp.h>

void report(const char *subject);

static int cells[30];

static void teams_of_threads(void) {
#pragma omp parallel
  cells[omp_get_thread_num()]++;
  report("parallel");
#pragma omp parallel if (cells[0] < 0)
  cells[0]++;
  report("serialised parallel");
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp masked
    cells[0]++;
#pragma omp critical
    cells[1]++;
  }
  report("barrier, masked and critical");
}

static void loops(void) {
  int sum = 0;
#pragma omp parallel for
  for (int i = 0; i < 30; i++) cells[i]++;
  report("parallel for");
#pragma omp parallel
  {
#pragma omp for schedule(static, 4)
    for (int i = 0; i < 30; i++) cells[i]++;
#pragma omp for schedule(dynamic, 2)
    for (int i = 0; i < 20; i++) cells[i]++;
#pragma omp for schedule(guided) nowait
    for (int i = 0; i < 10; i++) cells[i]++;
  }
  report("schedules");
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < 6; i++) {
#pragma omp ordered
    cells[0]++;
  }
  report("ordered");
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 30; i++) sum += i;
  report("parallel for reduction");
#pragma omp parallel
#pragma omp for reduction(+ : sum)
  for (int i = 0; i < 30; i++) sum += i;
  report("for reduction");
}

static void blocks(void) {
#pragma omp parallel
#pragma omp sections
  {
    cells[0]++;
#pragma omp section
    cells[1]++;
  }
  report("sections");
#pragma omp parallel
  {
    int value = 0;
#pragma omp single
    cells[0]++;
#pragma omp single copyprivate(value)
    value = 1;
  }
  report("single");
}

static void tasks(void) {
#pragma omp parallel
#pragma omp single
  {
#pragma omp task depend(out : cells[0])
    cells[0]++;
#pragma omp task depend(in : cells[0]) depend(inout : cells[1])
    cells[1]++;
#pragma omp task if (0)
    cells[2]++;
#pragma omp task final(1)
    {
#pragma omp task
      cells[3]++;
    }
#pragma omp taskwait
  }
  report("tasks");
#pragma omp parallel
#pragma omp single
  {
#pragma omp taskgroup
#pragma omp task
    cells[0]++;
#pragma omp taskloop num_tasks(5)
    for (int i = 0; i < 30; i++) cells[i]++;
  }
  report("taskgroup and taskloop");
}

int main(void) {
  omp_set_num_threads(3);
  teams_of_threads();
  loops();
  blocks();
  tasks();
}
