#include <stdio.h>

typedef unsigned long long word;

// What the loops over pointers walk through.
static short cells[4096];

// Hides a value from the optimiser.
static word opaque(word value) {
  volatile word kept = value;
  return kept;
}

static inline word mix(word hash, word value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

static void finish_line(void) {
  puts("");
  fflush(stdout);
}
