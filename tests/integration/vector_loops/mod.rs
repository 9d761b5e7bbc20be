//! Random loops over `vector_size` values must give the same at `-O2` as at `-O0`. On x86-64 they
//! become AVX2 leaves, which join their halves and have scalar instructions of their own.
//!
//! `VECTOR_LOOP_SEEDS=100..200` runs other seeds, and more of them.

mod generator;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, Target, seeds};

const KERNELS: usize = 30;

/// What the program prints: a line for each kernel.
fn run(sandbox: &Sandbox, flags: &[&str]) -> Result<String> {
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-ffp-contract=off", "loops.c", "-o", "loops"]);
    forkcc.args(flags).succeed()?;
    sandbox.program("loops").succeed()
}

fn compare(seed: u64) -> Result<()> {
    let sandbox = Sandbox::new()?;
    let (source, kernels) = generator::program(seed, KERNELS);
    sandbox.write("loops.c", source)?;
    let expected = run(&sandbox, &["-O0"])?;
    ensure!(expected.lines().count() == KERNELS);
    let processor = ["-mtune=generic", "-march=native"][seed as usize % 2];
    let found = run(&sandbox, &["-O2", processor])?;
    for ((a, b), kernel) in expected.lines().zip(found.lines()).zip(&kernels) {
        ensure!(a == b, "this differs from -O0:\n{kernel}");
    }
    ensure!(expected == found);
    if Target::HOST == Target::X86_64 {
        let program = std::fs::read(sandbox.path("loops"))?;
        let text = String::from_utf8_lossy(&program);
        let has_leaf = |number: &usize| text.contains(&format!("kernel{number}.avx2."));
        let leaves = (0..KERNELS).filter(has_leaf).count();
        ensure!(leaves * 2 > KERNELS, "only {leaves} kernels have a leaf");
    }
    Ok(())
}

#[test]
fn optimised_loops_agree_with_plain_ones() -> Result<()> {
    let mut seeds = seeds("VECTOR_LOOP_SEEDS", 0..2)?;
    seeds.try_for_each(|seed| compare(seed).with_context(|| format!("seed {seed}")))
}
