//! OpenMP, from the tokens of a directive to the tree that is lowered.

mod hooks;
mod inspect;
pub mod offload;
mod parts;
mod table;
mod tree;

pub use hooks::{State, attributes_to_pragmas};
pub use table::{ClauseName, DirectiveName};
pub use tree::*;
