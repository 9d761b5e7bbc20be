//! forkcc as users install it, away from the checkout.
//!
//! These tests build Cranelift again, so they run only for `make test-packages`. They share that
//! one build, which is unoptimised.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use forklift_tests::{Result, Run, Sandbox, cargo, repository, run_cargo};

const LIBRARIES: &[&str] = &[
    "forklift-abi",
    "forklift-codegen",
    "forklift-object",
    "forklift-optimise",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

const PROGRAM: &str = r#"
#include <omp.h>
#include <stdio.h>
int main(void) {
  int sum = 0, threads = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum) reduction(max : threads)
  for (int i = 1; i <= 100; i++) sum += i, threads = omp_get_num_threads();
  printf("%d on %d", sum, threads);
}"#;

fn builds() -> PathBuf {
    repository().join("target/packages")
}

/// Completes a `cargo install`, and has the installed forkcc build a parallel program.
fn install_and_use(install: &mut Command, sandbox: &Sandbox) -> Result<()> {
    install.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    install.env("CARGO_PROFILE_RELEASE_LTO", "off");
    install.args(["--locked", "--target-dir"]).arg(builds());
    run_cargo(install.arg("--root").arg(sandbox.path("installed")))?;

    sandbox.write("sum.c", PROGRAM)?;
    // The alias runs the compiler that was installed beside it.
    let mut forkcc = sandbox.command(sandbox.path("installed/bin/forkgcc"));
    forkcc.args(["-fopenmp", "-O2", "sum.c", "-o", "sum"]);
    forkcc.succeed()?;
    assert_eq!(sandbox.program("sum").succeed()?, "5050 on 3");
    Ok(())
}

fn unpack(package: &str, sandbox: &Sandbox) -> Result<PathBuf> {
    let name = format!("{package}-{VERSION}");
    let archive = builds().join(format!("package/{name}.crate"));
    // Packaged files all bear one old date, which would make Cargo keep an earlier build.
    let mut tar = sandbox.command("tar");
    tar.args(["--touch", "-xf"]).arg(archive).succeed()?;
    let folder = sandbox.path(name);
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        let size = fs::metadata(folder.join(file)).map_or(0, |file| file.len());
        ensure!(size > 100, "{package} lacks its {file}");
    }
    Ok(folder)
}

#[test]
#[ignore = "builds Cranelift again"]
fn forkcc_installs_from_its_packages() -> Result<()> {
    let mut package = cargo();
    package.args(["package", "--workspace", "--exclude=forklift-tests"]);
    // Installing them is the verification.
    package.args(["--locked", "--allow-dirty", "--no-verify"]);
    run_cargo(package.arg("--target-dir").arg(builds()))?;

    // The libraries stand in for their releases in the registry.
    let sandbox = Sandbox::new()?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    for library in LIBRARIES {
        let folder = unpack(library, &sandbox)?;
        patches += &format!("{library} = {{ path = {folder:?} }}\n");
    }
    sandbox.write(".cargo/config.toml", patches)?;
    let forkcc = unpack("forkcc", &sandbox)?;
    let mut relock = cargo();
    run_cargo(relock.current_dir(&forkcc).args(["update", "--workspace"]))?;

    let mut install = sandbox.inside(cargo());
    install_and_use(install.args(["install", "--path"]).arg(forkcc), &sandbox)
}

#[test]
#[ignore = "builds Cranelift again"]
fn forkcc_installs_from_git() -> Result<()> {
    let snapshot = builds().join("snapshot.git");
    commit_working_tree(&snapshot)?;
    let sandbox = Sandbox::new()?;
    let mut install = sandbox.inside(cargo());
    let url = format!("file://{}", snapshot.display());
    install_and_use(install.args(["install", "--git", &url, "forkcc"]), &sandbox)
}

/// Makes a repository of the checkout as it stands, committed or not.
fn commit_working_tree(snapshot: &Path) -> Result<()> {
    let mut init = Command::new("git");
    init.args(["init", "--bare"]).arg(snapshot).succeed()?;
    let commit = ["commit", "--allow-empty", "--no-gpg-sign", "-nmSnapshot"];
    for arguments in [&["add", "--all"][..], &commit] {
        let mut git = Command::new("git");
        git.current_dir(repository()).env("GIT_DIR", snapshot);
        git.args(["-c", "user.name=test", "-c", "user.email=test"]);
        git.arg("--work-tree=.").args(arguments).succeed()?;
    }
    Ok(())
}
