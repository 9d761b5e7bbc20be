//! SQLite, Lua and zlib, unmodified from their crates, answer as they do when gcc builds them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, Target, crate_source, repository};

/// The amalgamation takes a development build of forkcc a while.
const BUILD_LIMIT: Duration = Duration::from_secs(600);

fn own_file(name: &str) -> PathBuf {
    let folder = repository().join("tests/integration/real_programs");
    folder.join(name)
}

fn c_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|it| it == "c"));
    files.retain(|file| !file.ends_with("wasm32-wasi-vfs.c"));
    files.sort();
    Ok(files)
}

/// Builds the C files of `library` with our `main`, and feeds each build the file `workload`.
fn agrees_with_gcc(library: &Path, flags: &[&str], main: &str, workload: &Path) -> Result<()> {
    let (sources, input) = (c_files(library)?, fs::read(workload)?);
    let answer = |compiler, level| -> Result<String> {
        let sandbox = Sandbox::new()?;
        let mut build = sandbox.inside(compiler);
        build.args([level, "-w", "-I"]).arg(library).args(flags);
        build.args(&sources).arg(own_file(main)).arg("-lm");
        build.run_with(&[], BUILD_LIMIT)?.success()?;
        let outcome = sandbox.program("a.out").run_with(&input, BUILD_LIMIT)?;
        Ok(outcome.success()?.stdout)
    };
    let expected = answer(Target::HOST.gcc(), "-O0")?;
    ensure!(expected.ends_with("done\n"), "gcc's build gave\n{expected}");
    for level in ["-O0", "-O2"] {
        let actual = answer(Target::HOST.forkcc(), level).context(level)?;
        let difference = actual.lines().zip(expected.lines()).find(|(a, b)| a != b);
        ensure!(actual == expected, "{level} and gcc differ: {difference:?}");
    }
    Ok(())
}

#[test]
fn sqlite() -> Result<()> {
    let library = crate_source("libsqlite3-sys")?.join("sqlite3");
    let flags = [
        "-DSQLITE_ENABLE_MATH_FUNCTIONS",
        "-DSQLITE_ENABLE_FTS5",
        "-DSQLITE_ENABLE_RTREE",
    ];
    agrees_with_gcc(&library, &flags, "sqlite.c", &own_file("workload.sql"))
}

#[test]
fn lua() -> Result<()> {
    let versions = fs::read_dir(crate_source("lua-src")?)?.flatten();
    let mut folders = versions.map(|entry| entry.path());
    let library = folders.find(|folder| folder.to_string_lossy().contains("/lua-5.4"));
    let library = library.context("the crate has no Lua 5.4")?;
    let workload = own_file("workload.lua");
    agrees_with_gcc(&library, &["-DLUA_USE_POSIX"], "lua.c", &workload)
}

#[test]
fn zlib() -> Result<()> {
    let library = crate_source("libz-sys")?.join("src/zlib");
    let text = library.join("crc32.h");
    agrees_with_gcc(&library, &["-DHAVE_UNISTD_H"], "zlib.c", &text)
}
