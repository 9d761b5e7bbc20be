//! OpenMP for Cranelift.

mod hints;
#[cfg(feature = "object")]
pub mod object;
pub mod offload;
#[cfg(feature = "optimise")]
pub mod optimise;
pub mod scratch;

pub use hints::*;
