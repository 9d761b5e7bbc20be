//! The events that an OMPT tool sees: from our runtime calls, the same as from clang's.

use anyhow::ensure;
use forklift_tests::{Result, Run, Sandbox, clang};

#[test]
fn a_tool_sees_what_it_sees_with_clang() -> Result<()> {
    let Some(clang) = clang() else { return Ok(()) };
    let sandbox = Sandbox::new()?;
    sandbox.write("tool.c", include_str!("tool.c"))?;
    sandbox.write("program.c", include_str!("program.c"))?;
    sandbox
        .command(&clang)
        .args(["-fPIC", "-c", "tool.c"])
        .succeed()?;
    sandbox
        .command(&clang)
        .args(["-fopenmp", "-c", "program.c"])
        .succeed()?;
    let events = |arguments: &[&str]| {
        let link = ["-fopenmp", "-rdynamic", "tool.o", "-o", "traced"];
        sandbox.forkcc().args(arguments).args(link).succeed()?;
        sandbox.program("traced").succeed()
    };

    let expected = events(&["program.o"])?;
    for kind in [
        "parallel",
        "work",
        "sync",
        "task",
        "dependences",
        "mutex",
        "masked",
    ] {
        ensure!(
            expected.contains(&format!(": {kind} ")),
            "the tool saw no '{kind}' event"
        );
    }
    for flags in [&["-O0"][..], &["-O2", "-fopenmp-runtime-calls"]] {
        let found = events(&[flags, &["program.c"]].concat())?;
        let only_in = |one: &str, other: &str| {
            let lines = one
                .lines()
                .filter(|line| other.lines().all(|it| it != *line));
            lines.collect::<Vec<_>>().join("\n")
        };
        let (ours, theirs) = (only_in(&found, &expected), only_in(&expected, &found));
        ensure!(
            found == expected,
            "only with {flags:?}:\n{ours}\nonly with clang:\n{theirs}"
        );
    }
    Ok(())
}
