//! `forkgcc`: another name for the `forkcc` beside it.
//!
//! Some makefiles pass `-fopenmp` only to a compiler that has `gcc` in its name, and with any other
//! they build a serial program without a word.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let cause = match std::env::current_exe() {
        Ok(alias) => {
            let mut forkcc = Command::new(alias.with_file_name("forkcc"));
            forkcc.args(std::env::args_os().skip(1)).exec()
        }
        Err(cause) => cause,
    };
    eprintln!("forkgcc: error: cannot run the forkcc beside it: {cause}");
    ExitCode::FAILURE
}
