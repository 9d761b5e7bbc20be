//! libomp's entry points.
//!
//! `ident` points to an [`Ident`](crate::record::Ident). `gtid` is the caller's global thread id,
//! which is unique in the process and is not its number in the team. Loop bounds are inclusive.

entries! {
    /// The caller's `gtid`. Starts the runtime, and registers a thread that it has not seen.
    GLOBAL_THREAD_NUM = __kmpc_global_thread_num(ident: Pointer) -> I32, since 14;
    /// The caller's number in its team.
    BOUND_THREAD_NUM = __kmpc_bound_thread_num(ident: Pointer) -> I32, since 14;
    /// The size of the caller's team.
    BOUND_NUM_THREADS = __kmpc_bound_num_threads(ident: Pointer) -> I32, since 14;

    /// Runs `body(&gtid, &thread_num, arguments...)` on every thread of a new team. Variadic:
    /// `count` pointer-sized integers follow.
    FORK_CALL = __kmpc_fork_call(ident: Pointer, count: I32, body: Pointer), since 14;
    /// Sizes the next team. Release 14 keeps the request across a serialized region, so make it
    /// only on the path that forks.
    PUSH_NUM_THREADS = __kmpc_push_num_threads(ident: Pointer, gtid: I32, threads: I32), since 14;
    /// Places the next team: one of [`proc_bind`](crate::flags::proc_bind).
    PUSH_PROC_BIND = __kmpc_push_proc_bind(ident: Pointer, gtid: I32, policy: I32), since 14;
    /// Starts a team of one, whose body the caller runs itself.
    SERIALIZED_PARALLEL = __kmpc_serialized_parallel(ident: Pointer, gtid: I32), since 14;
    /// Ends that team.
    END_SERIALIZED_PARALLEL = __kmpc_end_serialized_parallel(ident: Pointer, gtid: I32), since 14;

    /// As [`FORK_CALL`], on the initial thread of each team of a new league.
    FORK_TEAMS = __kmpc_fork_teams(ident: Pointer, count: I32, body: Pointer), since 14;
    /// Sizes the next league. Zero leaves a number to the runtime.
    PUSH_NUM_TEAMS = __kmpc_push_num_teams(
        ident: Pointer, gtid: I32, teams: I32, thread_limit: I32,
    ), since 14;
    /// As [`PUSH_NUM_TEAMS`], with a range.
    PUSH_NUM_TEAMS_51 = __kmpc_push_num_teams_51(
        ident: Pointer, gtid: I32, fewest: I32, most: I32, thread_limit: I32,
    ), since 14;
    /// The number of the caller's team in its league.
    GET_TEAM_NUM = omp_get_team_num() -> I32, since 14;
    /// The size of the caller's league.
    GET_NUM_TEAMS = omp_get_num_teams() -> I32, since 14;

    /// Narrows `*lower..=*upper` to the caller's first chunk, and sets the distance to its next.
    /// The range must not be empty, `*upper` is not clamped for a chunked schedule, and release 14
    /// misreads a schedule that has modifier bits.
    FOR_STATIC_INIT_8 = __kmpc_for_static_init_8(
        ident: Pointer, gtid: I32, schedule: I32, last: Pointer, lower: Pointer, upper: Pointer,
        stride: Pointer, step: I64, chunk: I64,
    ), since 14;
    /// Ends a static loop.
    FOR_STATIC_FINI = __kmpc_for_static_fini(ident: Pointer, gtid: I32), since 14;
    /// Starts a loop whose chunks the runtime hands out. The range may be empty.
    DISPATCH_INIT_8 = __kmpc_dispatch_init_8(
        ident: Pointer, gtid: I32, schedule: I32, lower: I64, upper: I64, step: I64, chunk: I64,
    ), since 14;
    /// Fetches a chunk, or returns 0. Every thread must get as far as the 0, or the loop keeps one
    /// of the team's seven buffers. `*last` holds only for this chunk, which need not come last.
    DISPATCH_NEXT_8 = __kmpc_dispatch_next_8(
        ident: Pointer, gtid: I32, last: Pointer, lower: Pointer, upper: Pointer, stride: Pointer,
    ) -> I32, since 14;
    /// Reads the `omp_sched_t` and the 32-bit chunk size that `schedule(runtime)` stands for.
    GET_SCHEDULE = omp_get_schedule(kind: Pointer, chunk: Pointer), since 14;
    /// Ends each iteration of an ordered loop.
    DISPATCH_FINI_8 = __kmpc_dispatch_fini_8(ident: Pointer, gtid: I32), since 14;
    /// Waits for this iteration's turn.
    ORDERED = __kmpc_ordered(ident: Pointer, gtid: I32), since 14;
    /// Passes the turn on.
    END_ORDERED = __kmpc_end_ordered(ident: Pointer, gtid: I32), since 14;
    /// Starts a doacross nest of `depth` [`Dimension`](crate::record::Dimension)s.
    DOACROSS_INIT = __kmpc_doacross_init(
        ident: Pointer, gtid: I32, depth: I32, dimensions: Pointer,
    ), since 14;
    /// Waits for the iteration with these 64-bit indices, unless it lies outside the nest.
    DOACROSS_WAIT = __kmpc_doacross_wait(ident: Pointer, gtid: I32, indices: Pointer), since 14;
    /// Releases those who wait for an iteration.
    DOACROSS_POST = __kmpc_doacross_post(ident: Pointer, gtid: I32, indices: Pointer), since 14;
    /// Ends a doacross nest, before its barrier.
    DOACROSS_FINI = __kmpc_doacross_fini(ident: Pointer, gtid: I32), since 14;

    /// Waits for the team and its tasks.
    BARRIER = __kmpc_barrier(ident: Pointer, gtid: I32), since 14;
    /// A full memory fence.
    FLUSH = __kmpc_flush(ident: Pointer), since 14;
    /// Returns 1 to one thread of the team.
    SINGLE = __kmpc_single(ident: Pointer, gtid: I32) -> I32, since 14;
    /// Called by that thread alone.
    END_SINGLE = __kmpc_end_single(ident: Pointer, gtid: I32), since 14;
    /// Calls `copy(list, source_list)` on every thread but the one whose `is_source` is 1, between
    /// two barriers.
    COPYPRIVATE = __kmpc_copyprivate(
        ident: Pointer, gtid: I32, size: U64, list: Pointer, copy: Pointer, is_source: I32,
    ), since 14;
    /// Returns 1 to the primary thread.
    MASTER = __kmpc_master(ident: Pointer, gtid: I32) -> I32, since 14;
    /// Called by that thread alone.
    END_MASTER = __kmpc_end_master(ident: Pointer, gtid: I32), since 14;
    /// Returns 1 to the thread whose number is `filter`.
    MASKED = __kmpc_masked(ident: Pointer, gtid: I32, filter: I32) -> I32, since 14;
    /// Called by that thread alone.
    END_MASKED = __kmpc_end_masked(ident: Pointer, gtid: I32), since 14;
    /// Takes a [`Lock`](crate::record::Lock).
    CRITICAL = __kmpc_critical(ident: Pointer, gtid: I32, lock: Pointer), since 14;
    /// As [`CRITICAL`], with an `omp_sync_hint_t` for the lock's first use.
    CRITICAL_WITH_HINT = __kmpc_critical_with_hint(
        ident: Pointer, gtid: I32, lock: Pointer, hint: U32,
    ), since 14;
    /// Releases the lock, however it was taken.
    END_CRITICAL = __kmpc_end_critical(ident: Pointer, gtid: I32, lock: Pointer), since 14;

    /// Starts a reduction that ends in a barrier, and returns one of
    /// [`reduce`](crate::flags::reduce). It may first fold other threads' copies into the caller's
    /// with `combine(list, other_list)`.
    REDUCE = __kmpc_reduce(
        ident: Pointer, gtid: I32, count: I32, size: U64, list: Pointer, combine: Pointer,
        lock: Pointer,
    ) -> I32, since 14;
    /// Called after either way of combining.
    END_REDUCE = __kmpc_end_reduce(ident: Pointer, gtid: I32, lock: Pointer), since 14;
    /// As [`REDUCE`], without the barrier.
    REDUCE_NOWAIT = __kmpc_reduce_nowait(
        ident: Pointer, gtid: I32, count: I32, size: U64, list: Pointer, combine: Pointer,
        lock: Pointer,
    ) -> I32, since 14;
    /// Called after combining plainly, and not after combining atomically.
    END_REDUCE_NOWAIT = __kmpc_end_reduce_nowait(
        ident: Pointer, gtid: I32, lock: Pointer,
    ), since 14;

    /// Allocates `size` bytes that start with a [`Task`](crate::record::Task), which will run as
    /// `entry(gtid, task) -> i32`.
    TASK_ALLOC = __kmpc_omp_task_alloc(
        ident: Pointer, gtid: I32, flags: I32, size: U64, shareds_size: U64, entry: Pointer,
    ) -> Pointer, since 14;
    /// Submits a task.
    TASK = __kmpc_omp_task(ident: Pointer, gtid: I32, task: Pointer) -> I32, since 14;
    /// Submits a task with an array of [`Dependence`](crate::record::Dependence)s, which the
    /// runtime edits.
    TASK_WITH_DEPS = __kmpc_omp_task_with_deps(
        ident: Pointer, gtid: I32, task: Pointer, count: I32, dependences: Pointer,
        noalias_count: I32, noalias_dependences: Pointer,
    ) -> I32, since 14;
    /// Waits for the tasks that one with these dependences would wait for.
    WAIT_DEPS = __kmpc_omp_wait_deps(
        ident: Pointer, gtid: I32, count: I32, dependences: Pointer, noalias_count: I32,
        noalias_dependences: Pointer,
    ), since 14;
    /// Starts a task whose entry the caller runs itself.
    TASK_BEGIN_IF0 = __kmpc_omp_task_begin_if0(ident: Pointer, gtid: I32, task: Pointer), since 14;
    /// Ends and frees that task.
    TASK_COMPLETE_IF0 = __kmpc_omp_task_complete_if0(
        ident: Pointer, gtid: I32, task: Pointer,
    ), since 14;
    /// The `omp_event_handle_t` of a detachable task.
    TASK_ALLOW_COMPLETION_EVENT = __kmpc_task_allow_completion_event(
        ident: Pointer, gtid: I32, task: Pointer,
    ) -> Pointer, since 14;
    /// Waits for the current task's children.
    TASKWAIT = __kmpc_omp_taskwait(ident: Pointer, gtid: I32) -> I32, since 14;
    /// Lets the thread run another task.
    TASKYIELD = __kmpc_omp_taskyield(ident: Pointer, gtid: I32, part: I32) -> I32, since 14;
    /// Starts a taskgroup.
    TASKGROUP = __kmpc_taskgroup(ident: Pointer, gtid: I32), since 14;
    /// Waits for the group's tasks and their descendants, then combines its reductions.
    END_TASKGROUP = __kmpc_end_taskgroup(ident: Pointer, gtid: I32), since 14;
    /// Seconds since some fixed time.
    GET_WTIME = omp_get_wtime() -> F64, since 14;
    /// Whether the current task is final.
    IN_FINAL = omp_in_final() -> I32, since 14;
    /// Splits `task` into byte-for-byte copies, each with its own bounds, and frees it. `lower` and
    /// `upper` point into the task. `split` is one of [`taskloop`](crate::flags::taskloop), and
    /// `duplicate(copy, task, is_last)` may be null.
    TASKLOOP_5 = __kmpc_taskloop_5(
        ident: Pointer, gtid: I32, task: Pointer, deferred: I32, lower: Pointer, upper: Pointer,
        step: I64, nogroup: I32, split: I32, amount: U64, strict: I32, duplicate: Pointer,
    ), since 14;
    /// Gives the innermost taskgroup an array of
    /// [`TaskReduction`](crate::record::TaskReduction)s, and initialises every thread's copies.
    TASKRED_INIT = __kmpc_taskred_init(gtid: I32, count: I32, items: Pointer) -> Pointer, since 14;
    /// Starts a taskgroup on each thread of a team, all with the same copies.
    TASKRED_MODIFIER_INIT = __kmpc_taskred_modifier_init(
        ident: Pointer, gtid: I32, is_worksharing: I32, count: I32, items: Pointer,
    ) -> Pointer, since 14;
    /// Ends that taskgroup. The last thread to arrive combines the copies.
    TASK_REDUCTION_MODIFIER_FINI = __kmpc_task_reduction_modifier_fini(
        ident: Pointer, gtid: I32, is_worksharing: I32,
    ), since 14;
    /// The calling thread's copy of `item`. A null `group` searches from the innermost outwards.
    TASK_REDUCTION_GET_TH_DATA = __kmpc_task_reduction_get_th_data(
        gtid: I32, group: Pointer, item: Pointer,
    ) -> Pointer, since 14;

    /// Cancels the innermost construct of a [`cancel`](crate::flags::cancel) kind, and returns 1,
    /// if cancellation is enabled.
    CANCEL = __kmpc_cancel(ident: Pointer, gtid: I32, kind: I32) -> I32, since 14;
    /// Whether that construct is cancelled. Aborts if the team has cancelled another kind.
    CANCELLATION_POINT = __kmpc_cancellationpoint(
        ident: Pointer, gtid: I32, kind: I32,
    ) -> I32, since 14;
    /// A barrier, after which each thread reads and clears the team's request to cancel.
    CANCEL_BARRIER = __kmpc_cancel_barrier(ident: Pointer, gtid: I32) -> I32, since 14;
    /// Whether cancellation is enabled.
    GET_CANCELLATION = omp_get_cancellation() -> I32, since 14;

    /// The caller's copy of a variable. `cache` points to a pointer that starts as null. Copies
    /// start from the variable's value at the first call, and the initial thread uses the variable.
    THREADPRIVATE_CACHED = __kmpc_threadprivate_cached(
        ident: Pointer, gtid: I32, variable: Pointer, size: U64, cache: Pointer,
    ) -> Pointer, since 14;
    /// Sets `construct(copy)` and `destroy(copy)` before the first copy is made. `copy_construct`
    /// must be null.
    THREADPRIVATE_REGISTER = __kmpc_threadprivate_register(
        ident: Pointer, variable: Pointer, construct: Pointer, copy_construct: Pointer,
        destroy: Pointer,
    ), since 14;

    /// Allocates from an `omp_allocator_handle_t`. Returns null for size 0.
    ALIGNED_ALLOC = __kmpc_aligned_alloc(
        gtid: I32, align: U64, size: U64, allocator: Pointer,
    ) -> Pointer, since 14;
    /// Frees memory. A null allocator stands for the one that it came from.
    FREE = __kmpc_free(gtid: I32, memory: Pointer, allocator: Pointer), since 14;
    /// Prints a message with the ident's location: see [`severity`](crate::flags::severity).
    ERROR = __kmpc_error(ident: Pointer, severity: I32, message: Pointer), since 14;
}

/// The functions of the C library and of libatomic that compiled constructs call.
pub mod system {
    entries! {
        /// Offers the processor to another thread.
        SCHED_YIELD = sched_yield() -> I32, since 14;
        /// Reads an object of any size and alignment, with a C11 memory order.
        ATOMIC_LOAD = __atomic_load(size: U64, object: Pointer, old: Pointer, order: I32), since 14;
        /// Replaces such an object if it equals `*expected`, and otherwise updates `*expected`.
        ATOMIC_COMPARE_EXCHANGE = __atomic_compare_exchange(
            size: U64, object: Pointer, expected: Pointer, new: Pointer, success_order: I32,
            failure_order: I32,
        ) -> Bool, since 14;
    }
}
