/* OMPT, the interface between the runtime and tools in its process, with the values and layouts of
   LLVM's libomp 14 and later. OMPD, which is for debuggers, is left out. */
#ifndef __OMP_TOOLS_H
#define __OMP_TOOLS_H

#include <stddef.h>
#include <stdint.h>

/* Each defines ompt_NAME_t. */
#define __OMPT_ENUM(name, ...) typedef enum ompt_##name##_t { __VA_ARGS__ } ompt_##name##_t
#define __OMPT_STRUCT(name, members) typedef struct ompt_##name##_t { members } ompt_##name##_t
#define __OMPT_FUNCTION(result, name, ...) typedef result (*ompt_##name##_t)(__VA_ARGS__)
#define __OMPT_CALLBACK(name, ...) typedef void (*ompt_callback_##name##_t)(__VA_ARGS__)

/* Values */

typedef uint64_t ompt_id_t, ompt_wait_id_t, ompt_hwid_t, ompt_device_time_t, ompt_buffer_cursor_t;
typedef void ompt_device_t, ompt_buffer_t;

typedef union ompt_data_t {
  uint64_t value;
  void *ptr;
} ompt_data_t;

#define ompt_addr_none (~0)
#define ompt_data_none {0}
#define ompt_hwid_none 0
#define ompt_id_none 0
#define ompt_mutex_impl_none 0
#define ompt_time_none 0
#define ompt_wait_id_none 0

/* Threads and tasks */

__OMPT_ENUM(scope_endpoint, ompt_scope_begin = 1, ompt_scope_end, ompt_scope_beginend);
__OMPT_ENUM(thread, ompt_thread_initial = 1, ompt_thread_worker, ompt_thread_other,
            ompt_thread_unknown);
__OMPT_ENUM(state, ompt_state_work_serial, ompt_state_work_parallel, ompt_state_work_reduction,
            ompt_state_wait_barrier = 16, ompt_state_wait_barrier_implicit_parallel,
            ompt_state_wait_barrier_implicit_workshare, ompt_state_wait_barrier_implicit,
            ompt_state_wait_barrier_explicit, ompt_state_wait_barrier_implementation,
            ompt_state_wait_barrier_teams, ompt_state_wait_taskwait = 32, ompt_state_wait_taskgroup,
            ompt_state_wait_mutex = 64, ompt_state_wait_lock, ompt_state_wait_critical,
            ompt_state_wait_atomic, ompt_state_wait_ordered, ompt_state_wait_target = 128,
            ompt_state_wait_target_map, ompt_state_wait_target_update, ompt_state_idle = 256,
            ompt_state_overhead, ompt_state_undefined);
__OMPT_ENUM(parallel_flag, ompt_parallel_invoker_program = 1, ompt_parallel_invoker_runtime = 2,
            ompt_parallel_league = 1 << 30, ompt_parallel_team = 1u << 31);
__OMPT_ENUM(task_flag, ompt_task_initial = 1, ompt_task_implicit = 2, ompt_task_explicit = 4,
            ompt_task_target = 8, ompt_task_taskwait = 16, ompt_task_undeferred = 1 << 27,
            ompt_task_untied = 1 << 28, ompt_task_final = 1 << 29, ompt_task_mergeable = 1 << 30,
            ompt_task_merged = 1u << 31);
__OMPT_ENUM(task_status, ompt_task_complete = 1, ompt_task_yield, ompt_task_cancel,
            ompt_task_detach, ompt_task_early_fulfill, ompt_task_late_fulfill, ompt_task_switch,
            ompt_taskwait_complete);
__OMPT_ENUM(frame_flag, ompt_frame_runtime, ompt_frame_application, ompt_frame_cfa = 16,
            ompt_frame_framepointer = 32, ompt_frame_stackaddress = 48);
__OMPT_ENUM(dependence_type, ompt_dependence_type_in = 1, ompt_dependence_type_out,
            ompt_dependence_type_inout, ompt_dependence_type_mutexinoutset,
            ompt_dependence_type_source, ompt_dependence_type_sink, ompt_dependence_type_inoutset,
            ompt_dependence_type_out_all_memory = 34, ompt_dependence_type_inout_all_memory);

__OMPT_STRUCT(frame, ompt_data_t exit_frame; ompt_data_t enter_frame; int exit_frame_flags;
              int enter_frame_flags;);
__OMPT_STRUCT(dependence, ompt_data_t variable; ompt_dependence_type_t dependence_type;);

__OMPT_CALLBACK(thread_begin, ompt_thread_t, ompt_data_t *__thread_data);
__OMPT_CALLBACK(thread_end, ompt_data_t *__thread_data);
__OMPT_CALLBACK(parallel_begin, ompt_data_t *__task, const ompt_frame_t *, ompt_data_t *__parallel,
                unsigned __requested, int __flags, const void *__code);
__OMPT_CALLBACK(parallel_end, ompt_data_t *__parallel, ompt_data_t *__task, int __flags,
                const void *__code);
__OMPT_CALLBACK(implicit_task, ompt_scope_endpoint_t, ompt_data_t *__parallel, ompt_data_t *__task,
                unsigned __team_size, unsigned __index, int __flags);
__OMPT_CALLBACK(task_create, ompt_data_t *__parent, const ompt_frame_t *, ompt_data_t *__child,
                int __flags, int __has_dependences, const void *__code);
__OMPT_CALLBACK(task_schedule, ompt_data_t *__prior, ompt_task_status_t, ompt_data_t *__next);
__OMPT_CALLBACK(dependences, ompt_data_t *__task, const ompt_dependence_t *, int __count);
__OMPT_CALLBACK(task_dependence, ompt_data_t *__source, ompt_data_t *__sink);

/* Sharing work */

__OMPT_ENUM(work, ompt_work_loop = 1, ompt_work_sections, ompt_work_single_executor,
            ompt_work_single_other, ompt_work_workshare, ompt_work_distribute, ompt_work_taskloop,
            ompt_work_scope, ompt_work_loop_static = 10, ompt_work_loop_dynamic,
            ompt_work_loop_guided, ompt_work_loop_other);
__OMPT_ENUM(dispatch, ompt_dispatch_iteration = 1, ompt_dispatch_section,
            ompt_dispatch_ws_loop_chunk, ompt_dispatch_taskloop_chunk,
            ompt_dispatch_distribute_chunk);
__OMPT_STRUCT(dispatch_chunk, uint64_t start; uint64_t iterations;);

__OMPT_CALLBACK(work, ompt_work_t, ompt_scope_endpoint_t, ompt_data_t *__parallel,
                ompt_data_t *__task, uint64_t __count, const void *__code);
__OMPT_CALLBACK(dispatch, ompt_data_t *__parallel, ompt_data_t *__task, ompt_dispatch_t,
                ompt_data_t __instance);
__OMPT_CALLBACK(masked, ompt_scope_endpoint_t, ompt_data_t *__parallel, ompt_data_t *__task,
                const void *__code);
typedef ompt_callback_masked_t ompt_callback_master_t;

/* Synchronisation, cancellation and errors */

__OMPT_ENUM(sync_region, ompt_sync_region_barrier = 1, ompt_sync_region_barrier_implicit,
            ompt_sync_region_barrier_explicit, ompt_sync_region_barrier_implementation,
            ompt_sync_region_taskwait, ompt_sync_region_taskgroup, ompt_sync_region_reduction,
            ompt_sync_region_barrier_implicit_workshare, ompt_sync_region_barrier_implicit_parallel,
            ompt_sync_region_barrier_teams);
__OMPT_ENUM(mutex, ompt_mutex_lock = 1, ompt_mutex_test_lock, ompt_mutex_nest_lock,
            ompt_mutex_test_nest_lock, ompt_mutex_critical, ompt_mutex_atomic, ompt_mutex_ordered);
__OMPT_ENUM(cancel_flag, ompt_cancel_parallel = 1, ompt_cancel_sections = 2, ompt_cancel_loop = 4,
            ompt_cancel_taskgroup = 8, ompt_cancel_activated = 16, ompt_cancel_detected = 32,
            ompt_cancel_discarded_task = 64);
__OMPT_ENUM(severity, ompt_warning = 1, ompt_fatal);

__OMPT_CALLBACK(sync_region, ompt_sync_region_t, ompt_scope_endpoint_t, ompt_data_t *__parallel,
                ompt_data_t *__task, const void *__code);
__OMPT_CALLBACK(mutex_acquire, ompt_mutex_t, unsigned __hint, unsigned __implementation,
                ompt_wait_id_t, const void *__code);
__OMPT_CALLBACK(mutex, ompt_mutex_t, ompt_wait_id_t, const void *__code);
__OMPT_CALLBACK(nest_lock, ompt_scope_endpoint_t, ompt_wait_id_t, const void *__code);
__OMPT_CALLBACK(flush, ompt_data_t *__thread_data, const void *__code);
__OMPT_CALLBACK(cancel, ompt_data_t *__task, int __flags, const void *__code);
__OMPT_CALLBACK(error, ompt_severity_t, const char *__message, size_t __length, const void *__code);
__OMPT_FUNCTION(int, callback_control_tool, uint64_t __command, uint64_t __modifier,
                void *__argument, const void *__code);

/* Starting a tool */

__OMPT_ENUM(callbacks, ompt_callback_thread_begin = 1, ompt_callback_thread_end,
            ompt_callback_parallel_begin, ompt_callback_parallel_end, ompt_callback_task_create,
            ompt_callback_task_schedule, ompt_callback_implicit_task, ompt_callback_target,
            ompt_callback_target_data_op, ompt_callback_target_submit, ompt_callback_control_tool,
            ompt_callback_device_initialize, ompt_callback_device_finalize,
            ompt_callback_device_load, ompt_callback_device_unload, ompt_callback_sync_region_wait,
            ompt_callback_mutex_released, ompt_callback_dependences, ompt_callback_task_dependence,
            ompt_callback_work, ompt_callback_masked, ompt_callback_master = ompt_callback_masked,
            ompt_callback_target_map, ompt_callback_sync_region, ompt_callback_lock_init,
            ompt_callback_lock_destroy, ompt_callback_mutex_acquire, ompt_callback_mutex_acquired,
            ompt_callback_nest_lock, ompt_callback_flush, ompt_callback_cancel,
            ompt_callback_reduction, ompt_callback_dispatch, ompt_callback_target_emi,
            ompt_callback_target_data_op_emi, ompt_callback_target_submit_emi,
            ompt_callback_target_map_emi, ompt_callback_error);
__OMPT_ENUM(set_result, ompt_set_error, ompt_set_never, ompt_set_impossible, ompt_set_sometimes,
            ompt_set_sometimes_paired, ompt_set_always);

__OMPT_FUNCTION(void, callback, void);
__OMPT_FUNCTION(void, interface_fn, void);
__OMPT_FUNCTION(ompt_interface_fn_t, function_lookup, const char *__name);
__OMPT_FUNCTION(int, initialize, ompt_function_lookup_t, int __initial_device, ompt_data_t *__tool);
__OMPT_FUNCTION(void, finalize, ompt_data_t *__tool);
__OMPT_STRUCT(start_tool_result, ompt_initialize_t initialize; ompt_finalize_t finalize;
              ompt_data_t tool_data;);

/* A tool defines this, and the runtime must be able to find it. */
__attribute__((__visibility__("default"))) ompt_start_tool_result_t *
ompt_start_tool(unsigned __openmp_version, const char *__runtime_version);

/* What the lookup function finds */

__OMPT_FUNCTION(ompt_set_result_t, set_callback, ompt_callbacks_t, ompt_callback_t);
__OMPT_FUNCTION(int, get_callback, ompt_callbacks_t, ompt_callback_t *);
__OMPT_FUNCTION(void, finalize_tool, void);
__OMPT_FUNCTION(int, enumerate_states, int __current, int *__next, const char **__name);
__OMPT_FUNCTION(int, enumerate_mutex_impls, int __current, int *__next, const char **__name);
__OMPT_FUNCTION(uint64_t, get_unique_id, void);
__OMPT_FUNCTION(ompt_data_t *, get_thread_data, void);
__OMPT_FUNCTION(int, get_state, ompt_wait_id_t *);
__OMPT_FUNCTION(int, get_parallel_info, int __level, ompt_data_t **__parallel, int *__team_size);
__OMPT_FUNCTION(int, get_task_info, int __level, int *__flags, ompt_data_t **__task,
                ompt_frame_t **, ompt_data_t **__parallel, int *__thread_number);
__OMPT_FUNCTION(int, get_task_memory, void **__address, size_t *__size, int __block);
__OMPT_FUNCTION(int, get_num_procs, void);
__OMPT_FUNCTION(int, get_proc_id, void);
__OMPT_FUNCTION(int, get_num_places, void);
__OMPT_FUNCTION(int, get_place_num, void);
__OMPT_FUNCTION(int, get_place_proc_ids, int __place, int __capacity, int *__ids);
__OMPT_FUNCTION(int, get_partition_place_nums, int __capacity, int *__places);
__OMPT_FUNCTION(int, get_num_devices, void);
__OMPT_FUNCTION(int, get_target_info, uint64_t *__device, ompt_id_t *__target,
                ompt_id_t *__operation);

/* Devices */

__OMPT_ENUM(target, ompt_target = 1, ompt_target_enter_data, ompt_target_exit_data,
            ompt_target_update, ompt_target_nowait = 9, ompt_target_enter_data_nowait,
            ompt_target_exit_data_nowait, ompt_target_update_nowait);
__OMPT_ENUM(target_data_op, ompt_target_data_alloc = 1, ompt_target_data_transfer_to_device,
            ompt_target_data_transfer_from_device, ompt_target_data_delete,
            ompt_target_data_associate, ompt_target_data_disassociate,
            ompt_target_data_alloc_async = 17, ompt_target_data_transfer_to_device_async,
            ompt_target_data_transfer_from_device_async, ompt_target_data_delete_async);
__OMPT_ENUM(target_map_flag, ompt_target_map_flag_to = 1, ompt_target_map_flag_from = 2,
            ompt_target_map_flag_alloc = 4, ompt_target_map_flag_release = 8,
            ompt_target_map_flag_delete = 16, ompt_target_map_flag_implicit = 32);

__OMPT_CALLBACK(device_initialize, int __device, const char *__type, ompt_device_t *,
                ompt_function_lookup_t, const char *__documentation);
__OMPT_CALLBACK(device_finalize, int __device);
__OMPT_CALLBACK(device_load, int __device, const char *__file, int64_t __offset, void *__in_file,
                size_t __bytes, void *__on_host, void *__on_device, uint64_t __module);
__OMPT_CALLBACK(device_unload, int __device, uint64_t __module);
__OMPT_CALLBACK(target, ompt_target_t, ompt_scope_endpoint_t, int __device, ompt_data_t *__task,
                ompt_id_t __target, const void *__code);
__OMPT_CALLBACK(target_emi, ompt_target_t, ompt_scope_endpoint_t, int __device, ompt_data_t *__task,
                ompt_data_t *__target_task, ompt_data_t *__target, const void *__code);
__OMPT_CALLBACK(target_data_op, ompt_id_t __target, ompt_id_t __operation, ompt_target_data_op_t,
                void *__from, int __from_device, void *__to, int __to_device, size_t __bytes,
                const void *__code);
__OMPT_CALLBACK(target_data_op_emi, ompt_scope_endpoint_t, ompt_data_t *__target_task,
                ompt_data_t *__target, ompt_id_t *__operation, ompt_target_data_op_t, void *__from,
                int __from_device, void *__to, int __to_device, size_t __bytes, const void *__code);
__OMPT_CALLBACK(target_map, ompt_id_t __target, unsigned __count, void **__on_host,
                void **__on_device, size_t *__bytes, unsigned *__flags, const void *__code);
__OMPT_CALLBACK(target_map_emi, ompt_data_t *__target, unsigned __count, void **__on_host,
                void **__on_device, size_t *__bytes, unsigned *__flags, const void *__code);
__OMPT_CALLBACK(target_submit, ompt_id_t __target, ompt_id_t __operation, unsigned __teams);
__OMPT_CALLBACK(target_submit_emi, ompt_scope_endpoint_t, ompt_data_t *__target,
                ompt_id_t *__operation, unsigned __teams);

/* The records of a device's trace */

#define __OMPT_CODE const void *codeptr_ra;
#define __OMPT_IDS                                                                                 \
  ompt_id_t parallel_id;                                                                           \
  ompt_id_t task_id;
#define __OMPT_ENDPOINT ompt_scope_endpoint_t endpoint;

__OMPT_ENUM(record, ompt_record_ompt = 1, ompt_record_native, ompt_record_invalid);
__OMPT_ENUM(record_native, ompt_record_native_info = 1, ompt_record_native_event);

__OMPT_STRUCT(record_abstract, ompt_record_native_t rclass; const char *type;
              ompt_device_time_t start_time; ompt_device_time_t end_time; ompt_hwid_t hwid;);
__OMPT_STRUCT(record_thread_begin, ompt_thread_t thread_type;);
__OMPT_STRUCT(record_parallel_begin, ompt_id_t encountering_task_id; ompt_id_t parallel_id;
              unsigned requested_parallelism; int flags; __OMPT_CODE);
__OMPT_STRUCT(record_parallel_end, ompt_id_t parallel_id; ompt_id_t encountering_task_id; int flags;
              __OMPT_CODE);
__OMPT_STRUCT(record_implicit_task, __OMPT_ENDPOINT __OMPT_IDS unsigned actual_parallelism;
              unsigned index; int flags;);
__OMPT_STRUCT(record_task_create, ompt_id_t encountering_task_id; ompt_id_t new_task_id; int flags;
              int has_dependences; __OMPT_CODE);
__OMPT_STRUCT(record_task_schedule, ompt_id_t prior_task_id; ompt_task_status_t prior_task_status;
              ompt_id_t next_task_id;);
__OMPT_STRUCT(record_dependences, ompt_id_t task_id; ompt_dependence_t dep; int ndeps;);
__OMPT_STRUCT(record_task_dependence, ompt_id_t src_task_id; ompt_id_t sink_task_id;);
__OMPT_STRUCT(record_work, ompt_work_t work_type; __OMPT_ENDPOINT __OMPT_IDS uint64_t count;
              __OMPT_CODE);
__OMPT_STRUCT(record_dispatch, __OMPT_IDS ompt_dispatch_t kind; ompt_data_t instance;);
__OMPT_STRUCT(record_masked, __OMPT_ENDPOINT __OMPT_IDS __OMPT_CODE);
__OMPT_STRUCT(record_sync_region, ompt_sync_region_t kind; __OMPT_ENDPOINT __OMPT_IDS __OMPT_CODE);
__OMPT_STRUCT(record_mutex_acquire, ompt_mutex_t kind; unsigned hint; unsigned impl;
              ompt_wait_id_t wait_id; __OMPT_CODE);
__OMPT_STRUCT(record_mutex, ompt_mutex_t kind; ompt_wait_id_t wait_id; __OMPT_CODE);
__OMPT_STRUCT(record_nest_lock, __OMPT_ENDPOINT ompt_wait_id_t wait_id; __OMPT_CODE);
__OMPT_STRUCT(record_flush, __OMPT_CODE);
__OMPT_STRUCT(record_cancel, ompt_id_t task_id; int flags; __OMPT_CODE);
__OMPT_STRUCT(record_error, ompt_severity_t severity; const char *message; size_t length;
              __OMPT_CODE);
__OMPT_STRUCT(record_control_tool, uint64_t command; uint64_t modifier; __OMPT_CODE);
__OMPT_STRUCT(record_target, ompt_target_t kind; __OMPT_ENDPOINT int device_num; ompt_id_t task_id;
              ompt_id_t target_id; __OMPT_CODE);
__OMPT_STRUCT(record_target_data_op, ompt_id_t host_op_id; ompt_target_data_op_t optype;
              void *src_addr; int src_device_num; void *dest_addr; int dest_device_num;
              size_t bytes; ompt_device_time_t end_time; __OMPT_CODE);
__OMPT_STRUCT(record_target_map, ompt_id_t target_id; unsigned nitems; void **host_addr;
              void **device_addr; size_t *bytes; unsigned *mapping_flags; __OMPT_CODE);
__OMPT_STRUCT(record_target_kernel, ompt_id_t host_op_id; unsigned requested_num_teams;
              unsigned granted_num_teams; ompt_device_time_t end_time;);

#define __OMPT_KIND(name) ompt_record_##name##_t name;
typedef struct ompt_record_ompt_t {
  ompt_callbacks_t type;
  ompt_device_time_t time;
  ompt_id_t thread_id, target_id;
  union {
    __OMPT_KIND(thread_begin) __OMPT_KIND(parallel_begin) __OMPT_KIND(parallel_end)
    __OMPT_KIND(implicit_task) __OMPT_KIND(task_create) __OMPT_KIND(task_schedule)
    __OMPT_KIND(dependences) __OMPT_KIND(task_dependence) __OMPT_KIND(work) __OMPT_KIND(dispatch)
    __OMPT_KIND(masked) __OMPT_KIND(sync_region) __OMPT_KIND(mutex_acquire) __OMPT_KIND(mutex)
    __OMPT_KIND(nest_lock) __OMPT_KIND(flush) __OMPT_KIND(cancel) __OMPT_KIND(error)
    __OMPT_KIND(control_tool) __OMPT_KIND(target) __OMPT_KIND(target_data_op)
    __OMPT_KIND(target_map) __OMPT_KIND(target_kernel)
  } record;
} ompt_record_ompt_t;

/* What a device's lookup function finds */

__OMPT_ENUM(native_mon_flag, ompt_native_data_motion_explicit = 1,
            ompt_native_data_motion_implicit = 2, ompt_native_kernel_invocation = 4,
            ompt_native_kernel_execution = 8, ompt_native_driver = 16, ompt_native_runtime = 32,
            ompt_native_overhead = 64, ompt_native_idleness = 128);

__OMPT_CALLBACK(buffer_request, int __device, ompt_buffer_t **, size_t *__bytes);
__OMPT_CALLBACK(buffer_complete, int __device, ompt_buffer_t *, size_t __bytes,
                ompt_buffer_cursor_t, int __is_owned);

__OMPT_FUNCTION(int, get_device_num_procs, ompt_device_t *);
__OMPT_FUNCTION(ompt_device_time_t, get_device_time, ompt_device_t *);
__OMPT_FUNCTION(double, translate_time, ompt_device_t *, ompt_device_time_t);
__OMPT_FUNCTION(ompt_set_result_t, set_trace_ompt, ompt_device_t *, unsigned __enable,
                unsigned __event);
__OMPT_FUNCTION(ompt_set_result_t, set_trace_native, ompt_device_t *, int __enable, int __flags);
__OMPT_FUNCTION(int, start_trace, ompt_device_t *, ompt_callback_buffer_request_t,
                ompt_callback_buffer_complete_t);
__OMPT_FUNCTION(int, pause_trace, ompt_device_t *, int __pause);
__OMPT_FUNCTION(int, flush_trace, ompt_device_t *);
__OMPT_FUNCTION(int, stop_trace, ompt_device_t *);
__OMPT_FUNCTION(int, advance_buffer_cursor, ompt_device_t *, ompt_buffer_t *, size_t,
                ompt_buffer_cursor_t, ompt_buffer_cursor_t *__next);
__OMPT_FUNCTION(ompt_record_t, get_record_type, ompt_buffer_t *, ompt_buffer_cursor_t);
__OMPT_FUNCTION(ompt_record_ompt_t *, get_record_ompt, ompt_buffer_t *, ompt_buffer_cursor_t);
__OMPT_FUNCTION(void *, get_record_native, ompt_buffer_t *, ompt_buffer_cursor_t,
                ompt_id_t *__operation);
__OMPT_FUNCTION(ompt_record_abstract_t *, get_record_abstract, void *__native);

#undef __OMPT_CALLBACK
#undef __OMPT_CODE
#undef __OMPT_ENDPOINT
#undef __OMPT_ENUM
#undef __OMPT_FUNCTION
#undef __OMPT_IDS
#undef __OMPT_KIND
#undef __OMPT_STRUCT

#endif
