//! Finding the compiler under test, and the tools, runtimes and sources that tests use beside it.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::Run;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().expect("this package is in a workspace")
}

/// The compiler under test: `$FORKCC`, or else the one that Cargo built with this test.
pub fn forkcc_path() -> PathBuf {
    if let Some(chosen) = env::var_os("FORKCC") {
        return repository().join(chosen);
    }
    let test = env::current_exe().expect("a running program has a path");
    let profile = test.ancestors().nth(2).expect("tests run from `deps`");
    profile.join("forkcc-under-test")
}

/// The compiler under test, with Cranelift's verifier on.
pub fn forkcc() -> Command {
    let mut command = Command::new(forkcc_path());
    command.arg("-fverify-ir");
    command
}

/// Whether a test that lacks a tool must fail instead of being skipped.
pub fn require_in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| value == "true")
}

/// Says that the calling test is skipped for want of `what`. In CI, that fails it.
pub fn missing(what: &str) {
    let message = format!("{what} is missing; `make test` installs it");
    assert!(!require_in_ci(), "{message}");
    // The test harness would hide the output of `eprintln!`.
    let _ = writeln!(io::stderr(), "skipped: {message}");
}

/// The path of a program, unless it is [`missing`].
pub fn tool(name: &str) -> Option<PathBuf> {
    let found = find_program(name);
    if found.is_none() {
        missing(name);
    }
    found
}

/// The newest clang, unless it is [`missing`].
pub fn clang() -> Option<PathBuf> {
    let mut versions = (14..=22).rev();
    let newest = versions.find_map(|version| find_program(&format!("clang-{version}")));
    newest.or_else(|| tool("clang"))
}

/// The folder to put in `LD_LIBRARY_PATH` for a version of libomp, if `make` has unpacked it.
pub fn libomp(version: u32) -> Option<PathBuf> {
    Some(runtimes().join(version.to_string())).filter(|folder| folder.is_dir())
}

/// The Cargo that built this test, run in the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository());
    cargo.env("CARGO_TARGET_DIR", repository().join("target"));
    cargo
}

/// As [`Run::succeed`], with time enough to download and to build.
pub fn run_cargo(cargo: &mut Command) -> Result<String> {
    let outcome = cargo.run_with(&[], Duration::from_secs(30 * 60))?;
    Ok(outcome.success()?.stdout)
}

/// The unpacked source of a package in `Cargo.lock`, which Cargo fetches if need be.
pub fn crate_source(package: &str) -> Result<PathBuf> {
    let output = run_cargo(cargo().args(["metadata", "--format-version=1", "--locked"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&output)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|found| found["name"] == package)
        .and_then(|found| Path::new(found["manifest_path"].as_str()?).parent());
    Ok(manifest.context(format!("no package {package}"))?.into())
}

/// A package of the workspace.
pub struct Package {
    /// Its name, with dashes.
    pub name: String,
    /// Where its manifest is.
    pub folder: PathBuf,
}

/// All the workspace's packages but those with `publish = false`.
pub fn published_packages() -> Result<Vec<Package>> {
    let output = run_cargo(cargo().args(["metadata", "--format-version=1", "--no-deps"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&output)?;
    let describe = |package: &serde_json::Value| {
        Some(Package {
            name: package["name"].as_str()?.to_owned(),
            folder: Path::new(package["manifest_path"].as_str()?)
                .parent()?
                .into(),
        })
    };
    let packages = metadata["packages"].as_array().context("no packages")?;
    let published = packages
        .iter()
        .filter(|package| package["publish"].is_null());
    (published.map(describe).collect::<Option<_>>()).context("a package has no name or manifest")
}

/// Where `make` unpacks the builds of libomp that cannot be installed side by side.
pub(crate) fn runtimes() -> PathBuf {
    repository().join("target/runtimes")
}

pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|candidate| candidate.is_file())
}
