//! The records that compiled code shares with libomp.
//!
//! They are here for `size_of` and `offset_of!`. Padding is spelt out, so that those give the
//! target's numbers on any host.

use crate::Address;

/// `ident_t`: where a call comes from, and what for.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Ident {
    reserved_1: i32,
    /// [`IdentFlags`](crate::flags::IdentFlags).
    pub flags: u32,
    reserved_2: i32,
    /// The length of `source`, without its final zero.
    pub length: u32,
    /// The C string `;file;function;line;column;;`.
    pub source: Address,
}

/// `kmp_critical_name`: zeroed storage in which the runtime keeps a lock.
///
/// Objects agree on a lock through a weak or common symbol: [`Lock::PREFIX`], the name of the
/// critical section, [`Lock::SUFFIX`].
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug)]
pub struct Lock([i32; 8]);

impl Lock {
    /// How a lock's symbol starts.
    pub const PREFIX: &str = ".gomp_critical_user_";
    /// How a lock's symbol ends.
    pub const SUFFIX: &str = ".var";
    /// The name of the lock that reductions use.
    pub const REDUCTION: &str = ".reduction";
}

/// `kmp_dim`: one loop of a doacross nest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    /// The first index.
    pub lower: i64,
    /// The last index.
    pub upper: i64,
    /// The step.
    pub stride: i64,
}

/// `kmp_task_t`: the start of a task. What follows it belongs to the compiler.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// A further block of the size that was asked for, aligned to 8, or null.
    pub shareds: Address,
    /// `entry(gtid, task) -> i32`.
    pub entry: Address,
    /// Where an untied task resumes, if its compiler splits it.
    pub part: i32,
    padding_1: i32,
    /// `destroy(gtid, task) -> i32`, called even for a task that is discarded.
    pub destructor: Address,
    /// The priority.
    pub priority: i32,
    padding_2: i32,
}

/// The start of a taskloop's task.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct LoopTask {
    /// What every task starts with.
    pub task: Task,
    /// The first iteration.
    pub lower: u64,
    /// The last iteration.
    pub upper: u64,
}

/// `kmp_depend_info`: one dependence of a task.
///
/// An `omp_depend_t` points to an array of them. The record before the first holds their number in
/// its `address`, and is what the runtime's allocator returned.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    /// The storage. Two dependences conflict if their addresses are equal.
    pub address: Address,
    /// Its length in bytes, for tools.
    pub length: u64,
    /// One of [`dependence`](crate::flags::dependence).
    pub kind: u8,
    padding: [u8; 7],
}

/// `kmp_taskred_input_t`: one item of a task reduction.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TaskReduction {
    /// What tasks name the item by, and what their copies are combined into.
    pub shared: Address,
    /// What `initialise` is shown.
    pub original: Address,
    /// The size of a copy in bytes.
    pub size: u64,
    /// `initialise(copy, original)`.
    pub initialise: Address,
    /// `destroy(copy)`, or null.
    pub destroy: Address,
    /// `combine(shared, copy)`.
    pub combine: Address,
    /// 1 to make each copy on first use, 0 to make all at once.
    pub lazy: u32,
    padding: u32,
}

impl TaskReduction {
    /// The alignment of the copies that the runtime makes.
    pub const COPY_ALIGN: usize = 64;
}

const _: () = {
    assert!(size_of::<Ident>() == 24);
    assert!(size_of::<Lock>() == 32);
    assert!(size_of::<Task>() == 40);
    assert!(size_of::<Dependence>() == 24);
    assert!(size_of::<TaskReduction>() == 56);
};
