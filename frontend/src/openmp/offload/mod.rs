//! The device constructs: their clauses, what they map, and what is compiled for a device.

mod parts;
mod tree;

pub use tree::*;
