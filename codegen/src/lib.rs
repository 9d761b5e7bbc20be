//! OpenMP for Cranelift.

mod emit;
mod error;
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

pub use emit::*;
pub use error::{Construct, Error};
pub use hints::*;
pub use {cranelift_codegen, cranelift_frontend, cranelift_module};
