//! The `-m` options, which choose the instructions that may be used.

use forklift_codegen::object::Cpu;

use super::features::is_listed;
use super::refused;
use crate::driver::Result;
use crate::options::Options;
use crate::target::Target;

/// The x86-64 extensions that Cranelift uses: gcc's name for each, and Cranelift's.
const EXTENSIONS: [(&str, &str); 18] = [
    ("sse3", "sse3"),
    ("ssse3", "ssse3"),
    ("sse4.1", "sse41"),
    ("sse4.2", "sse42"),
    ("sse4", "sse42"),
    ("avx", "avx"),
    ("avx2", "avx2"),
    ("fma", "fma"),
    ("bmi", "bmi1"),
    ("bmi2", "bmi2"),
    ("lzcnt", "lzcnt"),
    ("popcnt", "popcnt"),
    ("cx16", "cmpxchg16b"),
    ("avx512f", "avx512f"),
    ("avx512vl", "avx512vl"),
    ("avx512dq", "avx512dq"),
    ("avx512vbmi", "avx512vbmi"),
    ("avx512bitalg", "avx512bitalg"),
];

/// Options that tune, or permit instructions that are never used. Either form is accepted.
const HARMLESS: &str = "\
    abm accumulate-outgoing-args adx aes align-stringops amx- avx256- avx512bf16 avx512bw avx512cd \
    avx512fp16 avx512ifma avx512vbmi2 avx512vnni avx512vpopcntdq avxvnni branch-protection \
    clflushopt clwb crc32 f16c fix-cortex- fma4 fsgsbase fxsr gfni ieee-fp inline- mmx \
    movbe omit-leaf-frame-pointer outline-atomics pclmul prefer- prfchw rdrnd rdseed recip \
    red-zone rtm sahf sha sse4a stackrealign stv tbm tls-dialect tune vaes vpclmulqdq vzeroupper \
    xop xsave xsavec xsaveopt xsaves";

/// Options that ask for what holds anyway.
const DEFAULTS: &str = "\
    64 abi=lp64 abi=sysv align-double cmodel=small fpmath=sse glibc hard-float little-endian \
    preferred-stack-boundary=4 sse sse2";

pub fn apply(machine_options: &[String], options: &mut Options) -> Result {
    let is_x86 = options.target() == Target::X86_64;
    let mut forbids_extension = false;
    for option in machine_options {
        let (name, value) = option[2..].split_once('=').unwrap_or((&option[2..], ""));
        let positive = name.strip_prefix("no-").unwrap_or(name);
        let extension = EXTENSIONS
            .iter()
            .find(|entry| entry.0 == positive && is_x86);
        match extension {
            Some(_) if positive != name => forbids_extension = true,
            Some((_, feature)) => options.cpu_features.push((*feature).to_owned()),
            None if name == "arch" || name == "cpu" => select_cpu(value, options),
            None if is_listed(positive, HARMLESS) || is_listed(&option[2..], DEFAULTS) => {}
            None => {
                let target = options.target().name();
                return Err(refused(
                    option,
                    &format!("forkcc has no such mode for {target}"),
                ));
            }
        }
    }
    // One extension cannot be taken out of a processor's set, but every processor runs the
    // baseline.
    if forbids_extension {
        options.cpu = Cpu::Baseline;
        options.cpu_features.clear();
    }
    Ok(())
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
