// Every volatile access happens, and happens in order. A protected page counts them.
#include "../check.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

static sigjmp_buf recovery;
static volatile sig_atomic_t has_rung;

static void escape(int number) { siglongjmp(recovery, number); }
static void ring(int number) { has_rung = number; }

struct device { int control; unsigned ready : 1; };

static void unused_read(volatile struct device *d) { d->control; }
static void unused_bit(volatile struct device *d) { (void)d->ready; }
static void unused_copy(volatile struct device *d) { struct device copy = *d; (void)copy; }
static void same_value(volatile struct device *d) { d->control = d->control; }

static int progress;
static void overwritten(volatile struct device *d) {
  *(volatile int *)&progress = 1;
  d->control = 1;
  *(volatile int *)&progress = 2;
}

static int faults(void (*touch)(volatile struct device *), void *page) {
  if (sigsetjmp(recovery, 1)) return 1;
  touch(page);
  return 0;
}

int main(void) {
  void *closed = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *read_only = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, escape);
  CHECK(faults(unused_read, closed));
  CHECK(faults(unused_bit, closed));
  CHECK(faults(unused_copy, closed));
  CHECK(!faults(unused_read, read_only));
  CHECK(faults(same_value, read_only));
  CHECK(faults(overwritten, closed) && progress == 1);

  signal(SIGALRM, ring);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, 0);
  if (!has_rung)
    while (!has_rung) {}
}
