// A header is passed over only when reading it again could give nothing.
#include "../check.h"

#define TEXT(x) #x
#define PART(name) TEXT(parts/name.h)
#define STANDARD(name) <name.h>

#include STANDARD(limits)

int main(void) {
  int once = 0, guarded = 0, repeated = 0;
#include "parts/once.h"
#include "parts/../parts/once.h"
  CHECK(once == 1);

#include "parts/guarded.h"
#include "parts/guarded.h"
#undef GUARD
#include PART(guarded)
  CHECK(guarded == 2);

#include "parts/guard_with_else.h"
#include "parts/guard_with_else.h"
#include "parts/guard_with_tail.h"
#include "parts/guard_with_tail.h"
  CHECK(repeated == 3);

#define AGAIN
#include "parts/guard_with_macro.h"
#undef AGAIN
#define AGAIN 1 ||
#include "parts/guard_with_macro.h"
  CHECK(repeated == 5);
  CHECK(CHAR_BIT == 8 && PATH_MAX > 255);
}
