//! The flags and numbers that libomp's entry points take and return.

bitflags::bitflags! {
    /// The flags of an [`Ident`](crate::record::Ident). All but `ATOMIC_REDUCE` only inform tools.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct IdentFlags: u32 {
        /// Always set.
        const KMPC = 0x2;
        /// The caller can combine its reduction atomically.
        const ATOMIC_REDUCE = 0x10;
        /// A `barrier` directive.
        const BARRIER_EXPLICIT = 0x20;
        /// The barrier of a loop, or any other implicit one.
        const BARRIER_IMPLICIT = 0x40;
        /// The barrier of `sections`.
        const BARRIER_SECTIONS = 0xC0;
        /// The barrier of `single`.
        const BARRIER_SINGLE = 0x140;
        /// A static loop is a `for`.
        const WORK_LOOP = 0x200;
        /// A static loop is `sections`.
        const WORK_SECTIONS = 0x400;
        /// A static loop is a `distribute`.
        const WORK_DISTRIBUTE = 0x800;
    }

    /// The flags of a task.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct TaskFlags: u32 {
        /// It stays on the thread that starts it.
        const TIED = 0x1;
        /// Its descendants run at once.
        const FINAL = 0x2;
        /// Its `destructor` field is set.
        const DESTRUCTOR = 0x8;
        /// Its `priority` field is set.
        const PRIORITY = 0x20;
        /// It completes only when its event has been fulfilled.
        const DETACHABLE = 0x40;
    }
}

/// `sched_type`: how a loop is shared out.
pub mod schedule {
    /// Chunks of a given size, round robin.
    pub const STATIC_CHUNKED: i32 = 33;
    /// One block each. With `q = n / p` and `r = n % p`, thread `t` of `p` starts at
    /// `t * q + min(t, r)`, and the first `r` threads get one iteration more than `q`.
    pub const STATIC: i32 = 34;
    /// Chunks of a given size, on demand.
    pub const DYNAMIC: i32 = 35;
    /// Shrinking chunks, on demand.
    pub const GUIDED: i32 = 36;
    /// What `OMP_SCHEDULE` or `omp_set_schedule` says.
    pub const RUNTIME: i32 = 37;
    /// The runtime's choice.
    pub const AUTO: i32 = 38;
    /// As [`STATIC_CHUNKED`], among the teams of a league.
    pub const DISTRIBUTE_CHUNKED: i32 = 91;
    /// As [`STATIC`], among the teams of a league.
    pub const DISTRIBUTE: i32 = 92;

    /// Added to a schedule for an ordered loop, which is dispatched even if it is static.
    pub const ORDERED: i32 = 32;
    /// A bit for dispatched loops: each thread's chunks come in increasing order.
    pub const MONOTONIC: i32 = 1 << 29;
    /// A bit for dispatched loops: threads may steal chunks.
    pub const NONMONOTONIC: i32 = 1 << 30;

    /// `omp_sched_dynamic`, as `omp_get_schedule` gives it when it has no monotonic modifier.
    pub const OMP_SCHED_DYNAMIC: i32 = 2;
}

/// `kmp_proc_bind_t`: where a team's threads run.
pub mod proc_bind {
    /// With the primary thread.
    pub const PRIMARY: i32 = 2;
    /// Near the primary thread.
    pub const CLOSE: i32 = 3;
    /// Far from each other.
    pub const SPREAD: i32 = 4;
}

/// `omp_sync_hint_t`: what a lock is to be good at.
pub mod sync_hint {
    /// Few threads want it at once. libomp then makes a test-and-set lock.
    pub const UNCONTENDED: u32 = 1;
}

/// What a thread is to do after starting a reduction.
pub mod reduce {
    /// Nothing: another thread has taken its copies.
    pub const DONE: i32 = 0;
    /// Combine its copies into the originals, which it has to itself.
    pub const PLAIN: i32 = 1;
    /// Combine them atomically.
    pub const ATOMIC: i32 = 2;
}

/// The kinds of a [`Dependence`](crate::record::Dependence).
pub mod dependence {
    /// `in`.
    pub const IN: u8 = 0x1;
    /// `out` and `inout`.
    pub const INOUT: u8 = 0x3;
    /// `mutexinoutset`.
    pub const MUTEXINOUTSET: u8 = 0x4;
    /// `inoutset`.
    pub const INOUTSET: u8 = 0x8;
    /// `omp_all_memory`, whose address and length are 0.
    pub const ALL_MEMORY: u8 = 0x80;
}

/// How a taskloop is split.
pub mod taskloop {
    /// As the runtime likes.
    pub const DEFAULT: i32 = 0;
    /// By the number of iterations in a task.
    pub const GRAINSIZE: i32 = 1;
    /// By the number of tasks.
    pub const NUM_TASKS: i32 = 2;
}

/// `kmp_cancel_kind_t`: what is cancelled.
pub mod cancel {
    /// A parallel region.
    pub const PARALLEL: i32 = 1;
    /// A worksharing loop.
    pub const LOOP: i32 = 2;
    /// `sections`.
    pub const SECTIONS: i32 = 3;
    /// A taskgroup.
    pub const TASKGROUP: i32 = 4;
}

/// The severities of an `error` directive.
pub mod severity {
    /// The program goes on.
    pub const WARNING: i32 = 1;
    /// The program aborts.
    pub const FATAL: i32 = 2;
}

/// `omp_allocator_handle_t`: the predefined allocators.
pub mod allocator {
    /// `omp_null_allocator`, which stands for the task's default.
    pub const NULL: u64 = 0;
    /// `omp_default_mem_alloc`.
    pub const DEFAULT_MEMORY: u64 = 1;
    /// `omp_thread_mem_alloc`, the last of them.
    pub const LAST_PREDEFINED: u64 = 8;
}
