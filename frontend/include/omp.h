/* The OpenMP runtime library, with the types and values of LLVM's libomp 14 and later. */
#ifndef __OMP_H
#define __OMP_H

/* LLVM's omp.h includes these, and programs have come to rely on it. */
#include <stddef.h>
#include <stdint.h>
#if __STDC_HOSTED__
#include <stdlib.h>
#endif

typedef __INTPTR_TYPE__ omp_intptr_t;
typedef __UINTPTR_TYPE__ omp_uintptr_t;

/* Thread teams */

typedef enum omp_sched_t {
  omp_sched_static = 1,
  omp_sched_dynamic = 2,
  omp_sched_guided = 3,
  omp_sched_auto = 4,
  omp_sched_monotonic = 0x80000000u
} omp_sched_t;

void omp_set_num_threads(int);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_in_parallel(void);
void omp_set_dynamic(int);
int omp_get_dynamic(void);
int omp_get_cancellation(void);
void omp_set_nested(int);
int omp_get_nested(void);
void omp_set_schedule(omp_sched_t, int);
void omp_get_schedule(omp_sched_t *, int *);
int omp_get_thread_limit(void);
int omp_get_supported_active_levels(void);
void omp_set_max_active_levels(int);
int omp_get_max_active_levels(void);
int omp_get_level(void);
int omp_get_ancestor_thread_num(int);
int omp_get_team_size(int);
int omp_get_active_level(void);

/* Thread affinity */

typedef enum omp_proc_bind_t {
  omp_proc_bind_false = 0,
  omp_proc_bind_true = 1,
  omp_proc_bind_primary = 2,
  omp_proc_bind_master = omp_proc_bind_primary,
  omp_proc_bind_close = 3,
  omp_proc_bind_spread = 4
} omp_proc_bind_t;

omp_proc_bind_t omp_get_proc_bind(void);
int omp_get_num_places(void);
int omp_get_place_num_procs(int);
void omp_get_place_proc_ids(int, int *);
int omp_get_place_num(void);
int omp_get_partition_num_places(void);
void omp_get_partition_place_nums(int *);

/* Under their own names, libomp has the Fortran versions of these four. */
void omp_set_affinity_format(const char *) __asm__("ompc_set_affinity_format");
size_t omp_get_affinity_format(char *, size_t) __asm__("ompc_get_affinity_format");
void omp_display_affinity(const char *) __asm__("ompc_display_affinity");
size_t omp_capture_affinity(char *, size_t, const char *) __asm__("ompc_capture_affinity");

/* Leagues of teams */

int omp_get_num_teams(void);
int omp_get_team_num(void);
void omp_set_num_teams(int);
int omp_get_max_teams(void);
void omp_set_teams_thread_limit(int);
int omp_get_teams_thread_limit(void);

/* Tasks */

typedef void *omp_depend_t;
typedef enum omp_event_handle_t { __omp_event_handle_max = __UINTPTR_MAX__ } omp_event_handle_t;

typedef enum omp_impex_t { omp_not_impex, omp_import, omp_export, omp_impex } omp_impex_t;

int omp_get_max_task_priority(void);
int omp_in_final(void);
int omp_in_explicit_task(void); /* Not in libomp 14. */
void omp_fulfill_event(omp_event_handle_t);

/* libomp has no free-agent threads. */
static __inline__ int omp_is_free_agent(void) { return 0; }
static __inline__ int omp_ancestor_is_free_agent(int __level) { return (void)__level, 0; }

/* Releasing resources */

typedef enum omp_pause_resource_t { omp_pause_soft = 1, omp_pause_hard = 2 } omp_pause_resource_t;

int omp_pause_resource(omp_pause_resource_t, int);
int omp_pause_resource_all(omp_pause_resource_t);

/* Devices */

enum { omp_initial_device = -1, omp_invalid_device = -2 };

int omp_get_num_procs(void);
void omp_set_default_device(int);
int omp_get_default_device(void);
int omp_get_num_devices(void);
int omp_get_device_num(void);
int omp_is_initial_device(void);
int omp_get_initial_device(void);

/* Locks */

typedef struct omp_lock_t {
  void *__handle;
} omp_lock_t;

typedef struct omp_nest_lock_t {
  void *__handle;
} omp_nest_lock_t;

typedef enum omp_sync_hint_t {
  omp_sync_hint_none = 0,
  omp_sync_hint_uncontended = 1,
  omp_sync_hint_contended = 2,
  omp_sync_hint_nonspeculative = 4,
  omp_sync_hint_speculative = 8,
  omp_lock_hint_none = omp_sync_hint_none,
  omp_lock_hint_uncontended = omp_sync_hint_uncontended,
  omp_lock_hint_contended = omp_sync_hint_contended,
  omp_lock_hint_nonspeculative = omp_sync_hint_nonspeculative,
  omp_lock_hint_speculative = omp_sync_hint_speculative,
  kmp_lock_hint_hle = 1 << 16,
  kmp_lock_hint_rtm = 1 << 17,
  kmp_lock_hint_adaptive = 1 << 18
} omp_sync_hint_t;
typedef omp_sync_hint_t omp_lock_hint_t;

void omp_init_lock(omp_lock_t *);
void omp_init_lock_with_hint(omp_lock_t *, omp_sync_hint_t);
void omp_destroy_lock(omp_lock_t *);
void omp_set_lock(omp_lock_t *);
void omp_unset_lock(omp_lock_t *);
int omp_test_lock(omp_lock_t *);

void omp_init_nest_lock(omp_nest_lock_t *);
void omp_init_nest_lock_with_hint(omp_nest_lock_t *, omp_sync_hint_t);
void omp_destroy_nest_lock(omp_nest_lock_t *);
void omp_set_nest_lock(omp_nest_lock_t *);
void omp_unset_nest_lock(omp_nest_lock_t *);
int omp_test_nest_lock(omp_nest_lock_t *);

/* Timing */

double omp_get_wtime(void);
double omp_get_wtick(void);

/* Interoperability */

typedef void *omp_interop_t;
#define omp_interop_none ((omp_interop_t)0)

typedef enum omp_interop_property_t {
  omp_ipr_fr_id = -1,
  omp_ipr_fr_name = -2,
  omp_ipr_vendor = -3,
  omp_ipr_vendor_name = -4,
  omp_ipr_device_num = -5,
  omp_ipr_platform = -6,
  omp_ipr_device = -7,
  omp_ipr_device_context = -8,
  omp_ipr_targetsync = -9,
  omp_ipr_first = omp_ipr_targetsync
} omp_interop_property_t;

typedef enum omp_interop_rc_t {
  omp_irc_no_value = 1,
  omp_irc_success = 0,
  omp_irc_empty = -1,
  omp_irc_out_of_range = -2,
  omp_irc_type_int = -3,
  omp_irc_type_ptr = -4,
  omp_irc_type_str = -5,
  omp_irc_other = -6
} omp_interop_rc_t;

typedef enum omp_interop_fr_t {
  omp_ifr_cuda = 1,
  omp_ifr_cuda_driver = 2,
  omp_ifr_opencl = 3,
  omp_ifr_sycl = 4,
  omp_ifr_hip = 5,
  omp_ifr_level_zero = 6,
  omp_ifr_last = 7
} omp_interop_fr_t;

int omp_get_num_interop_properties(omp_interop_t);
omp_intptr_t omp_get_interop_int(omp_interop_t, omp_interop_property_t, int *);
void *omp_get_interop_ptr(omp_interop_t, omp_interop_property_t, int *);
const char *omp_get_interop_str(omp_interop_t, omp_interop_property_t, int *);
const char *omp_get_interop_name(omp_interop_t, omp_interop_property_t);
const char *omp_get_interop_type_desc(omp_interop_t, omp_interop_property_t);
const char *omp_get_interop_rc_desc(omp_interop_t, omp_interop_rc_t);

/* Memory management */

typedef enum omp_memspace_handle_t {
  /* Later versions of libomp call it 99, but understand 0; the earlier ones abort on 99. */
  omp_default_mem_space = 0,
  omp_large_cap_mem_space = 1,
  omp_const_mem_space = 2,
  omp_high_bw_mem_space = 3,
  omp_low_lat_mem_space = 4,
  __omp_memspace_handle_max = __UINTPTR_MAX__
} omp_memspace_handle_t;

typedef enum omp_allocator_handle_t {
  omp_null_allocator = 0,
  omp_default_mem_alloc = 1,
  omp_large_cap_mem_alloc = 2,
  omp_const_mem_alloc = 3,
  omp_high_bw_mem_alloc = 4,
  omp_low_lat_mem_alloc = 5,
  omp_cgroup_mem_alloc = 6,
  omp_pteam_mem_alloc = 7,
  omp_thread_mem_alloc = 8,
  __omp_allocator_handle_max = __UINTPTR_MAX__
} omp_allocator_handle_t;

typedef enum omp_alloctrait_key_t {
  omp_atk_sync_hint = 1,
  omp_atk_alignment = 2,
  omp_atk_access = 3,
  omp_atk_pool_size = 4,
  omp_atk_fallback = 5,
  omp_atk_fb_data = 6,
  omp_atk_pinned = 7,
  omp_atk_partition = 8,
  omp_atk_pin_device = 9,
  omp_atk_preferred_device = 10,
  omp_atk_device_access = 11,
  omp_atk_target_access = 12,
  omp_atk_atomic_scope = 13,
  omp_atk_part_size = 14
} omp_alloctrait_key_t;

typedef enum omp_alloctrait_value_t {
  omp_atv_false = 0,
  omp_atv_true = 1,
  omp_atv_contended = 3,
  omp_atv_uncontended = 4,
  omp_atv_serialized = 5,
  omp_atv_sequential = omp_atv_serialized,
  omp_atv_private = 6,
  omp_atv_all = 7,
  omp_atv_device = 7, /* libomp treats these two alike. */
  omp_atv_thread = 8,
  omp_atv_pteam = 9,
  omp_atv_cgroup = 10,
  omp_atv_default_mem_fb = 11,
  omp_atv_null_fb = 12,
  omp_atv_abort_fb = 13,
  omp_atv_allocator_fb = 14,
  omp_atv_environment = 15,
  omp_atv_nearest = 16,
  omp_atv_blocked = 17,
  omp_atv_interleaved = 18,
  omp_atv_single = 20,
  omp_atv_multiple = 21,
  omp_atv_memspace = 22
} omp_alloctrait_value_t;
#define omp_atv_default ((omp_uintptr_t)-1)

typedef struct omp_alloctrait_t {
  omp_alloctrait_key_t key;
  omp_uintptr_t value;
} omp_alloctrait_t;

/* The traits from omp_atk_pin_device on say how devices reach the memory. Those that share the host's
   addresses reach all of it, and libomp 14 and 19 abort on these keys. So they are left out. */
omp_allocator_handle_t __library_omp_init_allocator(omp_memspace_handle_t, int,
                                                    const omp_alloctrait_t[])
    __asm__("omp_init_allocator");
static __inline__ omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t, int,
                                                            const omp_alloctrait_t[])
    __asm__("omp_init_allocator.local");
static __inline__ omp_allocator_handle_t
omp_init_allocator(omp_memspace_handle_t __space, int __count, const omp_alloctrait_t __traits[]) {
  omp_alloctrait_t __known[omp_atk_part_size];
  int __at, __kept = 0;
  if (__count > omp_atk_part_size) return __library_omp_init_allocator(__space, __count, __traits);
  for (__at = 0; __at < __count; __at++)
    if (__traits[__at].key < omp_atk_pin_device || __traits[__at].key > omp_atk_part_size)
      __known[__kept++] = __traits[__at];
  return __library_omp_init_allocator(__space, __kept, __known);
}

void omp_destroy_allocator(omp_allocator_handle_t);
void omp_set_default_allocator(omp_allocator_handle_t);
omp_allocator_handle_t omp_get_default_allocator(void);
void *omp_alloc(size_t, omp_allocator_handle_t);
void *omp_aligned_alloc(size_t, size_t, omp_allocator_handle_t);
void *omp_calloc(size_t, size_t, omp_allocator_handle_t);
void *omp_aligned_calloc(size_t, size_t, size_t, omp_allocator_handle_t);
void *omp_realloc(void *, size_t, omp_allocator_handle_t, omp_allocator_handle_t);
void omp_free(void *, omp_allocator_handle_t);

/* These are not in libomp 14 or 19. */
const char *omp_get_uid_from_device(int);
int omp_get_device_from_uid(const char *);
omp_memspace_handle_t omp_get_device_memspace(int, omp_memspace_handle_t);
omp_memspace_handle_t omp_get_device_and_host_memspace(int, omp_memspace_handle_t);
omp_memspace_handle_t omp_get_devices_memspace(int, const int *, omp_memspace_handle_t);
omp_memspace_handle_t omp_get_devices_and_host_memspace(int, const int *, omp_memspace_handle_t);
omp_memspace_handle_t omp_get_devices_all_memspace(omp_memspace_handle_t);
omp_allocator_handle_t omp_get_device_allocator(int, omp_memspace_handle_t);
omp_allocator_handle_t omp_get_device_and_host_allocator(int, omp_memspace_handle_t);
omp_allocator_handle_t omp_get_devices_allocator(int, const int *, omp_memspace_handle_t);
omp_allocator_handle_t omp_get_devices_and_host_allocator(int, const int *, omp_memspace_handle_t);
omp_allocator_handle_t omp_get_devices_all_allocator(omp_memspace_handle_t);
int omp_get_memspace_num_resources(omp_memspace_handle_t);
omp_memspace_handle_t omp_get_submemspace(omp_memspace_handle_t, int, int *);

/* Tools and the environment */

typedef enum omp_control_tool_t {
  omp_control_tool_start = 1,
  omp_control_tool_pause = 2,
  omp_control_tool_flush = 3,
  omp_control_tool_end = 4
} omp_control_tool_t;

typedef enum omp_control_tool_result_t {
  omp_control_tool_notool = -2,
  omp_control_tool_nocallback = -1,
  omp_control_tool_success = 0,
  omp_control_tool_ignored = 1
} omp_control_tool_result_t;

int omp_control_tool(int, int, void *);
void omp_display_env(int);

#include <omp_device_memory.h>

/* libomp's own additions */

typedef void *kmp_affinity_mask_t;

int kmp_get_stacksize(void);
void kmp_set_stacksize(int);
size_t kmp_get_stacksize_s(void);
void kmp_set_stacksize_s(size_t);
int kmp_get_blocktime(void);
void kmp_set_blocktime(int);
int kmp_get_library(void);
void kmp_set_library(int);
void kmp_set_library_serial(void);
void kmp_set_library_turnaround(void);
void kmp_set_library_throughput(void);
void kmp_set_defaults(const char *);
void kmp_set_disp_num_buffers(int);
void kmp_set_warnings_on(void);
void kmp_set_warnings_off(void);
int kmp_get_affinity(kmp_affinity_mask_t *);
int kmp_set_affinity(kmp_affinity_mask_t *);
int kmp_get_affinity_max_proc(void);
void kmp_create_affinity_mask(kmp_affinity_mask_t *);
void kmp_destroy_affinity_mask(kmp_affinity_mask_t *);
int kmp_get_affinity_mask_proc(int, kmp_affinity_mask_t *);
int kmp_set_affinity_mask_proc(int, kmp_affinity_mask_t *);
int kmp_unset_affinity_mask_proc(int, kmp_affinity_mask_t *);
void *kmp_malloc(size_t);
void *kmp_aligned_malloc(size_t, size_t);
void *kmp_calloc(size_t, size_t);
void *kmp_realloc(void *, size_t);
void kmp_free(void *);

#endif
