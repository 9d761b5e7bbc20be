// FLAGS: -latomic
// _Atomic objects of every size lose no update between threads.
#include "../check.h"
#include <stdatomic.h>

enum { THREADS = 4, TURNS = 2000, TOTAL = THREADS * TURNS };
struct odd { int a, b, c; };
struct pair { int a, b; };

static _Atomic unsigned char byte;
static atomic_int down, locked;
static atomic_long explicit;
static _Atomic __int128 wide;
static _Atomic float single;
static _Atomic long double extended;
static _Atomic double _Complex plane;
static _Atomic struct odd triple;
static _Atomic struct pair couple;
static int cells[TOTAL + 1], guarded;
static int *_Atomic cursor = cells;
static atomic_flag lock = ATOMIC_FLAG_INIT;

static void *work(void *unused) {
  for (int turn = 0; turn < TURNS; turn++) {
    byte++, down -= 2, wide += (__int128)1 << 62, single += 0.5, extended += 1, plane += 1;
    atomic_fetch_add_explicit(&explicit, 3, memory_order_relaxed);
    ++*cursor++;
    struct odd old = triple;
    while (!atomic_compare_exchange_weak(&triple, &old, ((struct odd){old.a + 1, 0, old.c - 1}))) {}
    struct pair was = atomic_load(&couple);
    while (!atomic_compare_exchange_weak(&couple, &was, ((struct pair){was.b, was.a + 1}))) {}
    while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) sched_yield();
    guarded++;
    atomic_flag_clear_explicit(&lock, memory_order_release);
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
  CHECK(byte == TOTAL % 256 && down == -2 * TOTAL && explicit == 3 * TOTAL && guarded == TOTAL);
  CHECK(wide == (__int128)TOTAL << 62 && single == TOTAL / 2 && extended == TOTAL);
  CHECK(plane == TOTAL && cursor == cells + TOTAL);
  for (int i = 0; i < TOTAL; i++) CHECK(cells[i] == 1);
  struct odd odd = triple;
  struct pair pair = couple;
  CHECK(odd.a == TOTAL && odd.c == -TOTAL && pair.a + pair.b == TOTAL);

  atomic_int x = 6;
  CHECK((x *= 7) == 42 && (x >>= 1) == 21 && (x /= 2.0) == 10 && x-- == 10 && (x ^= 1) == 8);
  atomic_bool truth = 0;
  CHECK((truth += 2) == 1 && atomic_exchange(&truth, 0) && !truth && atomic_is_lock_free(&x));
  atomic_thread_fence(memory_order_seq_cst);
  atomic_signal_fence(memory_order_acquire);
}
