//! A temporary folder for one test's files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{Target, forkcc};

/// A temporary folder, and commands that run in it. It is removed when dropped.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Result<Self> {
        Ok(Self(TempDir::with_prefix("forklift-")?))
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, making its folders too, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(self.root()))?;
        fs::write(&path, contents)?;
        Ok(path)
    }

    /// Any program, run in this folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.inside(Command::new(program))
    }

    /// forkcc, run in this folder.
    pub fn forkcc(&self) -> Command {
        self.inside(forkcc())
    }

    /// A program that was built in this folder for this machine.
    pub fn program(&self, name: &str) -> Command {
        self.inside(Target::HOST.program(&self.path(name)))
    }

    /// Makes `command` run in this folder.
    pub fn inside(&self, mut command: Command) -> Command {
        command.current_dir(self.root());
        command
    }
}
