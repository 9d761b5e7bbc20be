//! Objects that a release made still link and run with today's.
//!
//! The folder `0.1.0` holds `twin.c` as that release (commit `a382c2a`) compiled it, with
//! `forkcc -c -DOLD -fopenmp twin.c` and these further flags:
//!
//! | Object | Flags |
//! |---|---|
//! | `x86_64-O0.o`, `x86_64-O2.o` | That level |
//! | `aarch64-O2.o` | `-O2 --target=aarch64-linux-gnu` |
//! | `device.o` | `-O2 -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu` |

use std::path::PathBuf;

use forklift_tests::{Result, Run, Sandbox, Target, libomp, repository};

fn folder() -> PathBuf {
    repository().join("tests/integration/released")
}

/// `flags` are for the new twin, and each of `runtimes` is a folder with a libomp.
fn twins_agree(
    target: Target,
    old: &str,
    flags: &[&str],
    runtimes: &[Option<PathBuf>],
) -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut inputs = [folder().join("0.1.0").join(old), folder().join("twin.c")];
    // Of two weak definitions, the linker keeps the first.
    for level in ["-O0", "-O2"] {
        inputs.reverse();
        let mut build = sandbox.inside(target.forkcc());
        build.args(["-fopenmp", level]).args(flags).args(&inputs);
        assert_eq!(build.run()?.success()?.stderr, "");
        for runtime in runtimes {
            // From five threads on, libomp combines reductions in a tree.
            for threads in ["2", "7"] {
                let mut program = target.program(&sandbox.path("a.out"));
                program.envs(runtime.iter().map(|it| ("LD_LIBRARY_PATH", it)));
                program.env("OMP_NUM_THREADS", threads).succeed()?;
            }
        }
    }
    Ok(())
}

#[test]
fn host_code_shares_teams_locks_and_tasks() -> Result<()> {
    for target in Target::available() {
        let runtimes = match target == Target::HOST {
            true => vec![None, libomp(14), libomp(23)],
            false => vec![None],
        };
        twins_agree(target, &format!("{target}-O2.o"), &[], &runtimes)?;
        if target == Target::X86_64 {
            twins_agree(target, "x86_64-O0.o", &[], &runtimes)?;
        }
    }
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn device_code_joins_one_image() -> Result<()> {
    if crate::offloading::runtimes().is_empty() {
        return Ok(());
    }
    let flags = ["-fopenacc", "-fopenmp-targets=x86_64-unknown-linux-gnu"];
    twins_agree(Target::HOST, "device.o", &flags, &[None])
}
