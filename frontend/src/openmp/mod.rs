//! OpenMP, from the tokens of a directive to the tree that is lowered.

pub mod offload;
mod table;
mod tree;

pub use table::{ClauseName, DirectiveName};
pub use tree::*;
