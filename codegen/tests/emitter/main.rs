//! The emitter on CLIF built by hand: programs that run on the real libomp, misuses that must be
//! refused, and the code of the simplest constructs.

mod code;
mod harness;
#[cfg(feature = "object")]
mod objects;

mod cancellation;
mod latecomers;
mod loops;
mod misuse;
mod nests;
#[cfg(feature = "object")]
mod process;
mod reductions;
#[cfg(feature = "object")]
mod snapshots;
mod tasks;
mod teams;
