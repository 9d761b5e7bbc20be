//! The platform's calling convention and layouts, against gcc.
//!
//! A seed gives two C files. One calls functions of random signatures, and the other defines them.
//! Each side fills in the values that it sends, and checks every scalar of those that it gets.
//! `ABI_SEEDS=100..200` runs other seeds than the usual few.

mod program;
mod types;

use std::process::Command;

use anyhow::Context;
use forklift_tests::{Result, Run, Sandbox, Target, seeds};

use self::program::Program;

#[test]
fn random_signatures_agree_with_gcc_both_ways() -> Result<()> {
    for seed in seeds("ABI_SEEDS", 0..2)? {
        for target in Target::available() {
            check(target, seed).with_context(|| format!("seed {seed} on {target}"))?;
        }
    }
    Ok(())
}

fn check(target: Target, seed: u64) -> Result<()> {
    let sandbox = Sandbox::new()?;
    let program = Program::generate(seed);
    sandbox.write("caller.c", program.caller())?;
    sandbox.write("callee.c", program.callee())?;
    let compile = |compiler: Command, level: &str, side: &str, name: &str| -> Result<String> {
        let (source, object) = (format!("{side}.c"), format!("{side}-{name}{level}.o"));
        let mut command = sandbox.inside(compiler);
        command.args([level, "-w", "-c", &source, "-o", &object]);
        command.succeed()?;
        Ok(object)
    };
    for (ours, theirs) in [("caller", "callee"), ("callee", "caller")] {
        let reference = compile(target.gcc(), "-O0", theirs, "gcc")?;
        for level in ["-O0", "-O2"] {
            let object = compile(target.forkcc(), level, ours, "forkcc")?;
            let mut link = sandbox.inside(target.gcc());
            link.args([&object, &reference, "-o", "program"])
                .succeed()?;
            let outcome = target.program(&sandbox.path("program")).succeed();
            outcome.with_context(|| format!("forkcc {level} as the {ours}"))?;
        }
    }
    Ok(())
}
