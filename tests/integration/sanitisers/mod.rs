//! `-fsanitize=thread` and `-fsanitize=address` find what is wrong, and nothing else.

use anyhow::ensure;
use forklift_tests::{Outcome, Result, Run, Sandbox, missing};

const RACES: &str = include_str!("races.c");
const ADDRESSES: &str = include_str!("addresses.c");

/// Builds `source` at each level, and has `judge` run it.
fn for_each_level(
    sanitiser: &str,
    source: &str,
    judge: impl Fn(&Sandbox) -> Result<()>,
) -> Result<()> {
    for level in ["-O0", "-O2"] {
        let sandbox = Sandbox::new()?;
        sandbox.write("checked.c", source)?;
        let mut forkcc = sandbox.forkcc();
        forkcc.args(["-fopenmp", "-g", level, "checked.c", "-o", "checked"]);
        let built = forkcc.arg(format!("-fsanitize={sanitiser}")).run()?;
        if built.stderr.contains("cannot find Archer") {
            missing("Archer");
            return Ok(());
        }
        built.success()?;
        judge(&sandbox).map_err(|error| error.context(level))?;
    }
    Ok(())
}

fn run(sandbox: &Sandbox, function: &str) -> Result<Outcome> {
    let mut program = sandbox.program("checked");
    program.env("OMP_NUM_THREADS", "2").arg(function).run()
}

/// Checks that the report on `function` has its marked line and these words.
fn expect_report(sandbox: &Sandbox, source: &str, function: &str, words: &[&str]) -> Result<()> {
    let mark = format!("// {function}");
    let index = source.lines().position(|line| line.ends_with(&mark));
    let place = format!("checked.c:{}", index.expect("the source has this mark") + 1);
    let outcome = run(sandbox, function)?;
    let mut expected = words.iter().copied().chain([&*place]);
    let is_reported = expected.all(|word| outcome.stderr.contains(word));
    ensure!(
        is_reported && !outcome.status.success(),
        "{function}: {outcome}"
    );
    Ok(())
}

#[test]
fn races_are_reported_at_their_lines() -> Result<()> {
    for_each_level("thread", RACES, |sandbox| {
        let functions = "sum dependence nowait half_atomic copy tasks doacross teams";
        let report = |function| expect_report(sandbox, RACES, function, &["data race"]);
        functions.split(' ').try_for_each(report)
    })
}

#[test]
fn a_race_free_program_is_silent() -> Result<()> {
    for_each_level("thread", include_str!("race_free.c"), |sandbox| {
        // Threads that sleep wake each other through mutexes, which would hide a false alarm.
        for (threads, block_time) in [("2", "infinite"), ("5", "0")] {
            let mut program = sandbox.program("checked");
            program.envs([("OMP_NUM_THREADS", threads), ("KMP_BLOCKTIME", block_time)]);
            let outcome = program.run()?.success()?;
            ensure!(outcome.stderr.is_empty(), "{outcome}");
        }
        Ok(())
    })
}

#[test]
fn bad_addresses_are_reported_at_their_lines() -> Result<()> {
    for_each_level("address", ADDRESSES, |sandbox| {
        for (function, words) in [
            ("heap", &["heap-buffer-overflow", "heap.parallel."][..]),
            ("freed", &["heap-use-after-free"]),
            ("stack", &["stack-buffer-overflow", "[32, 42) 'letters'"]),
            ("below", &["stack-buffer-underflow", "'cells'"]),
            ("copy", &["stack-buffer-overflow", "'to'"]),
            ("global", &["global-buffer-overflow", "'table'"]),
            ("literal", &["global-buffer-overflow"]),
            ("variable", &["dynamic-stack-buffer-overflow"]),
            ("allocated", &["dynamic-stack-buffer-overflow"]),
            ("pool", &["use-after-poison"]),
            ("leak", &["detected memory leaks"]),
        ] {
            expect_report(sandbox, ADDRESSES, function, words)?;
        }
        run(sandbox, "right")?.success().map(drop)
    })
}

#[test]
fn the_last_word_on_a_sanitiser_holds() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("macros.c", "__SANITIZE_THREAD__ __SANITIZE_ADDRESS__")?;
    let preprocess = |options: &str| {
        let mut forkcc = sandbox.forkcc();
        forkcc
            .args(["-E", "-P", "macros.c"])
            .args(options.split(' '))
            .run()
    };
    let switched = preprocess("-fsanitize=address -fno-sanitize=all -fsanitize=thread")?;
    assert_eq!(switched.stdout.trim(), "1 __SANITIZE_ADDRESS__");
    assert!(
        preprocess("-fsanitize=address,thread")?
            .stderr
            .contains("not both")
    );
    Ok(())
}

#[test]
fn a_missing_runtime_is_named_with_its_package() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("empty.c", "int main(void) {}")?;
    // A system that has libomp and nothing else.
    sandbox.write("root/usr/lib/libomp.so.5", "")?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-fopenmp", "-fsanitize=thread", "--sysroot=root", "empty.c"]);
    let outcome = forkcc.run()?;
    let is_named = outcome.stderr.contains("install the package libomp-dev");
    ensure!(is_named && !outcome.status.success(), "{outcome}");
    Ok(())
}
