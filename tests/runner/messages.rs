//! Checking what the compiler said about a case.

use std::path::Path;

use anyhow::ensure;
use forklift_tests::{Outcome, Result};

use crate::case::{Case, Expected};

pub fn check(case: &Case, compiled: Outcome, output: &Path) -> Result<()> {
    let status = if case.is_run() { 0 } else { 1 };
    let exited = compiled.status.code() == Some(status);
    ensure!(exited, "expected exit status {status} from {compiled}");
    ensure!(output.exists() == case.is_run(), "wrong output: {compiled}");
    // The linker warns of text relocations and executable stacks.
    let linker_warned = compiled.stderr.contains("ld: warning");
    ensure!(!linker_warned, "the linker warned: {compiled}");

    for (kind, marks) in [("error", &case.errors), ("warning", &case.warnings)] {
        for expected in marks {
            let Expected { line, words } = expected;
            ensure!(
                is_reported(case, kind, expected, &compiled.stderr),
                "no {kind} at line {line} names {words:?}: {compiled}"
            );
        }
    }
    Ok(())
}

/// Whether one message of `kind`, with its notes, points at the expected line and has its words.
fn is_reported(case: &Case, kind: &str, expected: &Expected, stderr: &str) -> bool {
    let path = case.path.display().to_string();
    let place = format!("{path}:{}:", expected.line);
    messages(stderr).iter().any(|lines| {
        // Quoted source and the file's name may hold the words anyway.
        let is_prose = |line: &&&str| {
            let labels = ["error:", "warning:", "note:", "help:"];
            labels.iter().any(|label| line.contains(label))
        };
        let prose: String = lines.iter().filter(is_prose).copied().collect();
        let prose = prose.replace(&path, "");
        lines[0].contains(&format!("{kind}:"))
            && lines.iter().any(|line| line.contains(&place))
            && expected.words.iter().all(|word| prose.contains(word))
    })
}

/// The lines of each error and warning.
fn messages(stderr: &str) -> Vec<Vec<&str>> {
    let starts_message = |line: &str| line.contains(": error:") || line.contains(": warning:");
    let lines: Vec<_> = stderr.lines().collect();
    let messages = lines.chunk_by(|_, next| !starts_message(next));
    messages.map(<[_]>::to_vec).collect()
}
