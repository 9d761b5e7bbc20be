// With -fexceptions, unwinding runs each pending clean-up once, innermost first, on today's values.
// FLAGS: -fexceptions
// ALSO: -g -fstack-protector-strong -fPIC
#include <string.h>
#include "../check.h"

static char order[16];
static void note(char *letter) { strncat(order, letter, 1); }
static void note_and_exit(char *letter) { note(letter), pthread_exit(NULL); }

static long double leave_if(int is_leaving) {
  if (is_leaving) pthread_exit(NULL);
  return 1.5;
}
static long double (*volatile pointer)(int) = leave_if;

static void *work(void *where) {
  long step = (long)where;
  char a __attribute__((cleanup(note))) = 'a';
  CHECK(leave_if(step == 0) == 1.5);
  for (int i = 0; i < 2; i++) {
    char b __attribute__((cleanup(note))) = 'b' + i;
    pointer(step == 1 + i);
  }
  a = 'A';
  asm("nop");
  char d __attribute__((cleanup(note_and_exit))) = 'd';
  return NULL;
}

int main(void) {
  const char *expected[] = {"a", "ba", "bca", "bcdA"};
  for (long step = 0; step < 4; step++) {
    pthread_t thread;
    order[0] = 0;
    CHECK(!pthread_create(&thread, NULL, work, (void *)step) && !pthread_join(thread, NULL));
    CHECK(!strcmp(order, expected[step]));
  }
}
