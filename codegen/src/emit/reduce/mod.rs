//! Reductions: what they are made of, and how a team or a taskgroup carries them out.

mod libomp;
mod operator;
mod reducer;
mod taskgroup;
mod team;

pub use operator::Operator;
pub(super) use reducer::Recipe;
pub use reducer::{Place, Reducer};
pub(super) use taskgroup::TaskReductions;
pub use team::Reduction;
pub(super) use team::{Completion, Reductions};
