/* The device memory routines of omp.h, which includes this file.

   libomp lacks them. Each calls libomptarget's if the program has loaded that, whichever of its
   objects asked for it, and otherwise does what is right when the host is the only device. */
#ifndef __OMP_DEVICE_MEMORY_H
#define __OMP_DEVICE_MEMORY_H

/* Begins the definition of `name`. libomptarget's is `__library_name`, which may be null. */
#define __OMP_ROUTINE(result, name, parameters)                                                    \
  extern result __library_##name parameters __asm__(#name) __attribute__((__weak__));              \
  static __inline__ result name parameters __asm__(#name ".local");                                \
  static __inline__ result name parameters

/* libomptarget 19 does not know omp_initial_device. */
static __inline__ int __omp_device(int __device) {
  return __device == omp_initial_device ? omp_get_initial_device() : __device;
}

static __inline__ int __omp_is_host(int __device) {
  return __omp_device(__device) == omp_get_initial_device();
}

static __inline__ int __omp_is_device(int __device) {
  return __omp_is_host(__device) || (__device >= 0 && __device < omp_get_num_devices());
}

__OMP_ROUTINE(void *, omp_target_alloc, (size_t __size, int __device)) {
  if (__library_omp_target_alloc) return __library_omp_target_alloc(__size, __omp_device(__device));
  return __size && __omp_is_host(__device) ? __builtin_malloc(__size) : NULL;
}

__OMP_ROUTINE(void, omp_target_free, (void *__memory, int __device)) {
  if (__library_omp_target_free) __library_omp_target_free(__memory, __omp_device(__device));
  else __builtin_free(__memory);
}

__OMP_ROUTINE(int, omp_target_is_present, (const void *__host, int __device)) {
  if (__omp_is_host(__device)) return 1;
  return __library_omp_target_is_present && __library_omp_target_is_present(__host, __device);
}

__OMP_ROUTINE(void *, omp_get_mapped_ptr, (const void *__host, int __device)) {
  if (__omp_is_host(__device)) return (void *)__host;
  return __library_omp_get_mapped_ptr ? __library_omp_get_mapped_ptr(__host, __device) : NULL;
}

__OMP_ROUTINE(int, omp_target_is_accessible, (const void *__host, size_t __size, int __device)) {
  if (__omp_is_host(__device)) return 1;
#ifdef __FORKCC_OFFLOAD_CPU__
  /* These devices run in the host's address space, though libomptarget does not say so. */
  if (__omp_is_device(__device)) return 1;
#endif
  if (__library_omp_target_is_accessible)
    return __library_omp_target_is_accessible(__host, __size, __device);
  return 0;
}

__OMP_ROUTINE(int, omp_target_associate_ptr,
              (const void *__host, const void *__memory, size_t __size, size_t __offset,
               int __device)) {
  if (!__library_omp_target_associate_ptr || __omp_is_host(__device)) return -1;
  return __library_omp_target_associate_ptr(__host, __memory, __size, __offset, __device);
}

__OMP_ROUTINE(int, omp_target_disassociate_ptr, (const void *__host, int __device)) {
  if (!__library_omp_target_disassociate_ptr || __omp_is_host(__device)) return -1;
  return __library_omp_target_disassociate_ptr(__host, __device);
}

__OMP_ROUTINE(void *, omp_target_memset, (void *__to, int __byte, size_t __size, int __device)) {
  if (__omp_is_host(__device)) return __builtin_memset(__to, __byte, __size);
  if (!__library_omp_target_memset) return NULL;
  return __library_omp_target_memset(__to, __byte, __size, __device);
}

__OMP_ROUTINE(int, omp_target_memcpy,
              (void *__to, const void *__from, size_t __size, size_t __to_offset,
               size_t __from_offset, int __to_device, int __from_device)) {
  if (__library_omp_target_memcpy)
    return __library_omp_target_memcpy(__to, __from, __size, __to_offset, __from_offset,
                                       __omp_device(__to_device), __omp_device(__from_device));
  if (!__omp_is_host(__to_device) || !__omp_is_host(__from_device)) return -1;
  if (__size && !(__to && __from)) return -1;
  __builtin_memmove((char *)__to + __to_offset, (const char *)__from + __from_offset, __size);
  return 0;
}

/* The rest are made of the routines above, on any device. */

#define __OMP_COMPOSITE(result, name, parameters)                                                  \
  static __inline__ result name parameters __asm__(#name ".local");                                \
  static __inline__ result name parameters

#define __OMP_RECT_PARAMETERS                                                                      \
  void *__to, const void *__from, size_t __element, int __rank, const size_t *__volume,            \
      const size_t *__to_offsets, const size_t *__from_offsets, const size_t *__to_lengths,        \
      const size_t *__from_lengths, int __to_device, int __from_device

__OMP_COMPOSITE(int, omp_target_memcpy_rect, (__OMP_RECT_PARAMETERS)) {
  size_t __to_slice = __element, __from_slice = __element, __at;
  int __inner, __status = 0;
  if (!__to && !__from) return __INT_MAX__;
  if (!__to || !__from || __rank < 1) return -1;
  if (__rank == 1)
    return omp_target_memcpy(__to, __from, *__volume * __element, *__to_offsets * __element,
                             *__from_offsets * __element, __to_device, __from_device);
  for (__inner = 1; __inner < __rank; __inner++) {
    __to_slice *= __to_lengths[__inner];
    __from_slice *= __from_lengths[__inner];
  }
  for (__at = 0; __at < *__volume && !__status; __at++)
    __status = omp_target_memcpy_rect(
        (char *)__to + (*__to_offsets + __at) * __to_slice,
        (const char *)__from + (*__from_offsets + __at) * __from_slice, __element, __rank - 1,
        __volume + 1, __to_offsets + 1, __from_offsets + 1, __to_lengths + 1, __from_lengths + 1,
        __to_device, __from_device);
  return __status;
}

/* An asynchronous routine is a task. Without -fopenmp it runs at once, and nothing is pending. */

__OMP_COMPOSITE(int, omp_target_memcpy_async,
                (void *__to, const void *__from, size_t __size, size_t __to_offset,
                 size_t __from_offset, int __to_device, int __from_device, int __count,
                 omp_depend_t *__objects)) {
  if (!__omp_is_device(__to_device) || !__omp_is_device(__from_device)) return -1;
  if (__size && !(__to && __from)) return -1;
#pragma omp task depend(iterator(__at = 0 : __count), depobj : __objects[__at])
  omp_target_memcpy(__to, __from, __size, __to_offset, __from_offset, __to_device, __from_device);
  return 0;
}

__OMP_COMPOSITE(int, omp_target_memcpy_rect_async,
                (__OMP_RECT_PARAMETERS, int __count, omp_depend_t *__objects)) {
  size_t *__shape;
  int __axis;
  if (!__to && !__from) return __INT_MAX__;
  if (!__omp_is_device(__to_device) || !__omp_is_device(__from_device)) return -1;
  if (!__to || !__from || __rank < 1) return -1;
  /* The caller's arrays may be gone by the time that the task runs. */
  if (!(__shape = __builtin_calloc(__rank, 5 * sizeof *__shape))) return -1;
  for (__axis = 0; __axis < __rank; __axis++) {
    __shape[__axis] = __volume[__axis];
    __shape[__axis + __rank] = __to_offsets[__axis];
    __shape[__axis + 2 * __rank] = __from_offsets[__axis];
    __shape[__axis + 3 * __rank] = __to_lengths[__axis];
    __shape[__axis + 4 * __rank] = __from_lengths[__axis];
  }
#pragma omp task depend(iterator(__at = 0 : __count), depobj : __objects[__at])
  {
    omp_target_memcpy_rect(__to, __from, __element, __rank, __shape, __shape + __rank,
                           __shape + 2 * __rank, __shape + 3 * __rank, __shape + 4 * __rank,
                           __to_device, __from_device);
    __builtin_free(__shape);
  }
  return 0;
}

__OMP_COMPOSITE(void *, omp_target_memset_async,
                (void *__to, int __byte, size_t __size, int __device, int __count,
                 omp_depend_t *__objects)) {
  if (!__omp_is_device(__device)) return NULL;
#pragma omp task depend(iterator(__at = 0 : __count), depobj : __objects[__at])
  omp_target_memset(__to, __byte, __size, __device);
  return __to;
}

#undef __OMP_ROUTINE
#undef __OMP_COMPOSITE
#undef __OMP_RECT_PARAMETERS

#endif
