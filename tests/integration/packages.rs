//! The packages as users get them, away from the checkout.
//!
//! These tests build Cranelift again, so they run only for `make test-packages`. They share that
//! one build, which is unoptimised.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use forklift_tests::{
    Package, Result, Run, Sandbox, cargo, published_packages, repository, run_cargo,
};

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

fn unoptimised(cargo: &mut Command) -> &mut Command {
    cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    cargo.env("CARGO_PROFILE_RELEASE_LTO", "off");
    cargo.args(["--locked", "--target-dir"]).arg(builds())
}

/// Completes a `cargo install`, and has the installed forkcc build a parallel program.
fn install_and_use(install: &mut Command, sandbox: &Sandbox) -> Result<()> {
    run_cargo(
        unoptimised(install)
            .arg("--root")
            .arg(sandbox.path("installed")),
    )?;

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
fn every_package_builds_and_forkcc_installs_from_them() -> Result<()> {
    let mut package = cargo();
    package.args(["package", "--workspace", "--exclude=forklift-tests"]);
    // Installing them is the verification.
    package.args(["--locked", "--allow-dirty", "--no-verify"]);
    run_cargo(package.arg("--target-dir").arg(builds()))?;

    let sandbox = Sandbox::new()?;
    let mut unpacked = BTreeMap::new();
    for Package { name, .. } in published_packages()? {
        let folder = unpack(&name, &sandbox)?;
        unpacked.insert(name, folder);
    }
    let forkcc = &unpacked["forkcc"];
    let libraries = use_unpacked_dependencies(forkcc, &unpacked)?;
    let mut install = cargo();
    install.current_dir(forkcc).args(["install", "--path", "."]);
    install_and_use(&mut install, &sandbox)?;

    let is_built = |name: &str| name == "forkcc" || libraries.contains(&name);
    for (_, folder) in unpacked.iter().filter(|(name, _)| !is_built(name)) {
        use_unpacked_dependencies(folder, &unpacked)?;
        let mut build = cargo();
        run_cargo(unoptimised(
            build.current_dir(folder).args(["build", "--release"]),
        ))?;
    }
    Ok(())
}

/// Has the `unpacked` packages stand in for the releases that the one in `folder` depends on, and
/// returns their names.
fn use_unpacked_dependencies<'a>(
    folder: &Path,
    unpacked: &'a BTreeMap<String, PathBuf>,
) -> Result<Vec<&'a str>> {
    let lock = fs::read_to_string(folder.join("Cargo.lock"))?;
    let (mut names, mut patches) = (Vec::new(), "[patch.crates-io]\n".to_owned());
    for (name, path) in unpacked {
        if path != folder && lock.contains(&format!("name = {name:?}")) {
            patches += &format!("{name} = {{ path = {path:?} }}\n");
            names.push(name.as_str());
        }
    }
    fs::create_dir(folder.join(".cargo"))?;
    fs::write(folder.join(".cargo/config.toml"), patches)?;
    run_cargo(cargo().current_dir(folder).args(["update", "--workspace"]))?;
    Ok(names)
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
