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
pub mod release;

#[cfg(feature = "passes")]
mod analysis;
#[cfg(feature = "passes")]
mod builtins;
#[cfg(feature = "passes")]
mod forward;
#[cfg(feature = "passes")]
mod graph;
#[cfg(feature = "passes")]
mod if_convert;
#[cfg(feature = "passes")]
mod inline;
#[cfg(feature = "passes")]
mod layout;
#[cfg(feature = "passes")]
mod loops;
#[cfg(feature = "passes")]
mod module;
#[cfg(feature = "passes")]
mod optimised;
#[cfg(feature = "passes")]
mod optimiser;
#[cfg(feature = "passes")]
mod pack;
#[cfg(feature = "passes")]
mod pipeline;
#[cfg(feature = "passes")]
mod promote;
#[cfg(feature = "passes")]
mod settings;
#[cfg(feature = "passes")]
mod ssa;
#[cfg(feature = "passes")]
mod target;
#[cfg(feature = "passes")]
mod thread;
#[cfg(feature = "passes")]
mod tidy;

#[cfg(feature = "passes")]
pub use optimised::Optimised;
#[cfg(feature = "passes")]
pub use optimiser::Optimiser;
#[cfg(feature = "passes")]
pub use settings::{Pass, Passes, Remark, UnknownPass};
