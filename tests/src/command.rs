//! Running a program under a time-out, and saying what went wrong.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

/// Long enough for any test on a busy machine. It only has to end a hang.
const TIME_OUT: Duration = Duration::from_secs(60);

/// How a program ended, and what it wrote.
#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Outcome {
    /// Itself if the program succeeded, else an error with all that it wrote.
    pub fn success(self) -> Result<Self> {
        ensure!(self.status.success(), "{self}");
        Ok(self)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.command, self.status)?;
        write!(f, "{}{}", self.stdout, self.stderr)
    }
}

/// Ways to run a [`Command`] to its end. A time-out is an error, and any exit status is not.
pub trait Run {
    /// Runs it with `input` as its standard input, for at most `limit`.
    fn run_with(&mut self, input: &[u8], limit: Duration) -> Result<Outcome>;

    /// Runs it without input, for at most a minute.
    fn run(&mut self) -> Result<Outcome> {
        self.run_with(&[], TIME_OUT)
    }

    /// Runs it, insists that it succeeds, and returns its standard output.
    fn succeed(&mut self) -> Result<String> {
        Ok(self.run()?.success()?.stdout)
    }
}

impl Run for Command {
    fn run_with(&mut self, input: &[u8], limit: Duration) -> Result<Outcome> {
        // Files, unlike pipes, never fill up and stall the program.
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.stdin(stdin);
        self.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

        let command = format!("{self:?}");
        let mut child = self.spawn().with_context(|| command.clone())?;
        let Some(status) = child.wait_timeout(limit)? else {
            child.kill()?;
            child.wait()?;
            bail!("{command}\nstill ran after {limit:?}\n{}", text(stderr)?);
        };
        Ok(Outcome {
            status,
            stdout: text(stdout)?,
            stderr: text(stderr)?,
            command,
        })
    }
}

fn text(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
