/* What a program can ask of either sanitiser. */
#ifndef SANITIZER_COMMON_INTERFACE_DEFS_H
#define SANITIZER_COMMON_INTERFACE_DEFS_H

#include <stddef.h>
#include <stdint.h>

void __sanitizer_print_stack_trace(void);
void __sanitizer_set_report_path(const char *__path);
void __sanitizer_set_report_fd(void *__descriptor);
void __sanitizer_set_death_callback(void (*__callback)(void));
void __sanitizer_symbolize_pc(void *__pc, const char *__format, char *__out, size_t __size);

/* AddressSanitizer only. */
void __sanitizer_annotate_contiguous_container(const void *__begin, const void *__end,
                                               const void *__old_middle, const void *__new_middle);
void __sanitizer_start_switch_fiber(void **__saved, const void *__bottom, size_t __size);
void __sanitizer_finish_switch_fiber(void *__saved, const void **__old_bottom, size_t *__old_size);

#endif
