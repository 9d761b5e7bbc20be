// FLAGS: parts/symbols_other.c
// Attributes that decide how a symbol is linked, placed and started.
#include "parts/opaque.h"
#include <stdint.h>
#include <string.h>

__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) int overridden_value = 1;
__attribute__((weak)) extern int absent(void), absent_value;

int target = 4;
extern int other_name __attribute__((alias("target")));
static int real(void) { return 5; }
int pseudonym(void) __attribute__((alias("real")));

int c_name(void) __asm__("linker_name");
int c_name(void) { return 6; }
int call_by_linker_name(void);
extern size_t measure(const char *) __asm__("strlen");

inline int shared_inline(int x) { return x + 1; }
static inline __attribute__((always_inline)) int always(int x) { return x * 2; }

__attribute__((section("registry"), used)) static const int first = 10;
__attribute__((section("registry"), used)) static const int second = 20;
extern const int __start_registry[], __stop_registry[];

static char order[4];
__attribute__((constructor)) static void last(void) { strcat(order, "c"); }
__attribute__((constructor(200))) static void later(void) { strcat(order, "b"); }
__attribute__((constructor(101))) static void early(void) { strcat(order, "a"); }
__attribute__((destructor)) static void succeed(void) { _Exit(order[0] != '!'); }

static _Thread_local int own = 3;
extern _Thread_local int other_thread_local;
static void *in_thread(void *unused) { return (void *)(intptr_t)(own++ + other_thread_local++); }

_Alignas(4096) static char page[10];
__attribute__((aligned(256))) static int aligned_function(void) { return 0; }

int main(void) {
  CHECK(overridden() == 2 && overridden_value == 2 && !absent && !&absent_value);
  for (int i = 0; i < OPAQUE(3); i++)
    if (&absent_value) target += absent_value + absent();
  target = 7, other_name++;
  CHECK(target == 8 && pseudonym() == 5 && call_by_linker_name() == 6 && measure("abc") == 3);
  CHECK(shared_inline(1) == 2 && OPAQUE(&shared_inline)(2) == 3 && always(2) == 4);
  CHECK(__stop_registry - __start_registry == 2 && __start_registry[0] + __start_registry[1] == 30);
  CHECK(!strcmp(order, "abc"));

  own = 100, other_thread_local = 200;
  pthread_t thread;
  void *result;
  pthread_create(&thread, 0, in_thread, 0);
  pthread_join(thread, &result);
  CHECK((intptr_t)result == 12 && own == 100 && other_thread_local == 200);

  _Alignas(64) char local[3];
  CHECK(OPAQUE((uintptr_t)page) % 4096 == 0 && OPAQUE((uintptr_t)local) % 64 == 0);
  CHECK(OPAQUE((uintptr_t)aligned_function) % 256 == 0);
  order[0] = '!';
  return 1; // The destructor makes it a success.
}
