//! Ordinary projects, which know nothing of forkcc, built with `CC=forkcc`.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, SystemTime};

use forklift_tests::{Result, Run, Sandbox, forkcc_path, repository, tool};

/// A copy of `project/`, which has files for every build system.
struct Project(Sandbox);

impl Project {
    /// `None` if one of `tools` is missing.
    fn new(tools: &[&str]) -> Result<Option<Self>> {
        if tools.iter().any(|name| tool(name).is_none()) {
            return Ok(None);
        }
        let sandbox = Sandbox::new()?;
        for entry in fs::read_dir(repository().join("tests/integration/build_systems/project"))? {
            let entry = entry?;
            fs::copy(entry.path(), sandbox.path(entry.file_name()))?;
        }
        Ok(Some(Self(sandbox)))
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.0.command("sh");
        command.args(["-c", line]).env("CC", forkcc_path());
        command.env_remove("MAKEFLAGS");
        command
    }

    /// Builds and runs the program, and does so again after a change that only the compiler's list
    /// of dependencies reveals.
    fn check(&self, configure: &str, build: &str) -> Result<()> {
        let limit = Duration::from_secs(300);
        self.command(configure).run_with(&[], limit)?.success()?;
        self.command(build).succeed()?;
        assert_eq!(self.0.program("build/main").succeed()?, "6\n");

        let text = fs::read_to_string(self.0.path("team.h"))?;
        let header = self.0.write("team.h", text.replace('4', "5"))?;
        File::open(header)?.set_modified(SystemTime::now() + Duration::from_secs(2))?;
        self.command(build).succeed()?;
        assert_eq!(self.0.program("build/main").succeed()?, "10\n");
        Ok(())
    }
}

#[test]
fn cmake_finds_openmp() -> Result<()> {
    let Some(project) = Project::new(&["cmake", "make"])? else {
        return Ok(());
    };
    let configure = "cmake -B build -DCMAKE_BUILD_TYPE=Release";
    project.check(configure, "cmake --build build -j 2")
}

#[test]
fn meson_finds_openmp() -> Result<()> {
    let Some(project) = Project::new(&["meson", "ninja"])? else {
        return Ok(());
    };
    project.check("meson setup build", "ninja -C build")
}

#[test]
fn autoconf_finds_openmp() -> Result<()> {
    let Some(project) = Project::new(&["autoconf", "make"])? else {
        return Ok(());
    };
    project.check("autoconf && ./configure", "make -j 2")
}

#[test]
fn mpich_runs_two_ranks_of_threads() -> Result<()> {
    let (Some(mpicc), Some(mpiexec)) = (tool("mpicc.mpich"), tool("mpiexec.mpich")) else {
        return Ok(());
    };
    let sandbox = Sandbox::new()?;
    sandbox.write("hybrid.c", include_str!("hybrid.c"))?;
    let mut compiler = sandbox.command(mpicc);
    compiler.env("MPICH_CC", forkcc_path());
    compiler.args(["-fopenmp", "-O2", "hybrid.c"]).succeed()?;

    let mut ranks = sandbox.command(mpiexec);
    ranks.args(["-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"]);
    // Shared memory is all that two ranks on one machine need.
    ranks.env("UCX_TLS", "sm,self");
    ranks.env("OMP_WAIT_POLICY", "passive").arg("./a.out");
    assert_eq!(ranks.succeed()?, "forkcc 1: 499500 from 6 threads\n");
    Ok(())
}
