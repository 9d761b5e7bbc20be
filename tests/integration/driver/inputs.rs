//! Where source text and arguments come from, and the forms in which people save them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use forklift_tests::{Result, Run, Sandbox, Target};

use super::{COUNTS_THREADS, RETURNS_ZERO, Shorthand, fails_with, is_quiet, with_files};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_dash_is_standard_input() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut compiler = sandbox.cc("-fopenmp -x c - -o program");
    (compiler.run_with(COUNTS_THREADS.as_bytes(), MINUTE)?).success()?;
    assert_eq!(sandbox.program("program").succeed()?, "3");
    let wrong = sandbox.cc("-c -xc -").run_with(b"\n#error no\n", MINUTE)?;
    assert!(wrong.stderr.starts_with("<stdin>:2:2: error:"), "{wrong}");
    Ok(())
}

#[test]
fn the_language_holds_until_it_is_changed() -> Result<()> {
    let sandbox = with_files(&[
        ("main.txt", "int f(void); int main(void) { return f(); }"),
        ("f.c", "int f(void) { return 0; }"),
        ("g.cpp", ""),
    ])?;
    sandbox.cc("-c f.c").succeed()?;
    sandbox.output_of("-x c main.txt -x none f.o")?;
    fails_with(&mut sandbox.cc("-c g.cpp"), &["g.cpp", "only C"])?;
    fails_with(&mut sandbox.cc("-c -x c++ f.c"), &["c++", "only C"])?;
    Ok(())
}

#[test]
fn preprocessed_text_compiles_to_the_same_object() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    sandbox.cc("-fopenmp -E a.c -o a.i").succeed()?;
    assert_eq!(sandbox.output_of("-fopenmp a.i")?, "3");
    sandbox.write("b.c", "#include <stdio.h>\n\n\nint x = y;\n")?;
    sandbox.cc("-E b.c -o b.i").succeed()?;
    fails_with(&mut sandbox.cc("-c b.i"), &["b.c:4:9: error:"])?;
    Ok(())
}

#[test]
fn assembly_goes_to_the_assembler() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "extern int n; int main(void) { return n != 7; }"),
        (
            "n.S",
            ".data\n.balign 4\n.globl n\nn: .long N\n.section .note.GNU-stack,\"\",%progbits\n",
        ),
    ])?;
    assert_eq!(sandbox.output_of("-DN=7 a.c n.S")?, "");
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn assembly_sees_the_feature_macros_that_c_sees() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "extern int n; int main(void) { return n != 2; }"),
        (
            "n.S",
            ".data\n.globl n\nn: .long __SSE3__ + __SSSE3__\n.section .note.GNU-stack,\"\"\n",
        ),
    ])?;
    assert_eq!(sandbox.output_of("-mssse3 a.c n.S")?, "");
    Ok(())
}

#[test]
fn headers_may_be_precompiled_or_listed_with_sources() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "int main(void) { return ZERO; }"),
        ("pch/a.h", "#define ZERO 0\n"),
        ("build/keep", ""),
    ])?;
    is_quiet(&mut sandbox.cc("pch/a.h"))?;
    assert!(sandbox.path("pch/a.h.gch").exists());
    is_quiet(&mut sandbox.cc("-c pch/a.h -o build/a.h.gch"))?;
    sandbox.output_of("-Ibuild -include a.h a.c pch/a.h")?;
    Ok(())
}

#[test]
fn response_files_nest_and_quote() -> Result<()> {
    let sandbox = with_files(&[
        ("outer", "\u{feff}-DA='1 2'\r\n@inner\r\n\"a b.c\""),
        ("inner", r#"-DB=\"it\'s\" -DC=x\ y"#),
        ("a b.c", "A B C"),
        ("loop", "@loop"),
    ])?;
    assert_eq!(sandbox.preprocessed("@outer")?, r#"1 2 "it's" x y"#);
    fails_with(&mut sandbox.cc("@loop"), &["without end"])?;
    fails_with(&mut sandbox.cc("@absent"), &["@absent"])?;
    Ok(())
}

#[test]
fn a_file_means_the_same_however_it_was_saved() -> Result<()> {
    let clean = "#include <stdio.h>\n#define TWICE(x) \\\n  (2 * (x))\n// size\n\
        int main(void) {\n  int n = 0;\n#pragma omp parallel num_threads(3) \\\n  \
        reduction(+ : n)\n  n += TWICE(__LINE__);\n  printf(\"a\\\nb%d\", n);\n}\n";
    let (before, after) = clean.split_once("size").unwrap_or_default();
    let forms = [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace('\n', " \t\n").into_bytes(),
        clean.replace("  ", "\t").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.trim_end().into(),
        [before.as_bytes(), b"gr\xf6\xdfe", after.as_bytes()].concat(),
    ];
    let sandbox = with_files(&[("a.c", clean)])?;
    assert_eq!(sandbox.output_of("-fopenmp a.c")?, "ab54");
    let object = || -> Result<Vec<u8>> {
        is_quiet(&mut sandbox.cc("-c a.c"))?;
        Ok(fs::read(sandbox.path("a.o"))?)
    };
    let expected = object()?;
    for form in forms {
        sandbox.write("a.c", &form)?;
        assert!(object()? == expected, "{}", form.escape_ascii());
    }
    Ok(())
}

#[test]
fn text_in_utf16_gets_one_clear_error() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let units = "\u{feff}int main(void) {}\n".encode_utf16();
    sandbox.write("a.c", units.flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;
    let outcome = fails_with(&mut sandbox.cc("-c a.c"), &["a.c:1:", "UTF-8"])?;
    assert_eq!(outcome.stderr.matches("error:").count(), 1, "{outcome}");
    Ok(())
}

#[test]
fn any_name_of_a_file_is_only_a_name() -> Result<()> {
    let names: [&[u8]; 5] = [b"a b", b"$(x);'\"", b"\xe9t\xe9", b"./-o", b"./@a"];
    for name in names.map(OsStr::from_bytes) {
        let sandbox = Sandbox::new()?;
        let source = std::path::Path::new(name).with_extension("c");
        sandbox.write(&source, RETURNS_ZERO)?;
        is_quiet(sandbox.cc("-g").arg(source).arg("-o").arg(name))?;
        Target::HOST.program(&sandbox.path(name)).succeed()?;
    }
    Ok(())
}

#[test]
fn an_input_that_cannot_be_read_is_named() -> Result<()> {
    let sandbox = with_files(&[("folder.c/a", "")])?;
    fails_with(&mut sandbox.cc(""), &["no input files"])?;
    fails_with(&mut sandbox.cc("absent.c"), &["'absent.c'"])?;
    fails_with(&mut sandbox.cc("-c folder.c"), &["'folder.c'"])?;
    fs::File::create(sandbox.path("huge.c"))?.set_len(1 << 30)?;
    fails_with(&mut sandbox.cc("-c huge.c"), &["'huge.c'", "256 MiB"])?;
    Ok(())
}
