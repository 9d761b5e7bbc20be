// Runs gcc's and forkcc's build of each call on the same seeded operands, in each rounding mode.
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "state.h"

enum { ROUNDS = 400 };

// What a call needs of its operands, or leaves open in its result.
enum Rule { EXACT, FLOAT_NANS, DOUBLE_NANS, ORDERED, NONZERO, INDICES_32, INDICES_64, LOW_HALF, ANY };

struct Call {
  const char *text;
  void (*theirs)(struct State *), (*ours)(struct State *);
  int is_supported;
  enum Rule rule;
  int operands, index_operand;
};

static uint64_t seed;

static uint64_t next(void) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9u ^ seed >> 32;
}

#define ONE_OF(array) array[next() % (sizeof array / sizeof *array)]

static double special_real(void) {
  static const double edges[] = {0,      0.5,    1,      1.5,    2.5,    8388607.5, 0x1p23,
                                 0x1p31, 0x1p52, 0x1p63, 1e-40,  1e-310, 65520,     2147483647.5,
                                 1e38,   1e300,  NAN,    INFINITY};
  double magnitude = next() % 2 ? ONE_OF(edges) : next() % 100000 / 64.0;
  return next() % 2 ? magnitude : -magnitude;
}

static void fill(union Slot *slot) {
  static const uint16_t edges[] = {0, 0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0x8080, 0xffff, 0xffff};
  switch (next() % 7) {
    case 0: for (int i = 0; i < 8; i++) slot->floats[i] = special_real(); break;
    case 1: for (int i = 0; i < 4; i++) slot->doubles[i] = special_real(); break;
    case 2: for (int i = 0; i < 16; i++) slot->shorts[i] = ONE_OF(edges); break;
    case 3: for (int i = 0; i < 8; i++) slot->ints[i] = next() % 40; break;
    case 4: for (int i = 0; i < 4; i++) slot->longs[i] = next() % 70; break;
    default: for (int i = 0; i < 4; i++) slot->longs[i] = next();
  }
}

static void prepare(struct State *state, const struct Call *call) {
  memset(state, 0, sizeof *state);
  for (int i = 0; i < 4; i++) fill(&state->memory[i]);
  for (int i = 0; i < call->operands; i++) fill(&state->operands[i]);
  union Slot *a = &state->operands[0], *b = a + 1, *index = a + call->index_operand;
  if (next() % 4 == 0) memcpy(b, a, next() % sizeof *a);
  if (call->rule == ORDERED) a->longs[0] &= ~0x4000000040000000, b->longs[0] &= ~0x4000000040000000;
  if (call->rule == NONZERO) a->ints[0] |= 1u << next() % 32;
  for (int i = 0; call->rule == INDICES_32 && i < 8; i++) index->ints[i] %= 7;
  for (int i = 0; call->rule == INDICES_64 && i < 4; i++) index->longs[i] %= 7;
}

static void settle(union Slot *result, enum Rule rule) {
  for (int i = 0; rule == FLOAT_NANS && i < 8; i++)
    if (isnan(result->floats[i])) result->floats[i] = NAN;
  for (int i = 0; rule == DOUBLE_NANS && i < 4; i++)
    if (isnan(result->doubles[i])) result->doubles[i] = NAN;
  if (rule == LOW_HALF || rule == ANY) result->longs[2] = result->longs[3] = 0;
  if (rule == ANY) result->longs[0] = result->longs[1] = 0;
}

static void show(const char *label, const union Slot *slot) {
  printf("  %-8s", label);
  for (int i = 0; i < 8; i++) printf(" %08x", slot->ints[i]);
  puts("");
}

static int agrees(struct Call call) {
  static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  for (int round = 0; call.is_supported && round < ROUNDS; round++) {
    struct State theirs, ours;
    prepare(&theirs, &call);
    ours = theirs;
    fesetround(modes[round % 4]);
    call.theirs(&theirs), call.ours(&ours);
    fesetround(FE_TONEAREST);
    settle(&theirs.result, call.rule), settle(&ours.result, call.rule);
    if (!memcmp(&theirs, &ours, sizeof ours)) continue;
    printf("%s differs in round %d\n", call.text, round);
    for (int i = 0; i < call.operands; i++) show("operand", &ours.operands[i]);
    show("gcc", &theirs.result), show("forkcc", &ours.result);
    return 0;
  }
  return 1;
}

int main(int count, char **arguments) {
  int failures = 0;
  seed = strtoull(arguments[1], NULL, 10);
#define CALL(number, text, extension, ...)                                    \
  void theirs_##number(struct State *), ours_##number(struct State *);       \
  failures += !agrees((struct Call){text, theirs_##number, ours_##number,    \
                                    __builtin_cpu_supports(extension) != 0, __VA_ARGS__});
#include "calls.h"
  return failures != 0;
}
