//! Target regions on Vulkan, beside the same kernels written in GLSL.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::{Context, bail};
use forklift_abi::vulkan::{Grid, Kernel, Unit};
use forklift_tests::{Result, Run, Sandbox, repository, vulkan};

const KERNELS: [&str; 4] = ["saxpy", "stencil", "reduction", "product"];
const GOAL: f64 = 1.25;

/// A table of both times for each kernel, on the first device.
pub fn measure(rounds: usize) -> Result<String> {
    let (sandbox, sources) = (
        Sandbox::new()?,
        repository().join("tests/bench/programs/gpu"),
    );
    let mut shaders = Unit::default();
    for name in KERNELS {
        let mut glslang = sandbox.command("glslangValidator");
        glslang.args(["--target-env", "vulkan1.2", "-o", "shader.spv"]);
        glslang
            .arg(sources.join(name).with_extension("comp"))
            .succeed()?;
        shaders
            .kernels
            .push(shader(name, &fs::read(sandbox.path("shader.spv"))?));
    }
    sandbox.write("shaders.image", shaders.encode())?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args([
        "-fopenmp",
        "-fopenmp-targets=vulkan",
        "-O2",
        "-o",
        "kernels",
    ]);
    forkcc.arg(sources.join("kernels.c")).succeed()?;

    let mut program = sandbox.program("kernels");
    program.args(["shaders.image", &rounds.to_string()]);
    program.envs([
        ("OMP_TARGET_OFFLOAD", "mandatory"),
        ("FORKLIFT_VULKAN_INFO", "1"),
    ]);
    // The system's drivers come first, so that a real GPU is used if there is one.
    program.envs(vulkan::lavapipe().map(|driver| ("VK_ADD_DRIVER_FILES", driver)));
    let outcome = program.run_with(&[], Duration::from_secs(600))?.success()?;
    let device = outcome
        .stderr
        .split('\'')
        .nth(1)
        .context("no kernel was launched")?;

    let mut table = format!("On {device}; the goal is a ratio of at most {GOAL}\n\n");
    table += "| Kernel | forkcc, ms | GLSL, ms | Ratio |\n|---|--:|--:|--:|\n";
    for line in outcome.stdout.lines() {
        let [name, region, shader] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("the benchmark printed `{line}`");
        };
        let (region, shader) = (1e3 * region.parse::<f64>()?, 1e3 * shader.parse::<f64>()?);
        writeln!(
            table,
            "| {name} | {region:.1} | {shader:.1} | {:.2} |",
            region / shader
        )?;
    }
    Ok(table)
}

/// Its four arguments lie where `launch.glsl` says.
fn shader(name: &str, module: &[u8]) -> Kernel {
    let mut kernel = Kernel::default();
    kernel.name = name.into();
    kernel.words = module
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    kernel.arguments = vec![(24, 1), (32, 2), (40, 3), (48, 4)];
    (kernel.buffer_size, kernel.grid) = (56, Grid::GroupPerTeam);
    kernel
}
