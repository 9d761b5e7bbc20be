//! Translates CLIF to SPIR-V compute shaders for Vulkan.
//!
//! A [`Program`] holds the functions of a `cranelift_module`, and makes a [`Kernel`] of any of
//! them. They may have any control flow, and use pointers as a CPU does. What is particular to a
//! GPU they import as an [`Intrinsic`]. The C library's mathematical functions are supplied, as are
//! `memcpy` and its kin. The module [`launch`] says how to run the result.
//!
//! Two parts serve any producer of SPIR-V: [`legalise`] repairs the pointer types of a
//! [`module`], and [`layout`] places the members of a constant buffer.

#![deny(missing_docs)]

mod intrinsic;
pub mod launch;
pub mod layout;
mod legalise;
pub mod module;
mod names;
mod prepare;
mod program;
mod refusal;
mod spaces;
mod structure;
mod translate;

pub use intrinsic::{Combine, Intrinsic};
pub use launch::Feature;
pub use legalise::{IllegalOperand, legalise};
pub use program::{Kernel, Program, Start, function_address};
pub use refusal::{Call, Reason, Refusal};
pub use spirv;
