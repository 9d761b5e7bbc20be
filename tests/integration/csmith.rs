//! Random programs from Csmith print the checksum that they print when gcc builds them.

use std::time::Duration;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, Target, tool};

/// `CSMITH_SEEDS=N` in the environment tries more.
const SEEDS: u64 = 12;

/// Csmith does not promise that its programs end. Those that do take a few milliseconds.
const PATIENCE: Duration = Duration::from_secs(1);

const FLAGS: [&str; 3] = ["-w", "-I/usr/include/csmith", "random.c"];

#[test]
fn checksums_agree_with_gcc() -> Result<()> {
    let Some(csmith) = tool("csmith") else {
        return Ok(());
    };
    let seeds = std::env::var("CSMITH_SEEDS").map_or(Ok(SEEDS), |count| count.parse())?;
    let (sandbox, targets) = (Sandbox::new()?, Target::available());
    let mut compared = 0;
    for seed in 1..=seeds {
        let mut generate = sandbox.command(&csmith);
        generate.args(["--max-funcs", "4", "--seed", &seed.to_string()]);
        sandbox.write("random.c", generate.succeed()?)?;
        let target = targets[seed as usize % targets.len()];
        let agrees = compare(&sandbox, target);
        compared += u64::from(agrees.with_context(|| format!("seed {seed} on {target}"))?);
    }
    ensure!(compared > seeds / 2, "only {compared} programs ended");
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
