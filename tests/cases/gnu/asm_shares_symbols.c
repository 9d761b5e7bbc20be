// Assembly language and C name each other's local symbols, beside all else that an object holds.
// ALSO: -g -fPIC -ffunction-sections -fdata-sections -fcommon
#include <execinfo.h>
#include <string.h>
#include "../check.h"

asm(".pushsection .data\n.balign 8\nanswer: .quad 42, hidden\n.popsection\n"
    ".macro call_it name\n"
#ifdef __x86_64__
    "call \\name\n"
#else
    "bl \\name\n"
#endif
    ".endm\n.set other_name, twice");
extern struct { long value; int *pointer; } answer __attribute__((visibility("hidden")));
int other_name(int);

static int hidden = 1, frames, is_constructed;
int tentative;
_Thread_local int mine = 3;
const char *const texts[] = {"a \"quoted\\\" text\n", "\0001\377"};
extern int absent __attribute__((weak));

static int twice(int x) { return 2 * x; }
__attribute__((constructor)) static void construct(void) { is_constructed = 1; }

static void count_frames(void) {
  void *addresses[16];
  frames = backtrace(addresses, 16);
}

int main(void) {
  CHECK(answer.value == 42 && other_name(4) == 8);
  *answer.pointer = 5;
  CHECK(hidden == 5 && is_constructed && !tentative && mine++ == 3 && !&absent);
  CHECK(!strcmp(texts[0], "a \"quoted\\\" text\n") && !memcmp(texts[1], "\0001\377", 4));

  void (*volatile count)(void) = count_frames;
  count();
  int directly = frames;
  asm volatile("call_it %c0" : : "i"(count_frames) : "memory");
  CHECK(frames == directly + 1);
}
