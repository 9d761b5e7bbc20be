//! Random loops over arrays must give the same at `-O2` as at `-O0`.
//!
//! `ARRAY_LOOP_SEEDS=100..600` runs other seeds, and more of them.

mod families;
mod generator;
mod remarks;
mod widths;

use anyhow::{Context, ensure};
use forklift_codegen::optimise::Pass;
use forklift_tests::{Result, Run, Sandbox, Target, seeds};
use generator::Family;

const KERNELS: usize = 60;

/// What the program prints, a line for each kernel, and what the compiler said of its loops.
fn run(sandbox: &Sandbox, target: Target, flags: &[&str]) -> Result<(String, String)> {
    let mut forkcc = sandbox.inside(target.forkcc());
    forkcc.args([
        "-fopenmp-simd",
        "-fopt-info",
        "-ffp-contract=off",
        "loops.c",
        "-lm",
        "-o",
        "loops",
    ]);
    let remarks = forkcc.args(flags).run()?.success()?.stderr;
    Ok((target.program(&sandbox.path("loops")).succeed()?, remarks))
}

/// Compares the builds with each set of flags to the one at `-O0`, and returns their remarks.
fn compare(
    family: Family,
    seed: u64,
    kernels: usize,
    target: Target,
    builds: &[&[&str]],
) -> Result<Vec<String>> {
    let sandbox = Sandbox::new()?;
    let program = generator::program(family, seed, kernels);
    sandbox.write("loops.c", &program.source)?;
    let (expected, _) = run(&sandbox, target, &["-O0"])?;
    ensure!(expected.lines().count() == kernels);
    let check = |flags: &&[&str]| {
        let context = || {
            format!(
                "{family:?}, seed {seed} for {} with {flags:?}",
                target.triple()
            )
        };
        let (found, remarks) = run(&sandbox, target, flags).with_context(context)?;
        for ((a, b), kernel) in expected.lines().zip(found.lines()).zip(&program.kernels) {
            ensure!(a == b, "{}: this differs from -O0:\n{kernel}", context());
        }
        ensure!(expected == found, context());
        Ok(remarks)
    };
    builds.iter().map(check).collect()
}

#[test]
fn optimised_loops_agree_with_plain_ones() -> Result<()> {
    for target in Target::available() {
        let mut vectorised = 0;
        for seed in seeds("ARRAY_LOOP_SEEDS", 0..4)? {
            let widths: [&[&str]; 2] = [&["-O2", "-fno-pass=wide"], &["-O2"]];
            let count = if target == Target::X86_64 { 2 } else { 1 };
            let remarks = compare(Family::Mixed, seed, KERNELS, target, &widths[..count])?;
            vectorised += remarks[0].matches("loop vectorised").count();
        }
        let kernels = seeds("ARRAY_LOOP_SEEDS", 0..4)?.count() * KERNELS;
        ensure!(
            vectorised * 6 > kernels,
            "only {vectorised} of {kernels} were vectorised"
        );
    }
    Ok(())
}

#[test]
fn they_agree_with_the_instructions_of_this_machine() -> Result<()> {
    for seed in seeds("ARRAY_LOOP_SEEDS", 0..4)?.step_by(4) {
        compare(
            Family::Mixed,
            seed,
            KERNELS,
            Target::HOST,
            &[&["-O2", "-march=native"]],
        )?;
    }
    Ok(())
}

/// Runs a family on each target and with this machine's instructions, and returns the host's remarks.
fn compare_family(family: Family) -> Result<String> {
    let mut remarks = String::new();
    for seed in seeds("ARRAY_LOOP_SEEDS", 0..2)? {
        let native = ["-O2", "-march=native", "-ffp-contract=off"];
        let narrow = ["-O2", "-fno-pass=wide"];
        remarks += &compare(family, seed, KERNELS, Target::HOST, &[&narrow, &native])?.concat();
        let others = Target::available()
            .into_iter()
            .filter(|target| target.triple() != Target::HOST.triple());
        for target in others.filter(|_| seed % 4 == 0) {
            compare(family, seed, KERNELS, target, &[&["-O2"]])?;
        }
    }
    Ok(remarks)
}

/// The tests must not pass because nothing was transformed.
fn expect_often(remarks: &str, changes: &[(&str, usize)]) -> Result<()> {
    for (change, least) in changes {
        let count = remarks.matches(change).count();
        ensure!(count >= *least, "'{change}' was said only {count} times");
    }
    Ok(())
}

#[test]
fn reordered_nests_agree_with_plain_ones() -> Result<()> {
    let changes = [
        ("interchanged", 2),
        ("jammed", 10),
        ("outer loop vectorised", 10),
    ];
    expect_often(&compare_family(Family::Nests)?, &changes)
}

#[test]
fn interleaved_accesses_agree_with_plain_ones() -> Result<()> {
    expect_often(
        &compare_family(Family::Records)?,
        &[("loop vectorised", 40)],
    )
}

#[test]
fn idioms_agree_with_plain_loops() -> Result<()> {
    let changes = [
        ("loop vectorised", 60),
        ("unswitched", 4),
        ("strides are 1", 4),
        ("what it updates", 4),
    ];
    expect_often(&compare_family(Family::Idioms)?, &changes)
}

#[test]
fn each_pass_can_be_switched_off_alone() -> Result<()> {
    let switches: Vec<_> = Pass::ALL
        .iter()
        .map(|pass| format!("-fno-pass={}", pass.name()))
        .collect();
    let builds: Vec<_> = switches.iter().map(|switch| ["-O2", switch]).collect();
    let builds: Vec<&[&str]> = builds.iter().map(|flags| &flags[..]).collect();
    let remarks = compare(
        Family::Mixed,
        seeds("ARRAY_LOOP_SEEDS", 0..4)?.start,
        20,
        Target::HOST,
        &builds,
    )?;
    for (pass, remarks) in Pass::ALL.iter().zip(remarks) {
        assert_eq!(remarks.contains("vectorised"), *pass != Pass::Vectorise);
    }
    Ok(())
}
