// One of two twins, which call each other from inside their constructs. -DOLD selects the one that
// is stored as a release compiled it, so a change here needs all those objects made again.
#include <omp.h>
#include <sched.h>

#ifdef OLD
#define OWN(name) old_##name
#define OTHER(name) new_##name
#else
#define OWN(name) new_##name
#define OTHER(name) old_##name
#endif
#define TWINS(result, name, ...) result OTHER(name)(__VA_ARGS__); result OWN(name)(__VA_ARGS__)
#define EITHER(choice, name) ((choice) % 2 ? OWN(name) : OTHER(name))
#define CHECK(condition) ((condition) ? (void)0 : _Exit(__LINE__))

extern long total;
extern int mine;
#pragma omp threadprivate(mine)

TWINS(void, increment, int counts[2]) {
#pragma omp critical
  { int old = counts[0]; sched_yield(); counts[0] = old + 1; }
#pragma omp critical(ledger)
  { int old = counts[1]; sched_yield(); counts[1] = old + 1; }
}

// Adds 100 to the total.
TWINS(void, share, int owners[30]) {
#pragma omp for schedule(static) nowait
  for (int i = 0; i < 30; i++) owners[i] = mine;
#pragma omp for schedule(dynamic) reduction(+ : total)
  for (int i = 0; i < 69; i++) total++;
#pragma omp for ordered(1)
  for (int i = 0; i < 30; i++) {
#pragma omp ordered doacross(sink : i - 1)
    total++;
#pragma omp ordered doacross(source :)
  }
#pragma omp single
  total++;
}

// The arrays are too large for the frame, so each twin's routines keep some on the heap.
TWINS(int, descend, int depth) {
  volatile char cells[1000 + depth];
  cells[999] = depth;
  int below = depth ? OTHER(descend)(depth - 1) : 0;
  return below + cells[999];
}

TWINS(void, spawn, int depth) {
#pragma omp task in_reduction(+ : total)
  {
    total++;
    for (int half = 0; depth && half < 2; half++) EITHER(half, spawn)(depth - 1);
  }
}

#ifdef __FORKCC_OFFLOAD__
#include <openacc.h>
#pragma omp begin declare target
extern int on_device;
TWINS(int, add, int amount) { return on_device += omp_is_initial_device() ? 0 : amount; }
#pragma omp end declare target

TWINS(void *, host_address, void *memory) { return acc_hostptr(memory); }

static void offload(void) {
  int sums[2], *copy = acc_create(sums, sizeof sums);
  CHECK(copy != sums && OTHER(host_address)(copy) == sums);
  acc_delete(sums, sizeof sums);
#pragma omp target map(from : sums)
  sums[0] = OWN(add)(1), sums[1] = OTHER(add)(10);
  CHECK(sums[1] == sums[0] + 10 && on_device == 0);
}
#else
static void offload(void) {}
#endif

TWINS(void, run, void) {
  int counts[2] = {0}, own[30], other[30], threads = 0;
  total = 0;
#pragma omp parallel reduction(+ : threads)
  {
    threads++, mine = omp_get_thread_num();
    for (int i = 0; i < 10; i++) EITHER(mine, increment)(counts);
    OWN(share)(own), OTHER(share)(other);
    CHECK(OWN(descend)(9) == 45);
#pragma omp single
#pragma omp taskgroup task_reduction(+ : total)
    OTHER(spawn)(4);
  }
  CHECK(counts[0] == 10 * threads && counts[1] == counts[0] && total == 231);
  for (int i = 0; i < 30; i++) CHECK(own[i] == other[i]);
  offload();
}

#ifdef OLD
long total;
int mine, on_device;
#else
int main(void) { OWN(run)(), OTHER(run)(); }
#endif
