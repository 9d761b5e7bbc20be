//! Objects from forkcc and from clang in one program.
//!
//! Each compiler builds one half from the same source. Each half opens teams and calls into the
//! other from inside them, so one program tries both directions.

mod gnu_programs;

use forklift_tests::{Result, Run, Sandbox, clang};

fn halves_agree(flags: &[&str]) -> Result<()> {
    let Some(clang) = clang() else { return Ok(()) };
    let sandbox = Sandbox::new()?;
    sandbox.write("check.h", include_str!("../../cases/check.h"))?;
    sandbox.write("half.c", include_str!("half.c"))?;
    let compile = ["-fopenmp", "-c", "half.c", "-o"];
    sandbox
        .command(clang)
        .args(compile)
        .args(["theirs.o", "-O2", "-DFIRST=0"])
        .succeed()?;
    sandbox
        .forkcc()
        .args(compile)
        .args(["ours.o", "-DFIRST=1"])
        .args(flags)
        .succeed()?;
    sandbox
        .forkcc()
        .args(["-fopenmp", "ours.o", "theirs.o", "-o", "both"])
        .succeed()?;
    // From five threads on, libomp combines reductions in a tree.
    for threads in ["1", "2", "7"] {
        sandbox
            .program("both")
            .env("OMP_NUM_THREADS", threads)
            .succeed()?;
    }
    Ok(())
}

#[test]
fn unoptimised_code_shares_teams_with_clangs() -> Result<()> {
    halves_agree(&["-O0"])
}

#[test]
fn the_tuned_lowering_shares_teams_with_clangs() -> Result<()> {
    halves_agree(&["-O2"])
}

#[test]
fn optimised_runtime_calls_share_teams_with_clangs() -> Result<()> {
    halves_agree(&["-O2", "-fopenmp-runtime-calls"])
}
