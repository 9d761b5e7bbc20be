//! An optimiser for CLIF, with the loop transformations that Cranelift lacks.
//!
//! It reads a [`Definition`] with its [`Hints`] and leaves a function that passes the
//! verifier. That function is simplified and scheduled already, so compile it with `opt_level` set
//! to `none`: Cranelift's own rewriting would take time and undo the order of the instructions.
//!
//! The shortest way in is `Optimised`, which wraps any `Module` and does both.

#![deny(missing_docs)]

mod hints;
pub use hints::*;
#[doc(hidden)]
pub mod padding;
#[doc(hidden)]
pub mod release;

#[cfg(feature = "passes")]
mod analysis;
#[cfg(feature = "passes")]
mod export;
#[cfg(feature = "passes")]
mod graph;
#[cfg(feature = "passes")]
mod import;
#[cfg(feature = "passes")]
mod loops;
#[cfg(feature = "passes")]
pub mod maths;
#[cfg(feature = "passes")]
mod module;
#[cfg(feature = "passes")]
mod optimised;
#[cfg(feature = "passes")]
mod optimiser;
#[cfg(feature = "passes")]
mod pipeline;
#[cfg(feature = "passes")]
mod scalar;
#[cfg(feature = "passes")]
mod settings;
#[cfg(feature = "passes")]
mod slp;
#[cfg(feature = "passes")]
mod target;
#[cfg(feature = "passes")]
mod text;
#[cfg(feature = "passes")]
mod verify;
#[cfg(feature = "passes")]
mod wide;

#[cfg(feature = "passes")]
pub use optimised::Optimised;
#[cfg(feature = "passes")]
pub use optimiser::Optimiser;
#[cfg(feature = "passes")]
pub use settings::{Pass, Passes, Remark, UnknownPass};
#[cfg(feature = "passes")]
pub use wide::Leaf;
#[cfg(feature = "passes")]
#[doc(hidden)]
pub use wide::{Linked, Linker};
