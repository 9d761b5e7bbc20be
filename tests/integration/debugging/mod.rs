//! What debuggers, profilers and unwinders see.

use std::path::Path;

use anyhow::ensure;
use forklift_tests::{Result, Run, Sandbox, tool};

const SOURCE: &str = include_str!("regions.c");

/// The number of the line that ends with the comment `mark`.
fn line(mark: &str) -> usize {
    let comment = format!("// {mark}");
    let found = SOURCE.lines().position(|line| line.ends_with(&comment));
    found.expect("the source has this mark") + 1
}

fn break_at(mark: &str) -> String {
    format!("break regions.c:{}", line(mark))
}

fn build(flags: &[&str]) -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    sandbox.write("regions.c", SOURCE)?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-fopenmp", "regions.c", "-o", "regions"]);
    forkcc.args(flags).succeed()?;
    Ok(sandbox)
}

/// Gives gdb each command in turn, and checks that its answer holds the text beside it.
fn converse(gdb: &Path, sandbox: &Sandbox, dialogue: &[(&str, &str)]) -> Result<()> {
    let mut session = sandbox.command(gdb);
    session.env("OMP_WAIT_POLICY", "passive");
    session.args(["-nx", "-batch", "regions"]);
    for (command, _) in dialogue {
        session.args(["-ex", command, "-ex", r"echo <answered>\n"]);
    }
    let session = session.run()?;
    let mut answers = session.stdout.split("<answered>");
    for (command, expected) in dialogue {
        let answer = answers.next().unwrap_or_default();
        ensure!(
            answer.contains(expected),
            "`{command}` gave {answer:?}, without {expected:?}\n{session}"
        );
    }
    Ok(())
}

#[test]
fn gdb_prints_variables_inside_constructs() -> Result<()> {
    let Some(gdb) = tool("gdb") else {
        return Ok(());
    };
    let members = "{position = {0.5, -2}, colour = RED, charge = 6, spin = -3, {whole = 258, ";
    let dialogue = [
        (&*break_at("in the region"), "Breakpoint 1"),
        ("run", "total += weigh("),
        ("print me", "= 1\n"),
        ("print seed", "= 10\n"),
        ("print total", "= 0\n"),
        ("print shared", members),
        ("print shared.next->position[1]", "= -2\n"),
        ("print ((Particle *)shared.next)->spin", "= -3\n"),
        ("whatis corner", "type = Point\n"),
        ("print grid", "= {{0, 1, 2}, {0, 10, 20}}"),
        ("print precise", "= 0.25\n"),
        ("print ready", "= true\n"),
        ("print per_thread", "= 77\n"),
        ("print never_read", "\"still here\""),
        ("delete", ""),
        (
            &format!("{} if i == 103", break_at("in the loop")),
            "Breakpoint 2",
        ),
        ("continue", "last = i + n;"),
        ("print i + n", "= 106\n"),
        ("print last", "= 105\n"),
        ("delete", ""),
        (&break_at("in the task"), "Breakpoint 3"),
        ("continue", "total += seed;"),
        ("print total + seed", "= 230\n"),
        (&break_at("at the end"), "Breakpoint 4"),
        ("continue", "main (argc=1, argv="),
        ("print last", "= 106\n"),
        ("print sizeof grid", "= 24\n"),
        ("continue", "exited normally"),
    ];
    converse(&gdb, &build(&["-g", "-O0"])?, &dialogue)?;
    converse(&gdb, &build(&["-g", "-Og"])?, &dialogue)
}

#[test]
fn gdb_prints_live_variables_of_optimised_code() -> Result<()> {
    let Some(gdb) = tool("gdb") else {
        return Ok(());
    };
    let sandbox = Sandbox::new()?;
    sandbox.write("optimised.c", include_str!("optimised.c"))?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-fopenmp", "-g", "-O2", "optimised.c", "-o", "regions"]);
    forkcc.succeed()?;
    let dialogue = [
        ("break observe if round == 2", "Breakpoint 1"),
        ("run", "observe (round=2, value=1.5)"),
        ("up", "count=5, step=0.5)"),
        ("print i", "= 2\n"),
        ("print sum", "= 1.5\n"),
        ("print doubled", "= 10\n"),
        ("print limit", "= 7\n"),
        ("print digits", "= {3, 1, 4}\n"),
        ("print finished", "= <optimized out>\n"),
        ("delete", ""),
        ("break observe if round == 50", "Breakpoint 2"),
        ("continue", "observe (round=50"),
        ("up", "choose ("),
        ("print chosen", "= 8\n"),
        ("tbreak optimised.c:11", "breakpoint 3"),
        ("ignore 3 1", ""),
        ("continue", "// observed"),
        ("up", "observe(argument, 0)"),
        ("print argument", "= <optimized out>\n"),
        ("delete", ""),
        ("break observe if round == 103", "Breakpoint 4"),
        ("continue", "observe (round=103"),
        ("up", "main.parallel."),
        ("print k", "= 103\n"),
        ("print scale", "= 3\n"),
        ("print results[2]", "= 306\n"),
        ("continue", "exited normally"),
    ];
    converse(&gdb, &sandbox, &dialogue)
}

#[test]
fn gdb_steps_through_scopes_and_frames() -> Result<()> {
    let Some(gdb) = tool("gdb") else {
        return Ok(());
    };
    let dialogue = [
        ("break weigh", "Breakpoint 1"),
        ("run", "scale=30)"),
        ("next", "double weight = 1.5;"),
        ("next", "// shadowed"),
        ("print weight", "= 1.5\n"),
        ("next", "// in weigh"),
        ("print weight", "= 180\n"),
        ("print calls", "= 41\n"),
        ("up", "// in the region"),
        ("print seed", "= 10\n"),
        ("down", "// in weigh"),
        ("finish", "= 221\n"),
    ];
    converse(&gdb, &build(&["-g", "-O0"])?, &dialogue)
}

#[test]
fn backtraces_have_lines_and_reach_the_runtime_when_optimised() -> Result<()> {
    let Some(gdb) = tool("gdb") else {
        return Ok(());
    };
    let caller = format!("regions.c:{}\n", line("in the region"));
    let dialogue = [
        (&*break_at("in weigh"), "Breakpoint 1"),
        ("run", "weigh ("),
        ("backtrace", &caller),
        ("backtrace", "__kmp_invoke_microtask"),
    ];
    converse(&gdb, &build(&["-g", "-O2"])?, &dialogue)
}

#[test]
fn profilers_name_an_outlined_body_after_its_function() -> Result<()> {
    let Some(valgrind) = tool("valgrind") else {
        return Ok(());
    };
    let sandbox = build(&["-O2"])?;
    let mut callgrind = sandbox.command(valgrind);
    callgrind.env("OMP_WAIT_POLICY", "passive");
    callgrind.args(["--tool=callgrind", "--callgrind-out-file=profile"]);
    callgrind.arg("./regions").succeed()?;
    let profile = std::fs::read_to_string(sandbox.path("profile"))?;
    let name = format!(") main.parallel.{}", line("the region"));
    ensure!(profile.contains(&name), "no `{name}` in the profile");
    Ok(())
}

#[test]
fn debugging_information_leaves_the_code_alone_and_hides_mapped_paths() -> Result<()> {
    let object = |flags: &[&str]| -> Result<[Vec<u8>; 2]> {
        let sandbox = Sandbox::new()?;
        let source = sandbox.write("regions.c", SOURCE)?;
        let mut forkcc = sandbox.forkcc();
        forkcc.arg(format!("-ffile-prefix-map={}=.", sandbox.root().display()));
        forkcc
            .args(["-fopenmp", "-O2", "-c"])
            .args(flags)
            .arg(source)
            .succeed()?;
        let mut objcopy = sandbox.command("objcopy");
        objcopy
            .args(["-Obinary", "-j.text", "regions.o", "code"])
            .succeed()?;
        let read = |name| std::fs::read(sandbox.path(name));
        Ok([read("regions.o")?, read("code")?])
    };
    let [described, code] = object(&["-g"])?;
    ensure!(object(&["-g"])?[0] == described, "the folder shows");
    ensure!(object(&[])?[1] == code, "-g changes the code");
    Ok(())
}
