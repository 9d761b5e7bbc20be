// Each function has a bad access, on the line that ends with its name. The argument picks one.
#include <alloca.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#ifndef __SANITIZE_ADDRESS__
#error "the macro is missing"
#endif

volatile int ten = 10, sink;
short table[10] = {1};

static void heap(void) {
  int *cells = calloc(10, sizeof *cells);
#pragma omp parallel for num_threads(2)
  for (int i = 0; i <= ten; i++) cells[i] = i;  // heap
  free(cells);
}

static void freed(void) {
  int *cell = calloc(1, sizeof *cell);
  free(cell);
  sink = *cell;  // freed
}

static void stack(void) {
  char letters[10] = {0};
  sink = letters[ten];  // stack
}

static void below(void) {
  int cells[4] = {0};
  sink = cells[9 - ten];  // below
}

static void copy(void) {
  char from[16] = {0}, to[10];
  memcpy(to, from, 12);  // copy
  sink = to[0];
}

static void global(void) {
  table[ten] = 1;  // global
}

static void literal(void) {
  sink = "ninechars"[ten];  // literal
}

static void variable(void) {
  int cells[ten];
  cells[ten] = 1;  // variable
}

static void allocated(void) {
  char *bytes = alloca(ten);
  bytes[ten] = 1;  // allocated
}

static void pool(void) {
  static char arena[64];
  ASAN_POISON_MEMORY_REGION(arena + 8, 56);
  arena[ten] = 1;  // pool
}

static void leak(void) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < ten; i++) sink = !malloc(100);  // leak
}

// The rest is right, and would meet any poison that was left behind.

typedef struct { char bytes[21]; } Odd;
static jmp_buf back;

__attribute__((noinline)) static int last_of(Odd odd) { return odd.bytes[20]; }

__attribute__((no_sanitize_address)) static void unchecked(void) { sink = table[ten]; }

static void descend(int depth) {
  char bytes[13], more[depth + 1];
  bytes[depth] = more[depth] = 1;
  if (depth == 12) longjmp(back, 1);
  descend(depth + 1);
}

__attribute__((noinline)) static void sweep(void) {
  char wide[8000];
  for (int i = 0; i < 800 * ten; i++) wide[i] = 0;
  sink = wide[ten];
}

static void *quit(void *unused) {
  char bytes[13], others[40];
  bytes[ten] = others[ten] = 1;
  pthread_exit(unused);
}

static void right(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, quit, NULL);
  pthread_join(thread, NULL);
  Odd odd = {{0}};
  odd.bytes[ten] = 1;
  sink = last_of(odd);
  unchecked();
  __lsan_ignore_object(malloc(ten));
  if (!setjmp(back)) descend(0);
  sweep();
}

int main(int argc, char **argv) {
#define TRY(name) if (!strcmp(argv[argc - 1], #name)) name()
  TRY(heap); TRY(freed); TRY(stack); TRY(below); TRY(copy); TRY(global); TRY(literal);
  TRY(variable); TRY(allocated); TRY(pool); TRY(leak); TRY(right);
}
