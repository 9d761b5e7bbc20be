//! The `forkcc` command.

use std::process::ExitCode;

/// A compiler makes many small allocations on several threads, at which glibc's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    forkcc::run(std::env::args_os().skip(1))
}
