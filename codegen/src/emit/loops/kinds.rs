//! The clauses of each kind of loop.

use cranelift_codegen::ir::Value;

use super::ordered::Ordering;
use super::{Nest, Scan};
use crate::Reduction;
use crate::emit::clauses;

/// How a team shares out a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// One block for each thread or, with a chunk size, chunks in rotation.
    Static,
    /// Chunks on demand, of one iteration by default.
    Dynamic,
    /// Chunks on demand that shrink to the chunk size.
    Guided,
    /// What `OMP_SCHEDULE` or `omp_set_schedule` says. Without libomp, that is static.
    Runtime,
    /// Whatever the emitter or the runtime likes.
    Auto,
}

/// The loops and clauses of [`Emitter::begin_for`](crate::Emitter::begin_for).
#[derive(Clone, Debug)]
pub struct For {
    pub(super) nest: Nest,
    pub(super) schedule: Option<Schedule>,
    pub(super) chunk: Option<Value>,
    pub(super) is_monotonic: bool,
    pub(super) ordering: Ordering,
    pub(super) is_nowait: bool,
    pub(super) is_cancellable: bool,
    pub(super) copies_in: bool,
    pub(super) scan: Option<Scan>,
    pub(super) reductions: Vec<Reduction>,
}

impl For {
    /// Shares out `nest`, which may be just a trip count, in one block for each thread.
    pub fn new(nest: impl Into<Nest>) -> Self {
        Self {
            nest: nest.into(),
            schedule: None,
            chunk: None,
            is_monotonic: false,
            ordering: Ordering::Free,
            is_nowait: false,
            is_cancellable: false,
            copies_in: false,
            scan: None,
            reductions: Vec::new(),
        }
    }

    clauses! {
        /// Chooses the schedule.
        schedule(schedule: Schedule) => schedule = Some(schedule);
        /// The chunk size of a static, dynamic or guided schedule.
        chunk(iterations: Value) => chunk = Some(iterations);
        /// Each thread gets its chunks in increasing order.
        monotonic() => is_monotonic = true;
        /// Lets the body use [`begin_ordered`](crate::Emitter::begin_ordered).
        ordered() => ordering = Ordering::Ordered;
        /// Lets the body use [`doacross_wait`](crate::Emitter::doacross_wait) instead. The default
        /// schedule is then static, with chunks of one.
        doacross() => ordering = Ordering::Doacross;
        /// Leaves out the barrier. The reductions are complete only after the team's next one.
        nowait() => is_nowait = true;
        /// Lets the body use [`Cancel::Loop`](crate::Cancel::Loop). The loop then keeps its
        /// barrier.
        cancellable() => is_cancellable = true;
        /// Says that each thread has just read a variable that the loop will copy out to, as with
        /// `linear`, or `firstprivate` and `lastprivate` together. Copying out then waits until
        /// every thread has got here.
        copies_in() => copies_in = true;
        /// Makes every reduction `inscan`: see [`Emitter::scan`](crate::Emitter::scan).
        scan(scan: Scan) => scan = Some(scan);
    }

    /// Adds a reduction over the team.
    #[must_use]
    pub fn reduce(mut self, reduction: Reduction) -> Self {
        self.reductions.push(reduction);
        self
    }
}

/// The clauses of [`Emitter::begin_sections`](crate::Emitter::begin_sections).
#[derive(Clone, Debug)]
pub struct Sections {
    pub(super) count: u32,
    pub(super) is_nowait: bool,
    pub(super) is_cancellable: bool,
    pub(super) copies_in: bool,
    pub(super) reductions: Vec<Reduction>,
}

impl Sections {
    /// This many sections, and then a barrier.
    pub fn new(count: u32) -> Self {
        Self {
            count,
            is_nowait: false,
            is_cancellable: false,
            copies_in: false,
            reductions: Vec::new(),
        }
    }

    clauses! {
        /// Leaves out the barrier. The reductions are complete only after the team's next one.
        nowait() => is_nowait = true;
        /// Lets the sections use [`Cancel::Sections`](crate::Cancel::Sections). They then keep
        /// their barrier.
        cancellable() => is_cancellable = true;
        /// As [`For::copies_in`].
        copies_in() => copies_in = true;
    }

    /// Adds a reduction over the team.
    #[must_use]
    pub fn reduce(mut self, reduction: Reduction) -> Self {
        self.reductions.push(reduction);
        self
    }
}

/// The loops and clauses of [`Emitter::begin_distribute`](crate::Emitter::begin_distribute).
#[derive(Clone, Debug)]
pub struct Distribute {
    pub(super) nest: Nest,
    pub(super) chunk: Option<Value>,
    pub(super) is_by_chunk: bool,
    pub(super) is_in_blocks: bool,
    pub(super) reductions: Vec<Reduction>,
}

impl Distribute {
    /// Shares out `nest` in one block for each team.
    pub fn new(nest: impl Into<Nest>) -> Self {
        Self {
            nest: nest.into(),
            chunk: None,
            is_by_chunk: false,
            is_in_blocks: false,
            reductions: Vec::new(),
        }
    }

    clauses! {
        /// Deals out chunks of this size in rotation.
        chunk(iterations: Value) => chunk = Some(iterations);
        /// Runs the body once for each [chunk](crate::Loop::chunk), with the indices of its first
        /// iteration. In `distribute parallel for` that body forks a team to share the chunk.
        by_chunk() => is_by_chunk = true;
        /// `dist_schedule(static)`: without a chunk size, each team gets at most one chunk. Only on
        /// a GPU is that not so anyway.
        in_blocks() => is_in_blocks = true;
    }

    /// Adds a reduction over this team's iterations alone, as in `distribute simd`.
    #[must_use]
    pub fn reduce(mut self, reduction: Reduction) -> Self {
        self.reductions.push(reduction);
        self
    }
}

/// The loops and clauses of [`Emitter::begin_serial`](crate::Emitter::begin_serial).
#[derive(Clone, Debug)]
pub struct Serial {
    pub(super) nest: Nest,
    pub(super) scan: Option<Scan>,
    pub(super) reductions: Vec<Reduction>,
}

impl Serial {
    /// Runs all of `nest` in order.
    pub fn new(nest: impl Into<Nest>) -> Self {
        Self {
            nest: nest.into(),
            scan: None,
            reductions: Vec::new(),
        }
    }

    clauses! {
        /// Makes every reduction `inscan`: see [`Emitter::scan`](crate::Emitter::scan).
        scan(scan: Scan) => scan = Some(scan);
    }

    /// Adds a reduction, which lets the optimiser combine the iterations in any order.
    #[must_use]
    pub fn reduce(mut self, reduction: Reduction) -> Self {
        self.reductions.push(reduction);
        self
    }
}
