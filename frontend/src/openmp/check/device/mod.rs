//! The device constructs: their clauses, what they map, and what is compiled for a device.
//!
//! A clause's list items are first taken apart (`item`), then gathered by the object that they lie
//! in (`group`), and made into a construct (`leaf`). Once the whole function is parsed, the sharing
//! pass has a target region's other variables mapped or captured (`implicit`). OpenACC's data
//! clauses join at the first step.

pub mod allocator;
pub mod clause;
pub mod declare;
pub mod group;
pub mod implicit;
pub mod item;
pub mod iterate;
pub mod leaf;
pub mod mapper;

use implicit::ImplicitRules;
use rustc_hash::FxHashMap;

use self::declare::TargetTraits;
use self::mapper::DeclaredMapper;
use crate::ast::StmtId;
use crate::source::Loc;

/// What the parser remembers between device directives.
#[derive(Debug, Default)]
pub struct Devices {
    /// The `begin declare target` directives that are not ended yet.
    regions: Vec<(Loc, TargetTraits)>,
    /// The mappers that have been declared, and may still be in scope.
    mappers: Vec<DeclaredMapper>,
    /// The first device construct, which `requires` must precede.
    first_construct: Option<Loc>,
    /// The rules of each target region, by its body, until its sharing is settled.
    implicit_rules: FxHashMap<StmtId, ImplicitRules>,
}
