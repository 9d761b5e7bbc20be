//! From the loops of a source language to the trip counts that the emitter's constructs take, and
//! back from an index to each loop's variable.
//!
//! | Your loops | Use |
//! |---|---|
//! | Have a start, a bound and a step | [`Header`], which gives [`Steps`] |
//! | Have bounds that depend on an outer loop's variable | [`Cursor`] |
//! | Are tiled, striped, reversed, interchanged, unrolled, split or fused | [`Loops`] |
//! | Wait for the iteration whose variable is `i - 1` | [`await_sink`] |
//! | May run in lockstep | [`Simd`] |
//!
//! ```
//! use forklift_codegen::cranelift_codegen::ir::Value;
//! use forklift_codegen::loops::{Header, Test};
//! use forklift_codegen::{Emitter, Error, For};
//!
//! /// Shares out Fortran's `do i = first, last, step`.
//! fn each(omp: &mut Emitter, [first, last, step]: [Value; 3]) -> Result<(), Error> {
//!     let steps = Header::new(first, Test::Through, last).step(step).steps(omp)?;
//!     let each = omp.begin_for(For::new(steps.count()))?;
//!     let i = steps.at(omp, each.index())?;
//!     // The body.
//!     omp.end_loop(each)
//! }
//! ```

mod cursor;
mod header;
mod simd;
mod steps;
mod transform;
mod walk;

pub use cursor::{Census, Cursor, Search};
pub use header::{Header, Test};
pub use simd::Simd;
pub use steps::{Steps, await_sink};
pub use transform::{Level, Loops};
pub use walk::{Visit, Walk};
