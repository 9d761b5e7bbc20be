//! Explicit tasks: making them, ordering them and waiting for them.

mod at_once;
mod depend;
mod lazy;
mod storage;
mod supply;
mod task;
mod taskloop;
mod wait;

pub use depend::{Dependence, DependenceKind};
pub use lazy::{LazyGroup, LazyTask};
pub(super) use storage::TaskShape;
pub use task::Task;
pub use taskloop::Taskloop;
pub use wait::{Taskgroup, Taskwait};
