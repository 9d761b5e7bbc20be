//! Translates CLIF to SPIR-V compute shaders for Vulkan.
//!
//! A [`Program`] holds the functions of a `cranelift_module`, and makes a [`Kernel`] of any of
//! them. They may have any control flow, and use pointers as a CPU does. What is particular to a
//! GPU they import as an [`Intrinsic`]. The C library's mathematical functions are supplied, as are
//! `memcpy` and its kin. The module [`launch`] says how to run the result.
//!
//! ```
//! use cranelift_module::{Linkage, ModuleDeclarations};
//! use forklift_optimise::{Definition, Hints};
//! use forklift_spirv::{Program, Start};
//!
//! let source = "function %double(i64) {
//!     block0(v0: i64):
//!         v1 = load.f32 aligned v0
//!         v2 = fadd v1, v1
//!         store aligned v2, v0
//!         return
//!     }";
//! let function = cranelift_reader::parse_functions(source)?.remove(0);
//! let mut declarations = ModuleDeclarations::default();
//! let (id, _) = declarations.declare_function("double", Linkage::Export, &function.signature)?;
//! let definition = Definition::new(id, function, Hints::default());
//! let kernel = Program::new(&declarations, [&definition]).translate(id, Start::Everyone)?;
//! assert_eq!(kernel.words[0], forklift_spirv::spirv::MAGIC_NUMBER);
//! assert_eq!(kernel.arguments, [Some(24)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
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
