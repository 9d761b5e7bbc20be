// A thread that ends inside the scope of an array does not leak it.
#include "heap.h"

static void *quit(void *size) {
  char a[(long)size];
  fill(a, 1, sizeof a);
  pthread_exit(NULL);
}

static void run_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, quit, (void *)(long)MIB) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
}

int main(void) {
  run_thread();  // The first one loads the unwinder.
  long before = heap_in_use();
  for (int round = 0; round < 20; round++) run_thread();
  CHECK(heap_in_use() - before < MIB);
}
