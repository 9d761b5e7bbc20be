//! OpenMP, from the tokens of a directive to the tree that is lowered.
//!
//! | Step | Modules |
//! |---|---|
//! | Read a directive's name and clauses into a header | `table`, `syntax`, `reduction` |
//! | Decide what to do with it | `directive`, `declarative`, `variant` |
//! | Check its place, and parse the code that it applies to | `nesting`, `loops`, `atomic` |
//! | Split it into leaves | `construct` |
//! | Once the function is parsed, check its jumps and settle its sharing | `jumps`, `sharing` |

mod atomic;
mod attribute;
mod build;
mod construct;
mod declarative;
mod directive;
mod inspect;
mod jumps;
mod loops;
mod nesting;
pub mod offload;
mod reduction;
mod sharing;
mod syntax;
mod table;
mod variant;

use rustc_hash::FxHashMap;

pub use attribute::attributes_to_pragmas;
pub use sharing::DefaultSharing;
pub use syntax::{ListItem, Section};
pub use table::{ClauseName, DirectiveName};

use crate::ast::directive::DirectiveId;
use crate::source::Loc;
use crate::symbol::Symbol;

/// What the parser remembers between directives.
#[derive(Debug, Default)]
pub struct State {
    /// The constructs whose bodies are being parsed, outermost first.
    regions: Vec<nesting::Region>,
    /// How many directives around the cursor are in error, so that its context is not known.
    broken_regions: usize,
    /// Whether an error has kept a construct of the current function out of the tree.
    has_lost_construct: bool,
    /// The leaves of the current function.
    unsettled: FxHashMap<DirectiveId, sharing::Origin>,
    /// The first `critical` construct of each name, and its hint.
    critical_hints: FxHashMap<Symbol, (Loc, u64)>,
    reductions: Vec<reduction::DeclaredReduction>,
    declared: declarative::Declared,
    variants: variant::Variants,
    pub offload: offload::ParseState,
}
