/* Aligned storage under Intel's names, which numerical programs use without any intrinsics. */
#ifndef _MM_MALLOC_H_INCLUDED
#define _MM_MALLOC_H_INCLUDED

#include <stdlib.h>

int posix_memalign(void **, size_t, size_t);

static __inline__ void *_mm_malloc(size_t __size, size_t __alignment) {
  void *__storage;
  if (__alignment == 1 || __alignment == 2 || __alignment == 4) __alignment = sizeof(void *);
  return posix_memalign(&__storage, __alignment, __size) == 0 ? __storage : NULL;
}

static __inline__ void _mm_free(void *__storage) { free(__storage); }

#endif
