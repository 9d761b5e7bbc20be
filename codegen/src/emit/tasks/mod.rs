//! Explicit tasks: making them, ordering them and waiting for them.

mod depend;
mod storage;
mod task;
mod taskloop;
mod wait;

pub use depend::{Dependence, DependenceKind};
pub(super) use storage::TaskShape;
pub use task::Task;
pub use taskloop::Taskloop;
pub use wait::{Taskgroup, Taskwait};
