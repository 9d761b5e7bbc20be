//! The `-m` options, which choose the instructions that may be used.

use forklift_codegen::object::Cpu;
use forklift_codegen::optimise::Pass;

use super::features::is_listed;
use super::refused;
use crate::driver::Result;
use crate::options::Options;
use crate::target::{Extensions, Target};

/// Options that tune. Either form is accepted.
const HARMLESS: &str = "\
    accumulate-outgoing-args align-stringops avx256- branch-protection fix-cortex- ieee-fp inline- \
    outline-atomics prefer- recip red-zone stackrealign stv tls-dialect tune vzeroupper";

/// Options that ask for what holds anyway.
const DEFAULTS: &str = "\
    64 abi=lp64 abi=sysv align-double cmodel=small fpmath=sse glibc hard-float little-endian \
    preferred-stack-boundary=4";

pub fn apply(machine_options: &[String], options: &mut Options) -> Result {
    let is_x86 = options.target() == Target::X86_64;
    // An option for one extension overrides the processor's set, wherever it stands.
    for option in machine_options {
        if let Some(("-march" | "-mcpu", name)) = option.split_once('=') {
            select_cpu(name, options);
            options.extensions = Extensions::of_processor(name)
                .filter(|_| is_x86)
                .unwrap_or_default();
        }
    }
    for option in machine_options {
        let name = option[2..].split('=').next().unwrap_or_default();
        let positive = name.strip_prefix("no-").unwrap_or(name);
        if let Some(extensions) = options.extensions.with_option(name).filter(|_| is_x86) {
            options.extensions = extensions;
            // Cranelift cannot take one extension out of a processor's set.
            if positive != name {
                options.cpu = Cpu::Baseline;
            }
        } else if positive == "omit-leaf-frame-pointer" {
            options.leaf_frames = positive != name;
        } else if !["arch", "cpu"].contains(&name)
            && !is_listed(positive, HARMLESS)
            && !is_listed(&option[2..], DEFAULTS)
        {
            let target = options.target().name();
            return Err(refused(
                option,
                &format!("forkcc has no such mode for {target}"),
            ));
        }
    }
    if is_x86 && forbids_wide_vectors(machine_options) {
        options.passes.set(Pass::Wide, false);
    }
    let features = options.extensions.cranelift_features(Extensions::default());
    options.cpu_features.extend(features);
    Ok(())
}

/// Whether the options rule out AVX2, even behind a test of the processor.
fn forbids_wide_vectors(machine_options: &[String]) -> bool {
    let names = machine_options.iter().map(|option| &option[2..]);
    let needed = Extensions::of_processor("x86-64-v3").unwrap_or_default();
    let left = (names.clone()).fold(needed, |left, name| left.with_option(name).unwrap_or(left));
    let width = names
        .rev()
        .find_map(|name| name.strip_prefix("prefer-vector-width="));
    width == Some("128") || !left.has("avx2")
}

fn select_cpu(name: &str, options: &mut Options) {
    let named = |name: &str| Cpu::Named(name.to_owned());
    options.cpu = match (name, options.target()) {
        ("native", _) => Cpu::Native,
        ("x86-64" | "generic", _) => Cpu::Baseline,
        ("znver5", Target::X86_64) => named("znver4"),
        ("emeraldrapids" | "graniterapids", Target::X86_64) => named("sapphirerapids"),
        ("raptorlake" | "meteorlake" | "arrowlake", Target::X86_64) => named("alderlake"),
        (_, Target::X86_64) => named(name),
        // Of all that later Arm processors add, only the atomic instructions matter to Cranelift.
        (_, Target::Aarch64) => {
            let is_later = ["armv8.", "armv9", "neoverse"]
                .iter()
                .any(|kind| name.starts_with(kind));
            if (is_later || name.contains("+lse")) && !name.contains("+nolse") {
                options.cpu_features.push("lse".to_owned());
            }
            Cpu::Baseline
        }
    };
}
