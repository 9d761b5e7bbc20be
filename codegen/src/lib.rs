//! OpenMP for Cranelift.

mod hints;
#[cfg(feature = "jit")]
pub mod jit;
#[cfg(feature = "object")]
pub mod object;
pub mod offload;
#[cfg(feature = "optimise")]
pub mod optimise;
pub mod scratch;
mod singleton;

pub use hints::*;
