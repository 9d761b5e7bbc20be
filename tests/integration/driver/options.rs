//! The options that choose a dialect or a machine, those that are only tolerated, and queries.

use forklift_tests::{Result, Run, Sandbox, Target};

use super::{COUNTS_THREADS, RETURNS_ZERO, Shorthand, fails_with, is_quiet, listing, with_files};

#[test]
fn options_show_in_the_predefined_macros() -> Result<()> {
    let sandbox = Sandbox::new()?;
    for (options, text, expected) in [
        ("", "__STDC_VERSION__ __GNUC__ __FORKCC__", "201710L 9 1"),
        ("", "_OPENMP __clang__", "_OPENMP __clang__"),
        ("-ansi", "__STDC_VERSION__ unix", "__STDC_VERSION__ unix"),
        ("-std=c99", "__STDC_VERSION__ __STRICT_ANSI__", "199901L 1"),
        ("--std=gnu11", "__STDC_VERSION__ unix", "201112L 1"),
        ("-std=c2x", "__STDC_VERSION__", "202311L"),
        ("-fopenmp", "_OPENMP", "201811"),
        ("-fopenmp-version=52 -fopenmp", "_OPENMP", "202111"),
        ("-fopenmp -fno-openmp -fopenmp-simd", "_OPENMP", "_OPENMP"),
        ("-Os", "__OPTIMIZE__ __OPTIMIZE_SIZE__", "1 1"),
        ("-O3 -O0", "__OPTIMIZE__", "__OPTIMIZE__"),
        ("-Ofast", "__FAST_MATH__", "1"),
        ("-Ofast -O2", "__FAST_MATH__", "__FAST_MATH__"),
        ("-fno-finite-math-only -Ofast", "__FINITE_MATH_ONLY__", "0"),
        (
            "-ffast-math -fsigned-zeros",
            "__FAST_MATH__",
            "__FAST_MATH__",
        ),
        ("-frounding-math", "__ROUNDING_MATH__ __GCC_IEC_559", "1 2"),
        ("-fPIC", "__PIC__ __PIE__", "2 __PIE__"),
        ("-funsigned-char", "__CHAR_UNSIGNED__", "1"),
        ("-ffreestanding", "__STDC_HOSTED__", "0"),
        (
            "--target=x86_64-linux-gnu",
            "__SSE2__ __SSE3__",
            "1 __SSE3__",
        ),
        (
            "--target=x86_64-linux-gnu -mavx512f",
            "__AVX2__ __AVX512F__",
            "1 __AVX512F__",
        ),
        (
            "--target=x86_64-linux-gnu -mno-avx -march=haswell",
            "__BMI2__ __FMA__",
            "1 __FMA__",
        ),
        ("--target=aarch64-linux-gnu", "__aarch64__", "1"),
        ("--target=aarch64-linux-gnu", "__ARM_NEON", "__ARM_NEON"),
    ] {
        sandbox.write("a.c", text)?;
        assert_eq!(sandbox.preprocessed(&format!("{options} a.c"))?, expected);
    }
    Ok(())
}

#[test]
fn the_standard_decides_which_words_are_keywords() -> Result<()> {
    let sandbox = with_files(&[("a.c", "int asm, typeof;"), ("b.c", "int bool, nullptr;")])?;
    is_quiet(&mut sandbox.cc("-fsyntax-only -std=c17 a.c b.c"))?;
    fails_with(&mut sandbox.cc("-fsyntax-only a.c"), &["a.c:1:"])?;
    fails_with(&mut sandbox.cc("-fsyntax-only -std=c23 b.c"), &["b.c:1:"])?;
    assert_eq!(listing(&sandbox)?, ["a.c", "b.c"]);
    Ok(())
}

#[test]
fn directives_need_their_option() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    assert_eq!(sandbox.output_of("a.c")?, "1");
    assert_eq!(sandbox.output_of("-fopenmp-simd a.c")?, "1");
    assert_eq!(sandbox.output_of("-fopenmp a.c")?, "3");
    fails_with(&mut sandbox.cc("-Wall -Werror a.c"), &["needs -fopenmp"])?;
    Ok(())
}

#[test]
fn signed_overflow_wraps_on_request() -> Result<()> {
    let source = r#"
        int printf(const char *, ...);
        volatile int start = 0x7ffffffd;
        int main(void) {
          long sum = 0;
          for (int i = start, n = 0; n < 5; i++, n++) sum += i;
          printf("%ld", sum);
        }"#;
    let sandbox = with_files(&[("a.c", source)])?;
    assert_eq!(sandbox.output_of("-O2 -fwrapv a.c")?, "2147483643");
    Ok(())
}

#[test]
fn the_processor_can_be_named() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS), ("b.c", RETURNS_ZERO)])?;
    assert_eq!(sandbox.output_of("-fopenmp -O2 -march=native a.c")?, "3");
    for (target, options) in [
        (Target::X86_64, "-m64 -march=x86-64-v3 -mtune=generic"),
        (Target::X86_64, "-march=znver3 -msse4.2 -mavx2 -mfma"),
        (Target::Aarch64, "-march=armv8.2-a -mcpu=neoverse-n1"),
    ] {
        let mut compiler = sandbox.cc(options);
        is_quiet(compiler.args(["-target", &target.triple(), "-O2", "-c", "b.c"]))?;
    }
    let mut unknown = sandbox.cc("--target=x86_64-linux-gnu -march=z80 -c b.c");
    fails_with(&mut unknown, &["z80"])?;
    Ok(())
}

#[test]
fn options_that_only_tune_or_warn_are_accepted() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    is_quiet(&mut sandbox.cc(
        "-Wall -Wextra -Werror -Wformat=2 -Wno-such-warning -Winvalid-pch -pedantic -pipe -O3 \
         -ggdb3 -gdwarf-4 -funroll-loops -fomit-frame-pointer -fno-strict-aliasing -fno-plt \
         -flto=auto -fno-stack-protector -ftree-vectorize -ffp-contract=off -fno-short-enums \
         --param max-inline-insns-single=9 -ffunction-sections -fdata-sections a.c",
    ))
}

#[test]
fn an_option_that_is_not_heeded_warns_without_failing() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    for option in [
        "-fno-toplevel-reorder",
        "-fstack-reuse=none",
        "-gsplit-dwarf",
    ] {
        let output = sandbox.cc("-Werror -c a.c").arg(option).run()?;
        assert!(output.status.success() && output.stderr.contains("has no effect"));
    }
    Ok(())
}

#[test]
fn the_optimisers_ir_is_printed_after_a_pass() -> Result<()> {
    let source = "int twice(int *p) { *p = 7; return *p + *p; }";
    let sandbox = with_files(&[("a.c", source)])?;
    let dump = |line| Ok::<_, anyhow::Error>(sandbox.cc(line).run()?.success()?.stderr);
    let (before, after) = (
        dump("-O2 -c a.c -fdump-after=inline")?,
        dump("-O2 -c a.c -fdump-after=gvn")?,
    );
    assert!(before.starts_with("function twice\n; after inline\n") && before.contains("load"));
    assert!(
        after.contains("return 14") && !after.contains("load"),
        "{after}"
    );
    assert!(dump("-c a.c -fdump-after=gvn")?.contains("has no effect"));
    fails_with(&mut sandbox.cc("-c a.c -fdump-after=tea"), &["inline or"])?;
    Ok(())
}

#[test]
fn options_that_would_change_meaning_are_refused() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    let options = "-m32 -fshort-enums -fpack-struct=2 -fsanitize=memory -ftrapv --coverage -C \
        -fopenmp=libgomp -std=c++17 -fvisibility=secret -fexec-charset=latin1 -fopenmp-version=7";
    for option in options.split_whitespace() {
        let mut compiler = sandbox.cc("-c a.c");
        fails_with(compiler.arg(option), &[option, "not supported"])?;
    }
    fails_with(&mut sandbox.cc("-fopenpm a.c"), &["mean '-fopenmp'"])?;
    fails_with(&mut sandbox.cc("--target=riscv64 a.c"), &["aarch64"])?;
    fails_with(&mut sandbox.cc("a.c -o"), &["'-o' needs a value"])?;
    assert_eq!(listing(&sandbox)?, ["a.c"]);
    Ok(())
}

#[test]
fn queries_are_answered_on_standard_output() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let answer = |query| sandbox.cc(query).succeed();
    let version = answer("--version")?;
    assert!(version.starts_with(concat!("forkcc ", env!("CARGO_PKG_VERSION"), "\n")));
    assert_eq!(answer("-dumpmachine")?.trim(), Target::HOST.triple());
    assert_eq!(answer("-dumpversion")?, "9.1.0\n");
    assert!(answer("--print-search-dirs")?.contains("libraries: "));
    let help = answer("--help")?;
    assert!(help.contains("-fopenmp") && help.lines().all(|line| line.len() <= 100));
    assert!(sandbox.cc("-v").run()?.success()?.stderr.contains("Target"));
    Ok(())
}

#[test]
fn clif_shows_the_calls_of_the_runtime() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    let clif = sandbox.cc("-fopenmp --emit=clif a.c").succeed()?;
    assert!(clif.contains("block0") && clif.contains("__kmpc_fork_call"));
    assert_eq!(listing(&sandbox)?, ["a.c"]);
    Ok(())
}
