//! 256-bit vectors: when they are used, and that one program runs on processors with and without.

use std::process::Command;

use forklift_tests::{Result, Run, Sandbox, Target, tool};

use super::generator;

const SAXPY: &str = "\
void saxpy(int n, float a, float *x, float *y) {
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}
";

/// A program that says which of `SAXPY`'s versions touches the end of its array.
const FAULTS: &str = r#"
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
void saxpy(int n, float a, float *x, float *y);
static void *caller;
static int unwinds;
static void report(int signal, siginfo_t *info, void *context) {
  unsigned char *code = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  write(1, (*code & 0xfe) == 0xc4 ? "avx" : "sse", 3);
  void *frames[16];
  for (int count = unwinds ? backtrace(frames, 16) : 0; count--;)
    if (frames[count] == caller) write(1, " unwound", 8);
  _exit(0);
}
__attribute__((noinline)) static void run(float *x) {
  caller = __builtin_return_address(0);
  saxpy(2000, 2, x, x);
  puts("no fault");
}
int main(int argc, char **argv) {
  unwinds = argc > 1;
  float *x = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(x + 1024, 4096, PROT_NONE);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO}, 0);
  run(x);
}
"#;

/// qemu's processors, and whether a leaf can run on each.
const PROCESSORS: [(&str, bool); 6] = [
    ("qemu64", false),
    ("SandyBridge", false),
    ("Haswell,-bmi2", false),
    ("Haswell,-fma", false),
    ("Haswell,-xsave", false),
    ("Haswell", true),
];

fn is_testable() -> bool {
    Target::HOST == Target::X86_64 && tool("qemu-x86_64").and(tool("objdump")).is_some()
}

fn run_on(sandbox: &Sandbox, processor: &str) -> Result<String> {
    let mut qemu = sandbox.inside(Command::new("qemu-x86_64"));
    qemu.args(["-cpu", processor, "./program"]).succeed()
}

#[test]
fn the_processor_chooses_the_width_and_a_leaf_can_be_unwound() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    let sandbox = Sandbox::new()?;
    sandbox.write("saxpy.c", SAXPY)?;
    sandbox.write("faults.c", FAULTS)?;
    let inputs = ["-O2", "saxpy.c", "faults.c", "-o", "program"];
    sandbox.forkcc().args(inputs).succeed()?;
    for (processor, is_able) in PROCESSORS {
        let expected = if is_able { "avx" } else { "sse" };
        assert_eq!(run_on(&sandbox, processor)?, expected, "{processor}");
    }
    // qemu 7 misaligns the stack of a signal handler, which the unwinder does not survive.
    let mut program = Target::HOST.program(&sandbox.path("program"));
    assert!(program.arg("unwind").succeed()?.ends_with(" unwound"));
    Ok(())
}

#[test]
fn results_do_not_depend_on_the_processor() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    let sandbox = Sandbox::new()?;
    sandbox.write(
        "loops.c",
        generator::program(generator::Family::Mixed, 7, 30).source,
    )?;
    let inputs = ["-O2", "-fopt-info", "loops.c", "-lm", "-o", "program"];
    let remarks = sandbox.forkcc().args(inputs).run()?.success()?.stderr;
    assert!(remarks.matches("AVX2").count() > 5, "{remarks}");
    assert_eq!(run_on(&sandbox, "qemu64")?, run_on(&sandbox, "Haswell")?);
    Ok(())
}

/// The disassembly of `source`, with its lines.
fn code(source: &str, flags: &str) -> Result<String> {
    let sandbox = Sandbox::new()?;
    sandbox.write("loop.c", source)?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-O2", "-g", "-c", "loop.c"]);
    forkcc.args(flags.split_whitespace()).succeed()?;
    let mut objdump = sandbox.inside(Command::new("objdump"));
    objdump
        .args(["-dl", "--no-show-raw-insn", "loop.o"])
        .succeed()
}

#[test]
fn flags_decide_on_width_dispatch_and_fusing() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    for (flags, expected) in [
        ("", "%ymm cpuid"),
        ("-fno-pass=dispatch", ""),
        ("-fno-tree-vectorize", ""),
        ("-mno-avx2", ""),
        ("-mno-avx", ""),
        ("-Os", ""),
        ("-march=x86-64-v3 -mprefer-vector-width=128", "vfmadd"),
        ("-march=x86-64-v3", "%ymm vfmadd"),
        ("-march=x86-64-v3 -fno-pass=dispatch", "%ymm vfmadd"),
        ("-march=x86-64-v3 -ffp-contract=off", "%ymm"),
        ("-march=x86-64-v3 -std=c11", "%ymm"),
    ] {
        let code = code(SAXPY, flags)?;
        let found = ["%ymm", "cpuid", "vfmadd"].into_iter();
        let found: Vec<_> = found.filter(|text| code.contains(text)).collect();
        assert_eq!(found.join(" "), expected, "with '{flags}':\n{code}");
    }
    Ok(())
}

#[test]
fn attributes_rule_out_a_leaf() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    for (prefix, has_leaf) in [
        ("__attribute__((cold))", false),
        ("__attribute__((target(\"no-avx\")))", false),
        ("#pragma GCC target(\"prefer-vector-width=128\")", false),
        ("__attribute__((target(\"no-aes\")))", true),
    ] {
        let code = code(&format!("{prefix}\n{SAXPY}"), "")?;
        assert_eq!(code.contains("%ymm"), has_leaf, "{prefix}");
    }
    Ok(())
}

#[test]
fn a_leaf_has_lines() -> Result<()> {
    if is_testable() {
        let code = code(SAXPY, "")?;
        let leaf = code
            .split_once("<saxpy.avx2.0>:")
            .map_or("", |parts| parts.1);
        assert!(
            leaf.contains("loop.c:2") && leaf.contains("loop.c:3"),
            "{code}"
        );
    }
    Ok(())
}

#[test]
fn loops_written_for_256_bits_get_them() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    let intrinsics = "#include <immintrin.h>
float dot(float *a, float *b, long n) {
  __m256 sum = _mm256_setzero_ps();
  for (long i = 0; i < n; i += 8)
    sum = _mm256_fmadd_ps(_mm256_loadu_ps(a + i), _mm256_loadu_ps(b + i), sum);
  return sum[0] + sum[7];
}";
    let generic = "typedef int Ints __attribute__((vector_size(32)));
void scale(Ints *a, Ints *b, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * b[i] + 3; }";
    let bytes = "#include <immintrin.h>
void mix(__m256i *a, __m256i *b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = _mm256_blendv_epi8(_mm256_shuffle_epi8(a[i], b[i]), a[i], b[i]);
}";
    for (source, flags, mnemonic) in [
        (bytes, "-mavx2", "vpshufb"),
        (intrinsics, "-mavx2 -mfma", "vfmadd"),
        (generic, "", "vpmulld"),
    ] {
        let code = code(source, flags)?;
        let is_wide = |line: &str| line.contains(mnemonic) && line.contains("%ymm");
        assert!(code.lines().any(is_wide), "{code}");
    }
    Ok(())
}
