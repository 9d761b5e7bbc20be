//! A C compiler with OpenMP and OpenACC, built on Cranelift.

mod ast;
mod constant;
mod debug;
mod diagnostic;
mod driver;
mod intrinsics;
mod lex;
mod lower;
mod mistakes;
mod openacc;
mod openmp;
mod options;
mod parse;
mod preprocess;
mod rules;
mod sema;
mod source;
mod symbol;
mod target;
mod token;
mod types;

pub use driver::run;
// Only `main` uses it.
use mimalloc as _;
