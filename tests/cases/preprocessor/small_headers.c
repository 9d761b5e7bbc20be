// The small headers that the compiler supplies.
#include <iso646.h>
#include <limits.h>
#include <mm_malloc.h>
#include <stdalign.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdnoreturn.h>
#include <unwind.h>

#include "../check.h"

static _Unwind_Reason_Code find_main(struct _Unwind_Context *frame, void *target) {
  if (_Unwind_GetRegionStart(frame) == (_Unwind_Ptr)target) exit(0);
  return _URC_NO_REASON;
}

static noreturn void fail(void) { exit(1); }

int main(void) {
  alignas(32) char aligned;
  CHECK((uintptr_t)&aligned % 32 == 0 and alignof(long) == 8 and not (5 xor 5));

  int result;
  CHECK(!ckd_sub(&result, 1u, 2) && result == -1);
  CHECK(ckd_add(&result, INT_MAX, 1) && ckd_mul(&result, 1L << 31, 1));

  void *storage = _mm_malloc(10, 256);
  CHECK(storage && (uintptr_t)storage % 256 == 0);
  _mm_free(storage);

  _Unwind_Backtrace(find_main, (void *)main);
  fail();
}
