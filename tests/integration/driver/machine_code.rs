//! The options that bear on the last pass over x86-64 code.

use forklift_tests::{Result, Run, Target, tool};

use super::{Shorthand, with_files};

fn is_testable() -> bool {
    Target::HOST == Target::X86_64 && tool("objdump").is_some()
}

fn disassembly(source: &str, flags: &str) -> Result<String> {
    let sandbox = with_files(&[("a.c", source)])?;
    sandbox.cc(&format!("-c a.c {flags}")).succeed()?;
    sandbox.command("objdump").args(["-d", "a.o"]).succeed()
}

#[test]
fn a_leaf_keeps_its_frame_pointer_on_request() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    for (flags, is_kept) in [
        ("", false),
        ("-fno-omit-frame-pointer", true),
        ("-mno-omit-leaf-frame-pointer", true),
        ("-fno-omit-frame-pointer -fomit-frame-pointer", false),
        ("-momit-leaf-frame-pointer -fno-omit-frame-pointer", false),
    ] {
        let code = disassembly("int next(int x) { return x + 1; }", &format!("-O2 {flags}"))?;
        assert_eq!(code.contains("%rsp,%rbp"), is_kept, "{flags}: {code}");
    }
    Ok(())
}

#[test]
fn code_for_size_has_no_padding_and_one_dispatch() -> Result<()> {
    if !is_testable() {
        return Ok(());
    }
    // Some of these loops would cross a line, wherever the first one starts.
    let case = |n| format!("case {n}: do x = x * {n} + *p; while (*p++ & 1); break;\n");
    let cases: String = (3..20).map(case).collect();
    let source = format!(
        "int run(char *p, int x) {{ for (;;) switch (*p++) {{ {cases} case 0: return x; }} }}"
    );
    for (level, may_grow) in [("-O2", true), ("-Os", false)] {
        let code = disassembly(&source, level)?;
        let is_dispatch = |line: &&str| line.contains("jmp") && line.contains("*%");
        let dispatches = code.lines().filter(is_dispatch).count();
        assert_eq!(dispatches > 1, may_grow, "{level}: {code}");
        // A jump table is disassembled as if it were code, so only long no-ops count.
        assert_eq!(code.contains("nopl"), may_grow, "{level}: {code}");
    }
    Ok(())
}
