/* OpenACC's runtime routines, made of its directives and of OpenMP's device routines.

   A file that is compiled without -fopenmp-targets has one device, the host, whose memory is
   shared. Every operation is finished when it returns, so the queues are always empty. */
#ifndef __OPENACC_H
#define __OPENACC_H

#include <omp.h>

#define __ACC static __inline__

typedef enum acc_device_t {
  acc_device_current = -1,
  acc_device_none = 0,
  acc_device_default = 1,
  acc_device_host = 2,
  acc_device_not_host = 4,
  acc_device_nvidia = 5,
  acc_device_radeon = 8
} acc_device_t;

typedef enum acc_device_property_t {
  acc_property_memory = 1,
  acc_property_free_memory = 2,
  acc_property_shared_memory_support = 3,
  acc_property_name = 0x10001,
  acc_property_vendor = 0x10002,
  acc_property_driver = 0x10003
} acc_device_property_t;

enum { acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3 };

/* Devices. The current one is OpenMP's default device. */

__ACC int __acc_offload_devices(void) {
#if defined _OPENACC && defined __FORKCC_OFFLOAD__
  return omp_get_num_devices();
#else
  return 0;
#endif
}

__ACC int __acc_is_shared(void) {
  return (unsigned)omp_get_default_device() >= (unsigned)__acc_offload_devices();
}

__ACC int __acc_device(void) {
  return __acc_is_shared() ? omp_get_initial_device() : omp_get_default_device();
}

__ACC acc_device_t acc_get_device_type(void) {
  return __acc_is_shared() ? acc_device_host : acc_device_not_host;
}

__ACC acc_device_t __acc_resolve(acc_device_t __type) {
  if (__type == acc_device_current || __type == acc_device_none) return acc_get_device_type();
  if (__type != acc_device_default) return __type;
  return __acc_offload_devices() ? acc_device_not_host : acc_device_host;
}

__ACC int acc_get_num_devices(acc_device_t __type) {
  if (__type == acc_device_none) return 0;
  __type = __acc_resolve(__type);
  return __type == acc_device_not_host ? __acc_offload_devices() : __type == acc_device_host;
}

__ACC int acc_get_device_num(acc_device_t __type) {
  if (!acc_get_num_devices(__type)) return -1;
  return __acc_resolve(__type) == acc_device_host || __acc_is_shared() ? 0 : __acc_device();
}

__ACC void acc_set_device_num(int __number, acc_device_t __type) {
  __type = __acc_resolve(__type);
  if (!acc_get_num_devices(__type)) return;
  if (__type == acc_device_host) __number = omp_get_initial_device();
  omp_set_default_device(__number < 0 ? 0 : __number);
}

__ACC void acc_set_device_type(acc_device_t __type) {
  acc_set_device_num(acc_get_device_num(__type), __type);
}

__ACC size_t acc_get_property(int __number, acc_device_t __type, acc_device_property_t __property) {
  /* OpenMP does not tell the size of a device's memory, and 0 stands for unknown. */
  return __property == acc_property_shared_memory_support && __number == 0 &&
         __acc_resolve(__type) == acc_device_host;
}

__ACC const char *acc_get_property_string(int __number, acc_device_t __type,
                                          acc_device_property_t __property) {
  int __is_host = __acc_resolve(__type) == acc_device_host;
  if (__number < 0 || __number >= acc_get_num_devices(__type)) return NULL;
  if (__property == acc_property_name) return __is_host ? "host" : "x86_64-unknown-linux-gnu";
  if (__property == acc_property_driver) return __is_host ? "libomp" : "libomptarget";
  return __property == acc_property_vendor ? "LLVM" : NULL;
}

__ACC int acc_on_device(acc_device_t __type) {
  return __type == (omp_is_initial_device() ? acc_device_host : acc_device_not_host);
}

/* The runtime starts a device when it is first used, and stops it at exit. */
__ACC void acc_init(acc_device_t __type) { acc_set_device_type(__type); }
__ACC void acc_init_device(int __number, acc_device_t __type) {
  acc_set_device_num(__number, __type);
}
__ACC void acc_shutdown(acc_device_t __type) {}
__ACC void acc_shutdown_device(int __number, acc_device_t __type) {}

/* Queues */

__attribute__((__weak__)) __thread int __acc_default_queue;

__ACC int acc_get_default_async(void) { return __acc_default_queue; }

__ACC void acc_set_default_async(int __queue) {
  if (__queue != acc_async_noval) __acc_default_queue = __queue == acc_async_default ? 0 : __queue;
}

__ACC int acc_async_test(int __queue) { return 1; }
__ACC int acc_async_test_device(int __queue, int __device) { return 1; }
__ACC int acc_async_test_all(void) { return 1; }
__ACC int acc_async_test_all_device(int __device) { return 1; }
__ACC void acc_wait(int __queue) {}
__ACC void acc_wait_device(int __queue, int __device) {}
__ACC void acc_wait_async(int __queue, int __waiter) {}
__ACC void acc_wait_device_async(int __queue, int __waiter, int __device) {}
__ACC void acc_wait_all(void) {}
__ACC void acc_wait_all_device(int __device) {}
__ACC void acc_wait_all_async(int __waiter) {}
__ACC void acc_wait_all_device_async(int __waiter, int __device) {}
#define acc_async_wait acc_wait
#define acc_async_wait_all acc_wait_all

__ACC int acc_wait_any(int __count, int *__queues) {
  int __at;
  for (__at = 0; __at < __count; __at++)
    if (__queues[__at] != acc_async_sync) return __at;
  return -1;
}

__ACC int acc_wait_any_device(int __count, int *__queues, int __device) {
  return acc_wait_any(__count, __queues);
}

/* Device memory */

__ACC void *acc_malloc(size_t __size) { return omp_target_alloc(__size, __acc_device()); }
__ACC void acc_free(void *__memory) { omp_target_free(__memory, __acc_device()); }

__ACC void __acc_move(void *__to, int __to_device, void *__from, int __from_device, size_t __size) {
  if (__size) omp_target_memcpy(__to, __from, __size, 0, 0, __to_device, __from_device);
}

__ACC void acc_memcpy_to_device(void *__to, void *__from, size_t __size) {
  __acc_move(__to, __acc_device(), __from, omp_initial_device, __size);
}

__ACC void acc_memcpy_from_device(void *__to, void *__from, size_t __size) {
  __acc_move(__to, omp_initial_device, __from, __acc_device(), __size);
}

__ACC void acc_memcpy_device(void *__to, void *__from, size_t __size) {
  __acc_move(__to, __acc_device(), __from, __acc_device(), __size);
}

__ACC void acc_memcpy_d2d(void *__to, void *__from, size_t __size, int __to_device,
                          int __from_device) {
  if (__acc_is_shared()) __to_device = __from_device = omp_initial_device;
  __acc_move(omp_get_mapped_ptr(__to, __to_device), __to_device,
             omp_get_mapped_ptr(__from, __from_device), __from_device, __size);
}

__ACC void acc_memcpy_d2d_async(void *__to, void *__from, size_t __size, int __to_device,
                                int __from_device, int __queue) {
  acc_memcpy_d2d(__to, __from, __size, __to_device, __from_device);
}

/* Addresses. libomptarget finds no host address from a device's, so these routines remember each
   distance between the two that they have given out, and acc_hostptr tries them all. */

struct __acc_distance {
  struct __acc_distance *__next;
  uintptr_t __bytes;
};

enum { __acc_chains = 251 };
__attribute__((__weak__)) struct __acc_distance **__acc_distances;

__ACC struct __acc_distance **__acc_chain(uintptr_t __bytes) {
  struct __acc_distance **__table = __atomic_load_n(&__acc_distances, __ATOMIC_ACQUIRE), **__new;
  if (!__table) {
    __new = __builtin_calloc(__acc_chains, sizeof *__new);
    if (__atomic_compare_exchange_n(&__acc_distances, &__table, __new, 0, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
      __table = __new;
    else __builtin_free(__new);
  }
  return __table + __bytes % __acc_chains;
}

__ACC void __acc_remember(uintptr_t __bytes) {
  struct __acc_distance **__chain = __acc_chain(__bytes), *__each;
  for (__each = __atomic_load_n(__chain, __ATOMIC_ACQUIRE); __each; __each = __each->__next)
    if (__each->__bytes == __bytes) return;
  __each = __builtin_calloc(1, sizeof *__each);
  __each->__bytes = __bytes;
  while (!__atomic_compare_exchange_n(__chain, &__each->__next, __each, 0, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {}
}

__ACC void *acc_deviceptr(void *__host) {
  void *__memory = __host ? omp_get_mapped_ptr(__host, __acc_device()) : NULL;
  if (__memory && __memory != __host) __acc_remember((uintptr_t)__memory - (uintptr_t)__host);
  return __memory;
}

__ACC void *acc_hostptr(void *__memory) {
  struct __acc_distance *__each;
  uintptr_t __at;
  if (!__memory || __acc_is_shared()) return __memory;
  for (__at = 0; __at < __acc_chains; __at++) {
    __each = __atomic_load_n(__acc_chain(__at), __ATOMIC_ACQUIRE);
    for (; __each; __each = __each->__next) {
      void *__host = (void *)((uintptr_t)__memory - __each->__bytes);
      if (omp_get_mapped_ptr(__host, __acc_device()) == __memory) return __host;
    }
  }
  return NULL;
}

__ACC int acc_is_present(void *__host, size_t __size) {
  size_t __last = __size ? __size - 1 : 0;
  char *__first = __host ? omp_get_mapped_ptr(__host, __acc_device()) : NULL;
  return __first && omp_get_mapped_ptr((char *)__host + __last, __acc_device()) == __first + __last;
}

__ACC void acc_map_data(void *__host, void *__memory, size_t __size) {
  if (omp_target_associate_ptr(__host, __memory, __size, 0, __acc_device()) == 0)
    acc_deviceptr(__host);
}

__ACC void acc_unmap_data(void *__host) { omp_target_disassociate_ptr(__host, __acc_device()); }

/* The routines that stand for a directive, each with its _async form. */

#define __ACC_PRAGMA(text) _Pragma(#text)

#define __ACC_DATA(result, name, directive, ending)                                                \
  __ACC result name(void *__host, size_t __size) {                                                 \
    char *__bytes = __host;                                                                        \
    if (__bytes && __size) {                                                                       \
      __ACC_PRAGMA(acc directive(__bytes[0 : __size]))                                             \
    }                                                                                              \
    ending;                                                                                        \
  }                                                                                                \
  __ACC void name##_async(void *__host, size_t __size, int __queue) { name(__host, __size); }

#define __ACC_POINTER(name, directive)                                                             \
  __ACC void name(void **__pointer) { __ACC_PRAGMA(acc directive(__pointer[0])) }                  \
  __ACC void name##_async(void **__pointer, int __queue) { name(__pointer); }

#define __ACC_COPY_ASYNC(name)                                                                     \
  __ACC void name##_async(void *__to, void *__from, size_t __size, int __queue) {                  \
    name(__to, __from, __size);                                                                    \
  }

__ACC_DATA(void *, acc_copyin, enter data copyin, return acc_deviceptr(__host))
__ACC_DATA(void *, acc_create, enter data create, return acc_deviceptr(__host))
__ACC_DATA(void, acc_copyout, exit data copyout, return)
__ACC_DATA(void, acc_copyout_finalize, exit data finalize copyout, return)
__ACC_DATA(void, acc_delete, exit data delete, return)
__ACC_DATA(void, acc_delete_finalize, exit data finalize delete, return)
__ACC_DATA(void, acc_update_device, update device, return)
__ACC_DATA(void, acc_update_self, update self, return)
__ACC_POINTER(acc_attach, enter data attach)
__ACC_POINTER(acc_detach, exit data detach)
__ACC_POINTER(acc_detach_finalize, exit data finalize detach)
__ACC_COPY_ASYNC(acc_memcpy_to_device)
__ACC_COPY_ASYNC(acc_memcpy_from_device)
__ACC_COPY_ASYNC(acc_memcpy_device)

#define acc_pcopyin acc_copyin
#define acc_present_or_copyin acc_copyin
#define acc_pcreate acc_create
#define acc_present_or_create acc_create

#undef __ACC
#undef __ACC_PRAGMA
#undef __ACC_DATA
#undef __ACC_POINTER
#undef __ACC_COPY_ASYNC

#endif
