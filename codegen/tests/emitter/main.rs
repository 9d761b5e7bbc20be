//! The emitter on CLIF built by hand: programs that run in every lowering, misuses that must be
//! refused, and the code of the simplest constructs.

mod code;
mod elsewhere;
mod harness;
#[cfg(feature = "object")]
mod objects;

mod bodies;
mod cancellation;
mod devices;
mod failure;
mod latecomers;
mod loops;
mod misuse;
mod nests;
mod pinned;
#[cfg(feature = "object")]
mod process;
mod reductions;
#[cfg(feature = "object")]
mod snapshots;
#[cfg(feature = "object")]
mod targets;
mod tasks;
mod teams;
