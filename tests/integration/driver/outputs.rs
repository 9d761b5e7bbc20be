//! Results are whole or absent, and depend on nothing but the input.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use forklift_tests::{Result, Run, Sandbox, forkcc_path, repository};

use super::{RETURNS_ZERO, Shorthand, fails_with, is_quiet, listing, with_files};

#[test]
fn each_source_makes_an_object_in_the_current_folder() -> Result<()> {
    let sandbox = with_files(&[("src/a.b.c", "int a;"), ("b.c", "int"), ("c.c", "")])?;
    fails_with(&mut sandbox.cc("-c src/a.b.c b.c c.c"), &["b.c:1:"])?;
    assert_eq!(listing(&sandbox)?, ["a.b.o", "b.c", "c.c", "c.o", "src"]);
    fails_with(&mut sandbox.cc("-c b.c c.c -o d.o"), &["'-o'"])?;
    Ok(())
}

#[test]
fn a_failure_leaves_neither_a_new_result_nor_an_old_one() -> Result<()> {
    let refused_late = r#"void f(void) { __asm__("no_such_instruction"); }"#;
    for source in ["#error\n", "int x = ;", "int main(void) {", refused_late] {
        let sandbox = with_files(&[("a.c", source), ("a.o", "old"), ("a.out", "old")])?;
        for goal in ["-c a.c", "a.c"] {
            fails_with(sandbox.cc(goal).env("TMPDIR", sandbox.root()), &["a.c:1:"])?;
        }
        assert_eq!(listing(&sandbox)?, ["a.c"]);
    }
    Ok(())
}

#[test]
fn an_interrupt_leaves_nothing_behind() -> Result<()> {
    for goal in ["-c -xc - -o result", "a.c -xc - -o result"] {
        let sandbox = with_files(&[("a.c", RETURNS_ZERO), ("result", "old")])?;
        let mut compiler = sandbox.cc(goal);
        compiler.env("TMPDIR", sandbox.root());
        let mut child = compiler.stdin(Stdio::piped()).spawn()?;
        // More than a pipe holds, so the compiler is at work once this is written.
        let mut input = child.stdin.take().expect("it is piped");
        input.write_all(&vec![b' '; 1 << 22])?;
        let mut kill = sandbox.command("sh");
        kill.args(["-c", &format!("kill -TERM {}", child.id())]);
        kill.succeed()?;
        assert_eq!(child.wait()?.signal(), Some(15));
        assert_eq!(listing(&sandbox)?, ["a.c"], "{goal}");
    }
    Ok(())
}

#[test]
fn a_failed_write_leaves_no_part() -> Result<()> {
    let sandbox = with_files(&[("a.c", "char big[1 << 20] = {1};")])?;
    let mut limited = sandbox.command("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\" -c a.c"]);
    fails_with(limited.arg(forkcc_path()), &["cannot write 'a.o'"])?;
    fails_with(&mut sandbox.cc("-c a.c -o absent/a.o"), &["'absent/a.o'"])?;
    assert_eq!(listing(&sandbox)?, ["a.c"]);
    Ok(())
}

#[test]
fn an_input_is_never_overwritten() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    for arguments in ["a.c -o a.c", "-c a.c -o ./a.c", "-c -MD -MF a.c a.c"] {
        fails_with(&mut sandbox.cc(arguments), &["also an input"])?;
    }
    assert_eq!(fs::read_to_string(sandbox.path("a.c"))?, RETURNS_ZERO);
    Ok(())
}

#[test]
fn links_and_streams_are_written_through() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO), ("real.o", "")])?;
    std::os::unix::fs::symlink("real.o", sandbox.path("link.o"))?;
    is_quiet(&mut sandbox.cc("-c a.c -o link.o"))?;
    let stream = File::create(sandbox.path("stream.o"))?;
    assert!(sandbox.cc("-c a.c -o -").stdout(stream).status()?.success());
    let object = fs::read(sandbox.path("real.o"))?;
    assert!(object.starts_with(b"\x7fELF") && object == fs::read(sandbox.path("stream.o"))?);
    Ok(())
}

#[test]
fn the_same_input_gives_the_same_bytes() -> Result<()> {
    let source = repository().join("tests/cases/core/reduction_operators_and_types.c");
    for level in ["-O0", "-O2"] {
        let mut objects = Vec::new();
        for threads in ["-fcompile-threads=1", "-fcompile-threads=4"] {
            let sandbox = Sandbox::new()?;
            let mapping = format!("-ffile-prefix-map={}=.", sandbox.root().display());
            let mut compiler = sandbox.cc("-fopenmp -g -c -o a.o");
            (compiler.args([level, threads, &mapping]).arg(&source)).succeed()?;
            objects.push(fs::read(sandbox.path("a.o"))?);
        }
        assert!(objects[0] == objects[1], "at {level}");
    }
    Ok(())
}
