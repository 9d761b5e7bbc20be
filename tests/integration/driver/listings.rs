//! `-S`, `-save-temps`, and when the assembler is run.

use std::fs;

use forklift_tests::{Result, Run, Sandbox, Target};

const PROGRAM: &str = include_str!("listed.c");

/// The contents of the sections that hold no offset that the assembler may have filled in.
fn data_of(sandbox: &Sandbox, object: &str) -> Result<String> {
    let sections = [".rodata", ".data", ".tdata", ".debug_info", ".debug_line"];
    let dump = |name| {
        let mut readelf = sandbox.command("readelf");
        readelf.args(["-x", name, object]).succeed()
    };
    sections.into_iter().map(dump).collect()
}

/// The names, kinds, places and sizes of the symbols that the program has named.
fn symbols_of(sandbox: &Sandbox, object: &str) -> Result<Vec<String>> {
    let symbols = sandbox.command("nm").args(["-S", object]).succeed()?;
    let named = symbols
        .lines()
        .filter(|it| !it.contains(['.', '$']) && !it.contains("_GLOBAL_"));
    Ok(named.map(str::to_owned).collect())
}

#[test]
fn a_listing_assembles_to_an_equivalent_object() -> Result<()> {
    for target in Target::available() {
        for flags in [
            &["-O0", "-g"][..],
            &["-O2", "-fPIC", "-fstack-protector-all", "-fcommon"],
        ] {
            let sandbox = Sandbox::new()?;
            sandbox.write("a.c", PROGRAM)?;
            let forkcc = |arguments: &[&str]| {
                let mut command = sandbox.inside(target.forkcc());
                command
                    .arg("-fopenmp")
                    .args(flags)
                    .args(arguments)
                    .succeed()
            };
            forkcc(&["-S", "a.c"])?;
            forkcc(&["-c", "a.c", "-o", "direct.o"])?;
            sandbox.inside(target.gcc()).args(["-c", "a.s"]).succeed()?;
            assert_eq!(data_of(&sandbox, "a.o")?, data_of(&sandbox, "direct.o")?);
            assert_eq!(
                symbols_of(&sandbox, "a.o")?,
                symbols_of(&sandbox, "direct.o")?
            );
            forkcc(&["a.o", "-o", "program"])?;
            let printed = target.program(&sandbox.path("program")).succeed()?;
            assert_eq!(printed, "zero one many 4950 2.5 \"8\"\n");

            let listing = fs::read_to_string(sandbox.path("a.s"))?;
            let count = |word| listing.lines().filter(|it| it.starts_with(word)).count();
            assert!(count("main:") == 1 && count("\t.globl main") == 1 && count("\tret") > 2);
            let unspelt = listing.lines().filter(|it| !it.contains(":got"));
            let unspelt =
                unspelt.filter(|it| it.starts_with("\t.byte") || it.starts_with("\t.inst"));
            assert!(unspelt.count() < listing.lines().count() / 10);
        }
    }
    Ok(())
}

#[test]
fn a_listing_holds_assembly_language_that_no_assembler_would_take() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write(
        "a.c",
        r#"void f(void) { asm("->SIZE %c0" : : "i"(sizeof(long))); }"#,
    )?;
    let listing = sandbox.forkcc().args(["-S", "a.c", "-o", "-"]).succeed()?;
    assert!(listing.contains("->SIZE 8\n"));
    Ok(())
}

#[test]
fn saved_temporaries_each_build_the_program() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("source/a.c", "#define N 3\nint main(void) { return N; }")?;
    sandbox.write("out/.keep", "")?;
    sandbox
        .forkcc()
        .args(["-save-temps", "source/a.c"])
        .succeed()?;
    let beside_result = ["-save-temps=obj", "-c", "source/a.c", "-o", "out/b.o"];
    sandbox.forkcc().args(beside_result).succeed()?;
    for saved in ["a.i", "a.s", "a.o", "out/b.i", "out/b.s"] {
        sandbox.forkcc().args([saved, "-o", "again"]).succeed()?;
        assert_eq!(sandbox.program("again").run()?.status.code(), Some(3));
    }
    Ok(())
}

#[test]
fn only_assembly_language_that_is_reached_needs_the_assembler() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let source = r#"static inline void helper(void) { asm("nop"); }
        void f(int n) { asm volatile("" : "+r"(n) : : "memory"); asm(".p2align 4"); CALL; }"#;
    sandbox.write("a.c", source)?;
    let compiles = |call| {
        let mut forkcc = sandbox.forkcc();
        let outcome = forkcc
            .env("FORKCC_CC", "/missing")
            .args(["-c", "a.c", call])
            .run();
        outcome.map(|it| it.status.success())
    };
    assert!(compiles("-DCALL=")? && !compiles("-DCALL=helper()")?);
    Ok(())
}
