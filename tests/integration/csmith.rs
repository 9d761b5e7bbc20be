//! Random programs from Csmith print the checksum that they print when gcc builds them.
//!
//! `CSMITH_SEEDS=100..200` runs other seeds than the usual few.

use std::time::Duration;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, Target, seeds, tool};

/// Csmith does not promise that its programs end. Those that do take a few milliseconds.
const PATIENCE: Duration = Duration::from_secs(1);

const FLAGS: [&str; 3] = ["-w", "-I/usr/include/csmith", "random.c"];

#[test]
fn checksums_agree_with_gcc() -> Result<()> {
    let Some(csmith) = tool("csmith") else {
        return Ok(());
    };
    let seeds = seeds("CSMITH_SEEDS", 1..13)?;
    let (sandbox, targets) = (Sandbox::new()?, Target::available());
    let mut compared = 0;
    for seed in seeds.clone() {
        let mut generate = sandbox.command(&csmith);
        generate.args(["--max-funcs", "4", "--seed", &seed.to_string()]);
        sandbox.write("random.c", generate.succeed()?)?;
        let target = targets[seed as usize % targets.len()];
        let agrees = compare(&sandbox, target);
        compared += usize::from(agrees.with_context(|| format!("seed {seed} on {target}"))?);
    }
    ensure!(
        compared > seeds.count() / 2,
        "only {compared} programs ended"
    );
    Ok(())
}

/// Gives whether the program ends, so that there is something to compare.
fn compare(sandbox: &Sandbox, target: Target) -> Result<bool> {
    let program = || target.program(&sandbox.path("a.out"));
    sandbox.inside(target.gcc()).args(FLAGS).succeed()?;
    let Ok(expected) = program().run_with(&[], PATIENCE) else {
        return Ok(false);
    };
    let expected = expected.success()?.stdout;
    for level in ["-O0", "-O2"] {
        let mut compile = sandbox.inside(target.forkcc());
        compile.arg(level).args(FLAGS).succeed()?;
        let actual = program().succeed()?;
        ensure!(actual == expected, "{level} gave {actual}, gcc {expected}");
    }
    Ok(true)
}
