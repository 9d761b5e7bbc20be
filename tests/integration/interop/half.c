// One half of a program. OWN(name) is a function of this half, and OTHER(name) its twin.
#include <omp.h>
#include <sched.h>
#include "check.h"

#if FIRST
#define OWN(name) first_##name
#define OTHER(name) second_##name
#else
#define OWN(name) second_##name
#define OTHER(name) first_##name
#endif

enum { MOST = 64 };

extern int mine;
#pragma omp threadprivate(mine)
extern long total;

void OTHER(owners)(int count, int chunk, int *owner);
void OTHER(work)(void);
void OTHER(increment)(int *named, int *unnamed, int *atomic);
int OTHER(exchange_mine)(int value);
void OTHER(append)(long *digits, int digit);
void OTHER(contribute)(void);
void OTHER(log_in_order)(long *digits, int digit);
void OTHER(run)(void);

// Records which thread runs each iteration of a static loop.
void OWN(owners)(int count, int chunk, int *owner) {
  if (chunk) {
#pragma omp for schedule(static, chunk) nowait
    for (int i = 0; i < count; i++) owner[i] = omp_get_thread_num();
  } else {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < count; i++) owner[i] = omp_get_thread_num();
  }
}

static void static_loops_split_alike(void) {
  for (int count = 0; count < MOST; count += 5)
    for (int chunk = 0; chunk < 4; chunk++) {
      int own[MOST], other[MOST];
#pragma omp parallel
      {
        OWN(owners)(count, chunk, own);
        OTHER(owners)(count, chunk, other);
      }
      for (int i = 0; i < count; i++) CHECK(own[i] == other[i]);
    }
}

// Adds 200 to the total.
void OWN(work)(void) {
#pragma omp for reduction(+ : total) schedule(guided)
  for (int i = 0; i < 20; i++) total += i;
#pragma omp single
  total += 4;
#pragma omp sections reduction(+ : total)
  {
    total += 1;
#pragma omp section
    total += 2;
  }
#pragma omp masked
  total += 3;
#pragma omp barrier
}

static void orphaned_constructs_join_the_team(void) {
  total = 0;
#pragma omp parallel
  for (int round = 1; round <= 10; round++) {
    OWN(work)();
    OTHER(work)();
    CHECK(total == 400 * round);
#pragma omp barrier
  }
}

static void slowly_increment(int *counter) {
  int old = *counter;
  sched_yield();
  *counter = old + 1;
}

void OWN(increment)(int *named, int *unnamed, int *atomic) {
#pragma omp critical(ledger)
  slowly_increment(named);
#pragma omp critical
  slowly_increment(unnamed);
#pragma omp atomic
  ++*atomic;
}

static void critical_sections_exclude_each_other(void) {
  int named = 0, unnamed = 0, atomic = 0;
#pragma omp parallel num_threads(4)
  for (int i = 0; i < 20; i++)
    (omp_get_thread_num() % 2 ? OWN(increment) : OTHER(increment))(&named, &unnamed, &atomic);
  CHECK(named == 80 && unnamed == 80 && atomic == 80);
}

int OWN(exchange_mine)(int value) {
  int old = mine;
  mine = value;
  return old;
}

static void threadprivate_variables_are_the_same(void) {
  mine = 42;
#pragma omp parallel copyin(mine)
  {
    CHECK(OTHER(exchange_mine)(omp_get_thread_num()) == 42);
#pragma omp barrier
    CHECK(mine == omp_get_thread_num());
  }
}

void OWN(append)(long *digits, int digit) {
#pragma omp task depend(inout : *digits)
  {
    long old = *digits;
    nap(1);
    *digits = 10 * old + digit;
  }
}

void OWN(contribute)(void) {
#pragma omp task in_reduction(+ : total)
  total += 5;
}

static void tasks_depend_on_each_other(void) {
  long digits = 0;
  total = 0;
#pragma omp parallel
#pragma omp single
  {
    for (int digit = 1; digit < 9; digit++) (digit % 2 ? OWN(append) : OTHER(append))(&digits, digit);
#pragma omp taskwait depend(in : digits)
    CHECK(digits == 12345678);
#pragma omp taskgroup task_reduction(+ : total)
    for (int i = 0; i < 10; i++) (i % 2 ? OWN(contribute) : OTHER(contribute))();
    CHECK(total == 50);
  }
}

void OWN(log_in_order)(long *digits, int digit) {
#pragma omp ordered
  *digits = 10 * *digits + digit;
}

static void ordered_regions_keep_the_order(void) {
  long digits = 0;
#pragma omp parallel for ordered schedule(dynamic)
  for (int digit = 1; digit < 9; digit++) OTHER(log_in_order)(&digits, digit);
  CHECK(digits == 12345678);
}

void OWN(run)(void) {
  static_loops_split_alike();
  orphaned_constructs_join_the_team();
  critical_sections_exclude_each_other();
  threadprivate_variables_are_the_same();
  tasks_depend_on_each_other();
  ordered_regions_keep_the_order();
}

#if FIRST
int mine;
long total;

int main(void) {
  OWN(run)();
  OTHER(run)();
}
#endif
