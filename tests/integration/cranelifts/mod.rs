//! The library on the releases of Cranelift after the workspace's own.
//!
//! Each has its packages under `cranelifts/`: manifests that are derived from the workspace's and
//! point at its sources. `make api` rewrites them, and `make cranelifts` tries them.

mod manifest;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::ensure;
use forklift_tests::{Result, cargo, repository, run_cargo};
use toml::{Table, toml};

use manifest::{Package, Purpose};

/// A release of Cranelift, `0.number`.
struct Release {
    number: u32,
    /// Its crates that are not in the registry. What needs them is left out.
    lacks: &'static [&'static str],
}

const RELEASES: [Release; 4] = [
    Release {
        number: 136,
        lacks: &[],
    },
    Release {
        number: 137,
        lacks: &[],
    },
    Release {
        number: 138,
        lacks: &["cranelift-reader"],
    },
    Release {
        number: 139,
        lacks: &["cranelift-object", "cranelift-reader"],
    },
];

/// The tests that need none of the crates that a release may lack.
const SELF_RELIANT_TESTS: [&str; 4] = [
    "--lib",
    "--test=emitter",
    "--test=jit",
    "--test=optimised_module",
];

const HEADER: &str = "# Derived from the workspace's manifests by `make api`.\n\n";

#[test]
fn the_manifests_are_current() -> Result<()> {
    for release in &RELEASES {
        if env::var_os("UPDATE_API").is_some() {
            update_manifests(release)?;
        }
        for (path, text) in manifests_for_hosts(release)? {
            let is_current = fs::read_to_string(&path).is_ok_and(|committed| committed == text);
            ensure!(is_current, "{} is stale: run `make api`", path.display());
        }
    }
    Ok(())
}

#[test]
#[ignore = "builds Cranelift again"]
fn the_tests_pass_on_the_newest_release() -> Result<()> {
    let [.., newest] = &RELEASES;
    let mut test = cargo_in(&make_workspace(newest)?, "test");
    test.args([ANY_RUST, "--workspace", "--all-features", "--no-fail-fast"]);
    // The emitter's tests compile the serial lowering for each back end that they find.
    test.arg("--features=cranelift-codegen/all-native-arch");
    if !newest.lacks.is_empty() {
        test.args(SELF_RELIANT_TESTS);
    }
    run_cargo(&mut test).map(drop)
}

#[test]
#[ignore = "checks each Cranelift"]
fn a_host_of_an_earlier_release_type_checks() -> Result<()> {
    let [earlier @ .., _] = &RELEASES;
    for release in earlier {
        run_cargo(cargo_in(&make_host(release, "check")?, "check").arg(ANY_RUST))?;
    }
    Ok(())
}

#[test]
#[ignore = "downloads each Cranelift"]
fn a_host_gets_no_cranelift_but_its_own() -> Result<()> {
    for release in &RELEASES {
        let mut tree = cargo_in(&make_host(release, "tree")?, "tree");
        let tree = run_cargo(tree.args(["--prefix=none", "--edges=normal"]))?;
        let lines = tree.lines();
        let versions = lines.filter_map(|line| line.strip_prefix("cranelift-codegen v0."));
        let versions: BTreeSet<_> = versions.filter_map(|rest| rest.split('.').next()).collect();
        ensure!(versions.iter().eq([&release.number.to_string()]), "{tree}");
    }
    Ok(())
}

/// Cranelift asks for a newer Rust with each release, long before it needs one.
const ANY_RUST: &str = "--ignore-rust-version";

fn for_hosts(release: &Release) -> PathBuf {
    repository().join(format!("cranelifts/{}", release.number))
}

/// The path and the text of each.
fn manifests_for_hosts(release: &Release) -> Result<Vec<(PathBuf, String)>> {
    let file = |package: Package| {
        let path = for_hosts(release).join(package.folder).join("Cargo.toml");
        (path, format!("{HEADER}{}", package.manifest))
    };
    Ok(manifest::packages(release, Purpose::Hosts)?
        .into_iter()
        .map(file)
        .collect())
}

fn update_manifests(release: &Release) -> Result<()> {
    let manifests = manifests_for_hosts(release)?;
    manifests
        .iter()
        .try_for_each(|(path, text)| write(path, text))
}

fn builds() -> PathBuf {
    repository().join("target/cranelifts")
}

fn cargo_in(workspace: &Path, subcommand: &str) -> Command {
    let mut cargo = cargo();
    cargo.env("CARGO_TARGET_DIR", builds().join("build"));
    cargo.current_dir(workspace).arg(subcommand);
    cargo
}

/// A project that depends on the committed packages, with all their features.
fn make_host(release: &Release, name: &str) -> Result<PathBuf> {
    let mut dependencies = Table::new();
    for package in manifest::packages(release, Purpose::Hosts)? {
        let path = for_hosts(release).join(&package.folder);
        let (path, features) = (path.display().to_string(), package.features());
        let dependency = toml! { path = path features = features };
        dependencies.insert(package.name().to_owned(), dependency.into());
    }
    let host = builds().join(format!("{name}-{}", release.number));
    let mut root = toml! { [package] name = "host" edition = "2024" [workspace] };
    root.insert("dependencies".to_owned(), dependencies.into());
    write_root(&host, root)?;
    write(&host.join("src/lib.rs"), "")?;
    Ok(host)
}

/// Whole packages, in which links stand for the sources, so that Cargo finds every test.
fn make_workspace(release: &Release) -> Result<PathBuf> {
    let workspace = builds().join(release.number.to_string());
    if workspace.exists() {
        fs::remove_dir_all(&workspace)?;
    }
    let mut members = Vec::new();
    for Package { folder, manifest } in manifest::packages(release, Purpose::Tests)? {
        let copy = workspace.join(&folder);
        write(&copy.join("Cargo.toml"), &manifest.to_string())?;
        symlink(
            repository().join("cranelifts/build.rs"),
            copy.join("build.rs"),
        )?;
        for entry in fs::read_dir(repository().join(&folder))? {
            let entry = entry?;
            if entry.file_name() != "Cargo.toml" && !entry.path().join("Cargo.toml").exists() {
                symlink(entry.path(), copy.join(entry.file_name()))?;
            }
        }
        members.push(folder);
    }
    write_root(
        &workspace,
        toml! { [workspace] resolver = "3" members = members },
    )?;
    Ok(workspace)
}

/// Completes a workspace that builds quickly, with our versions of all but Cranelift.
fn write_root(workspace: &Path, mut root: Table) -> Result<()> {
    root.extend(toml! { [profile.dev] debug = false incremental = false });
    write(&workspace.join("Cargo.toml"), &root.to_string())?;
    fs::copy(
        repository().join("Cargo.lock"),
        workspace.join("Cargo.lock"),
    )?;
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, text)?)
}
