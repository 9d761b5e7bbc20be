/* What a program with its own locks or coroutines can tell -fsanitize=thread. */
#ifndef SANITIZER_TSAN_INTERFACE_H
#define SANITIZER_TSAN_INTERFACE_H

#include <sanitizer/common_interface_defs.h>

/* All that came before a release is ordered before all that follows a later acquire. */
void __tsan_release(void *__address);
void __tsan_acquire(void *__address);

void *__tsan_get_current_fiber(void);
void *__tsan_create_fiber(unsigned __flags);
void __tsan_destroy_fiber(void *__fiber);
void __tsan_switch_to_fiber(void *__fiber, unsigned __flags);
void __tsan_set_fiber_name(void *__fiber, const char *__name);
enum { __tsan_switch_to_fiber_no_sync = 1 };

#endif
