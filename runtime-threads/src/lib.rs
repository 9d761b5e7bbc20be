//! Runs the code of `forklift-codegen`'s `Lowering::HostThreads` on a program's own threads.
//!
//! That code imports one symbol, a [`Threads`]. The program makes it from one callback, which runs
//! a [`Team`] on some threads and returns when they have all finished:
//!
//! ```
//! use forklift_threads::Threads;
//!
//! #[unsafe(no_mangle)]
//! static FORKLIFT_THREADS: Threads = Threads::new(|team| {
//!     let count = team.wanted().unwrap_or(4);
//!     std::thread::scope(|scope| {
//!         for index in 1..count {
//!             scope.spawn(move || team.run(index, count));
//!         }
//!         team.run(0, count);
//!     });
//! });
//! ```
//!
//! A linker finds it by that name. A JIT is given it with [`Threads::symbol`].

#![deny(missing_docs)]

mod lock;
mod member;
mod team;

use std::ffi::c_void;

pub use team::Team;

/// The name of the [`Threads`] that generated code imports.
pub const SYMBOL: &str = "FORKLIFT_THREADS";

/// A program's threads, as generated code sees them.
#[repr(C)]
#[derive(Debug)]
pub struct Threads<F = fn(&Team)> {
    routines: abi::Routines,
    run_team: F,
}

impl<F: Fn(&Team) + Sync> Threads<F> {
    /// Lends threads through `run_team`, which is called for each parallel region that is not
    /// inside another, on the thread that reaches it.
    ///
    /// It must call [`Team::run`] once on each of some threads, and return after them. They wait
    /// for each other at barriers, so they must be able to run at the same time: rayon's
    /// `broadcast` will do, and its `spawn` will not. The process aborts if `run_team` panics.
    pub const fn new(run_team: F) -> Self {
        let routines = abi::Routines {
            fork: Self::fork,
            number: member::number,
            team_size: member::team_size,
            barrier: member::barrier,
            elect: member::elect,
            open_board: member::open_board,
            close_board: member::close_board,
            acquire: lock::acquire,
            release: lock::release,
            pause: member::pause,
        };
        Self { routines, run_team }
    }

    /// The name and the address to pass to `JITBuilder::symbol`, or in an array to `symbols`.
    pub fn symbol(&'static self) -> (&'static str, *const u8) {
        (SYMBOL, std::ptr::from_ref(self).cast())
    }

    unsafe extern "C" fn fork(
        this: *const c_void,
        body: abi::Body,
        captures: *mut u8,
        wanted: isize,
    ) {
        // SAFETY: generated code passes the object in which it found this routine.
        let this = unsafe { &*this.cast::<Self>() };
        team::fork(&this.run_team, body, captures, wanted);
    }
}

/// What generated code relies on. Stored objects do too, so routines may only be appended.
#[doc(hidden)]
pub mod abi {
    use std::ffi::{c_char, c_void};
    use std::sync::atomic::AtomicPtr;

    /// The size of a board's line, of which there is one for each member.
    pub const LINE: usize = 128;

    /// A team's body.
    pub type Body = unsafe extern "C" fn(number: usize, team_size: usize, captures: *mut u8);

    /// The start of a [`Threads`](crate::Threads).
    #[repr(C)]
    #[derive(Debug)]
    pub struct Routines {
        /// Runs a team of at most `wanted` threads, or of any size if that is not positive.
        pub fork: unsafe extern "C" fn(*const c_void, Body, captures: *mut u8, wanted: isize),
        pub number: extern "C" fn() -> usize,
        pub team_size: extern "C" fn() -> usize,
        pub barrier: extern "C" fn(),
        /// Returns 1 to the first member that makes its n-th call, and 0 to the others.
        pub elect: extern "C" fn() -> usize,
        /// Returns the same zeroed lines to the n-th call of each member.
        pub open_board: extern "C" fn() -> *const u8,
        pub close_board: unsafe extern "C" fn(*const u8),
        pub acquire: unsafe extern "C" fn(*const LockName),
        pub release: unsafe extern "C" fn(*const LockName),
        pub pause: extern "C" fn(),
    }

    /// A module's handle on the process's lock of some name.
    #[repr(C)]
    pub struct LockName {
        /// Null until the lock has been looked up.
        pub found: AtomicPtr<c_void>,
        /// A C string.
        pub name: [c_char; 0],
    }
}
