//! Random functions that defy alias analysis must give the same at `-O2` as at `-O0`: with private
//! variables in `simd` loops, memory that changes its type, and addresses that were integers.
//!
//! `ALIASING_SEEDS=100..600` runs other seeds, and more of them.

mod generator;

use anyhow::ensure;
use fastrand::Rng;
use forklift_tests::{Result, Run, Sandbox, seeds};

use generator::{FAMILIES, SIGNATURE};

const KERNELS: usize = 90;

fn kernels(seed: u64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let kernel = |number: usize| {
        let body = FAMILIES[number % FAMILIES.len()](&mut rng);
        format!("u64 kernel{number}({SIGNATURE}) {{\n  u64 h = n;\n  {body}\n  return h;\n}}\n")
    };
    (0..KERNELS).map(kernel).collect()
}

#[test]
fn every_way_to_an_object_is_seen() -> Result<()> {
    let runs = (0..KERNELS).map(|number| format!("  run(\"{number}\", kernel{number});\n"));
    let main = format!("int main(void) {{\n{}}}\n", runs.collect::<String>());
    for seed in seeds("ALIASING_SEEDS", 0..3)? {
        let (sandbox, kernels) = (Sandbox::new()?, kernels(seed));
        let source = [include_str!("harness.h"), &kernels.concat(), &main].concat();
        sandbox.write("kernels.c", source)?;
        let digests = |level| {
            let mut forkcc = sandbox.forkcc();
            (forkcc.args([level, "-fopenmp-simd", "kernels.c"])).succeed()?;
            sandbox.program("a.out").succeed()
        };
        let (expected, found) = (digests("-O0")?, digests("-O2")?);
        ensure!(expected.lines().count() == KERNELS && found.lines().count() == KERNELS);
        for ((a, b), kernel) in expected.lines().zip(found.lines()).zip(&kernels) {
            ensure!(a == b, "seed {seed}: this differs from -O0:\n{kernel}");
        }
    }
    Ok(())
}
