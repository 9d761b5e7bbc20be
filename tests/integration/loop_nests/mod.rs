//! Generated loop nests, against the serial program that gcc builds from the same source.
//!
//! `LOOP_NEST_SEEDS=100..200` runs other seeds than the usual few.

mod header;
mod nest;

use std::ops::Range;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, Target, seeds};

const USUAL_SEEDS: Range<u64> = 0..3;
const NESTS_PER_PROGRAM: usize = 80;

/// A program in which each nest prints one line.
fn program(nests: &[String]) -> String {
    let mut source = include_str!("prelude.h").to_owned();
    let mut calls = String::new();
    for (number, nest) in nests.iter().enumerate() {
        source += &format!("static void nest{number}(void) {{\n{nest}}}\n");
        calls += &format!("  nest{number}();\n");
    }
    source + &format!("int main(void) {{\n{calls}}}\n")
}

fn check_seed(seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let nests: Vec<String> = (0..NESTS_PER_PROGRAM)
        .map(|_| nest::generate(&mut random))
        .collect();
    let (sandbox, host) = (Sandbox::new()?, Target::HOST);
    sandbox.write("nests.c", program(&nests))?;
    sandbox
        .inside(host.gcc())
        .args(["-w", "nests.c", "-o", "serial"])
        .succeed()?;
    let expected = sandbox.program("serial").succeed()?;
    ensure!(expected.lines().count() == nests.len());

    for level in ["-O0", "-O2"] {
        sandbox
            .forkcc()
            .args(["-fopenmp", "-w", level, "nests.c", "-o", "parallel"])
            .succeed()?;
        for (threads, schedule) in [("1", "static"), ("3", "dynamic,2"), ("7", "guided")] {
            let mut command = sandbox.program("parallel");
            command
                .env("OMP_NUM_THREADS", threads)
                .env("OMP_SCHEDULE", schedule);
            let outcome = command.run()?;
            let mut lines = outcome.stdout.lines();
            for (nest, wanted) in nests.iter().zip(expected.lines()) {
                let found = lines.next().unwrap_or(&outcome.stderr);
                ensure!(
                    found == wanted,
                    "{level}, {threads} threads:\n{nest}gives {found}\nnot   {wanted}"
                );
            }
            outcome.success()?;
        }
    }
    Ok(())
}

#[test]
fn loop_nests_give_what_the_serial_program_gives() -> Result<()> {
    seeds("LOOP_NEST_SEEDS", USUAL_SEEDS)?
        .try_for_each(|seed| check_seed(seed).with_context(|| format!("seed {seed}")))
}
