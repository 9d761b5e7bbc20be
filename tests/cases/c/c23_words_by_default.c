// By default the keywords of C23 work, and a program may still declare those names.
#include "../check.h"

static_assert(sizeof(bool) == 1);

static int declares_them(void) {
  typedef enum { false, true } bool;
  int nullptr = sizeof(bool);
  return nullptr + true;
}

int main(void) {
  bool yes = 2;
  int *none = nullptr;
  CHECK(yes == true && !none && declares_them() == 5);
}
