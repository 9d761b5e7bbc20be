// Runs a kernel on allocated memory, and prints a digest of its results and of what it left there.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long u64;
typedef void *pointer;
typedef u64 Kernel(void *a, void *also_a, void *b, void *also_b, int n, uintptr_t zero);

enum { WORDS = 64 };
static long fixed[4];
static volatile uintptr_t relay;

static uintptr_t hidden(uintptr_t bits) { return relay = bits, relay; }
static inline void *either(int first, void *a, void *b) { return first ? a : b; }

static void run(const char *name, Kernel *kernel) {
  static const int lengths[] = {0, 1, 2, 5, 16, 37};
  u64 digest = 0;
  for (int round = 0; round < 12; round++) {
    long *memory = malloc(2 * WORDS * sizeof(long));
    for (int i = 0; i < 2 * WORDS; i++) memory[i] = (i * i + round) % 23;
    long *other = memory + round % 2 * WORDS;
    digest = digest * 31 + kernel(memory, memory, other, other, lengths[round / 2], hidden(0));
    const unsigned char *bytes = (void *)memory;
    for (size_t i = 0; i < 2 * WORDS * sizeof(long); i++) digest = digest * 31 + bytes[i];
    free(memory);
  }
  printf("%s %016lx\n", name, digest);
}
