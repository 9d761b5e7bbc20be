//! The command line, as people and build systems use it.

mod depfiles;
mod inputs;
mod linking;
mod listings;
mod machine_code;
mod messages;
mod options;
mod outputs;
mod preprocessing;

use std::ffi::OsStr;
use std::process::Command;

use anyhow::ensure;
use forklift_tests::{Outcome, Result, Run, Sandbox};

const RETURNS_ZERO: &str = "int main(void) { return 0; }\n";

/// Prints the size of its team, which has three threads if OpenMP is on.
const COUNTS_THREADS: &str = r#"
#include <stdio.h>
int main(void) {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads++;
  printf("%d", threads);
}
"#;

/// A sandbox that holds these files.
fn with_files(files: &[(&str, &str)]) -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    for (name, contents) in files {
        sandbox.write(name, contents)?;
    }
    Ok(sandbox)
}

/// Command lines that are written as one string, with a space between arguments.
trait Shorthand {
    fn cc(&self, arguments: &str) -> Command;

    /// Builds a program, runs it, and returns what it prints.
    fn output_of(&self, arguments: &str) -> Result<String>;

    /// The words of what `-E` prints, with one space between them.
    fn preprocessed(&self, arguments: &str) -> Result<String> {
        let text = self.cc(arguments).args(["-E", "-P"]).succeed()?;
        Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl Shorthand for Sandbox {
    fn cc(&self, arguments: &str) -> Command {
        let mut command = self.forkcc();
        command.args(arguments.split_whitespace().map(OsStr::new));
        command
    }

    fn output_of(&self, arguments: &str) -> Result<String> {
        self.cc(arguments).args(["-o", "program"]).succeed()?;
        self.program("program").succeed()
    }
}

/// Checks that `command` exits with 1, and says all of `words`.
fn fails_with(command: &mut Command, words: &[&str]) -> Result<Outcome> {
    let outcome = command.run()?;
    let says_all = words.iter().all(|word| outcome.stderr.contains(word));
    ensure!(
        outcome.status.code() == Some(1) && says_all,
        "expected a failure that says {words:?}: {outcome}"
    );
    Ok(outcome)
}

/// Checks that `command` succeeds without a word on standard error.
fn is_quiet(command: &mut Command) -> Result<()> {
    let outcome = command.run()?.success()?;
    ensure!(outcome.stderr.is_empty(), "expected silence: {outcome}");
    Ok(())
}

/// The names in a sandbox, in order.
fn listing(sandbox: &Sandbox) -> Result<Vec<String>> {
    let name = |entry: std::io::Result<std::fs::DirEntry>| {
        Ok(entry?.file_name().to_string_lossy().into_owned())
    };
    let entries = std::fs::read_dir(sandbox.root())?;
    let mut names = entries.map(name).collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
