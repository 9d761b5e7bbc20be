// Each model of thread-local storage finds the thread's own copy.
// ALSO: -ftls-model=initial-exec -fPIC -g
#include "../check.h"

_Thread_local int plain = 1;
_Thread_local long initial[3] __attribute__((tls_model("initial-exec"))) = {2, 3, 4};
static _Thread_local char local[1 << 17] __attribute__((tls_model("local-exec")));

static void *use(void *unused) {
  CHECK(plain++ == 1 && initial[2]++ == 4 && local[70000]++ == 0);
  asm("nop");
  return NULL;
}

int main(void) {
  pthread_t thread;
  use(NULL);
  CHECK(!pthread_create(&thread, NULL, use, NULL) && !pthread_join(thread, NULL));
  CHECK(plain == 2 && initial[2] == 5 && local[70000] == 1);
}
