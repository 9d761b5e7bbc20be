// The cleanup attribute runs on every way out of a scope, innermost first.
#include "../check.h"
#include <string.h>

static char history[32];
static void note(char *letter) { strncat(history, letter, 1), *letter = '?'; }
#define GUARD(name) __attribute__((cleanup(note))) char name = *#name

static char leave(int way) {
  history[0] = 0;
  GUARD(a);
  for (int once = 0; once < 1; once++) {
    GUARD(b);
    if (way == 0) break;
    GUARD(c);
    if (way == 1) continue;
    if (way == 2) goto out;
    if (way == 3) return c;
  again:;
    GUARD(d);
    if (way-- == 5) goto again;
  }
out:
  return ({ GUARD(e); e; });
}

struct letters { char text[40]; };
static void wipe(struct letters *it) { memset(it, 0, sizeof *it); }

static struct letters before_cleanup(void) {
  __attribute__((cleanup(wipe))) struct letters kept = {"kept"};
  return kept;
}

int main(void) {
  const char *expected[] = {"bea", "cbea", "cbea", "cba", "dcbea", "ddcbea"};
  for (int way = 0; way < 6; way++)
    CHECK(leave(way) == (way == 3 ? 'c' : 'e') && !strcmp(history, expected[way]));
  CHECK(!strcmp(before_cleanup().text, "kept"));
}
