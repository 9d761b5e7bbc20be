//! The grammar of the clauses and declarative directives that concern devices.

pub mod allocator;
pub mod clause;
pub mod declare;
pub mod mapper;
