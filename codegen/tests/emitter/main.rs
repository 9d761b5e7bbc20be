//! The emitter on CLIF built by hand: programs that run on the real libomp, misuses that must be
//! refused, and the code of the simplest constructs.

mod code;
mod harness;

mod cancellation;
mod latecomers;
mod loops;
mod misuse;
mod nests;
mod process;
mod reductions;
mod snapshots;
mod tasks;
mod teams;
