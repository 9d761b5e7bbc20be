//! The device constructs: their clauses, what they map, and what is compiled for a device.
//!
//! A clause's list items are first taken apart (`item`), then gathered by the object that they lie
//! in (`group`), and made into a construct (`leaf`). Once the whole function is parsed, the sharing
//! pass has a target region's other variables mapped or captured (`implicit`). OpenACC's data
//! clauses join at the first step.

mod allocator;
mod clause;
mod declare;
mod group;
mod implicit;
mod item;
mod iterate;
mod leaf;
mod mapper;
mod parts;
mod tree;

pub use clause::Clause;
pub use implicit::{Category, ImplicitRules, Treatment};
pub use item::{Listed, Selection};
pub use leaf::Leaf;
pub use tree::*;

use crate::source::Loc;

/// What the parser remembers between device directives.
#[derive(Debug, Default)]
pub struct ParseState {
    /// The `begin declare target` directives that are not ended yet.
    regions: Vec<(Loc, DeviceType)>,
    /// The mappers that have been declared, and may still be in scope.
    mappers: Vec<mapper::Declared>,
    /// The first device construct, which `requires` must precede.
    first_construct: Option<Loc>,
    pub acc: crate::openacc::ParseState,
}
