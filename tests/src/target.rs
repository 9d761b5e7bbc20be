//! Building for a target and running what was built, under qemu if it is not this machine.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tools::{find_program, runtimes};
use crate::{forkcc, missing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86_64,
    Aarch64,
}

impl Target {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") {
        Self::Aarch64
    } else {
        Self::X86_64
    };
    pub const FOREIGN: Self = match Self::HOST {
        Self::X86_64 => Self::Aarch64,
        Self::Aarch64 => Self::X86_64,
    };

    /// The host, and the other target unless its tools are [`missing`].
    pub fn available() -> Vec<Self> {
        if let Some(lack) = Self::FOREIGN.lack() {
            missing(&lack);
            return vec![Self::HOST];
        }
        vec![Self::HOST, Self::FOREIGN]
    }

    /// What this machine lacks to build and run programs for the target, if anything.
    pub fn lack(self) -> Option<String> {
        if self == Self::HOST {
            return None;
        }
        let mut programs = [self.gcc_name(), self.qemu_name()].into_iter();
        let program = programs.find(|name| find_program(name).is_none());
        program.or_else(|| (!self.libomp().is_dir()).then(|| format!("libomp for {self}")))
    }

    pub fn triple(self) -> String {
        format!("{self}-linux-gnu")
    }

    /// forkcc, compiling and linking for the target.
    pub fn forkcc(self) -> Command {
        let mut command = forkcc();
        if self != Self::HOST {
            command.arg(format!("--target={}", self.triple()));
            command.arg("-L").arg(self.libomp());
        }
        command
    }

    /// gcc, compiling and linking for the target.
    pub fn gcc(self) -> Command {
        Command::new(self.gcc_name())
    }

    /// A program that was built for the target. Its idle OpenMP threads sleep, as tests share
    /// cores.
    pub fn program(self, path: &Path) -> Command {
        let mut command = Command::new(path);
        if self != Self::HOST {
            command = Command::new(self.qemu_name());
            command.arg("-L").arg(format!("/usr/{}", self.triple()));
            let libraries = format!("LD_LIBRARY_PATH={}", self.libomp().display());
            command.arg("-E").arg(libraries).arg(path);
        }
        command.env("OMP_WAIT_POLICY", "passive");
        command
    }

    fn gcc_name(self) -> String {
        match self == Self::HOST {
            true => "gcc".to_owned(),
            false => format!("{}-gcc", self.triple()),
        }
    }

    fn qemu_name(self) -> String {
        format!("qemu-{self}")
    }

    fn libomp(self) -> PathBuf {
        runtimes().join(self.to_string())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}
