//! A C compiler with OpenMP and OpenACC, built on Cranelift.

#![allow(dead_code)]

mod ast;
mod constant;
mod debug;
mod diagnostic;
mod lower;
mod openacc;
mod openmp;
mod options;
mod parse;
mod sema;
mod source;
mod symbol;
mod target;
mod token;
mod types;
