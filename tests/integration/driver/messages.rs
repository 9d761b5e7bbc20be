//! How errors and warnings look, and the options and pragmas that govern warnings.

use forklift_tests::{Result, Run, forkcc_path, tool};

use super::{Shorthand, fails_with, is_quiet, with_files};

#[test]
fn an_error_shows_its_line_its_macros_and_its_includes() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "\n#include \"outer.h\"\n"),
        ("outer.h", "#include \"inner.h\"\n"),
        (
            "inner.h",
            "#define JOIN(a, b) a ## b\n#define SUM JOIN(+, /)\nint\tx = SUM;\n",
        ),
    ])?;
    let outcome = fails_with(&mut sandbox.cc("-E a.c"), &[])?;
    let expected = "\
inner.h:3:9: error: pasting '+' and '/' does not give one token
    3 | int     x = SUM;
      |             ^~~
inner.h:2:18: note: expanded from 'SUM'
    2 | #define SUM JOIN(+, /)
      |                  ^
outer.h:1:10: note: in the file included from here
a.c:2:10: note: in the file included from here
";
    assert_eq!(outcome.stderr, expected);
    Ok(())
}

#[test]
fn an_error_in_a_pragma_points_into_it() -> Result<()> {
    let source = "#define PAR _Pragma(\"omp parallel privat(x)\")\nvoid f(int x) {\n  PAR ;\n\
        #pragma omp parallel shared(y)\n  ;\n}\n";
    let sandbox = with_files(&[("a.c", source)])?;
    let words = ["a.c:3:3: error:", "from 'PAR'", "a.c:4:29: error:"];
    fails_with(&mut sandbox.cc("-fopenmp -c a.c"), &words)?;
    Ok(())
}

#[test]
fn errors_come_several_at_a_time_but_not_without_end() -> Result<()> {
    let lines: String = (0..99).map(|n| format!("int x{n} = y{n};\n")).collect();
    let sandbox = with_files(&[("a.c", &lines), ("b.c", "#error b\n")])?;
    let words = ["a.c:1:", "a.c:20:", "stopped after 20 errors", "b.c:1:"];
    let outcome = fails_with(&mut sandbox.cc("-c a.c b.c"), &words)?;
    assert!(!outcome.stderr.contains("a.c:21:"), "{outcome}");
    Ok(())
}

#[test]
fn messages_come_in_the_order_of_the_source() -> Result<()> {
    let sandbox = with_files(&[("a.c", "int x = y;\n#warning two\nint z = w;\n")])?;
    let outcome = fails_with(&mut sandbox.cc("-c a.c"), &[])?;
    let places = ["a.c:1:", "a.c:2:", "a.c:3:"].map(|place| outcome.stderr.find(place));
    assert!(places[0].is_some() && places.is_sorted(), "{outcome}");
    Ok(())
}

#[test]
fn colour_is_for_terminals_unless_it_is_asked_for() -> Result<()> {
    const RED_ERROR: &str = "\x1b[1;31merror:";
    let sandbox = with_files(&[("a.c", "#error \x1b[2J\n")])?;
    let plain = fails_with(&mut sandbox.cc("-c a.c"), &[])?;
    assert!(!plain.stderr.contains('\x1b'), "{plain}");
    let mut forced = sandbox.cc("-fdiagnostics-color=always -c a.c");
    fails_with(&mut forced, &[RED_ERROR])?;

    let Some(script) = tool("script") else {
        return Ok(());
    };
    let mut terminal = sandbox.command(script);
    terminal.args(["-qc", "\"$FORKCC\" -c a.c", "/dev/null"]);
    terminal.env("FORKCC", forkcc_path()).env("TERM", "xterm");
    assert!((terminal.env_remove("NO_COLOR").run()?.stdout).contains(RED_ERROR));
    let refused = terminal.env("NO_COLOR", "1").run()?;
    assert!(refused.stdout.contains(": error: "), "{refused}");
    Ok(())
}

#[test]
fn options_silence_warnings_or_make_them_errors() -> Result<()> {
    let sandbox = with_files(&[("a.c", "#define A 1\n#define A 2\n#pragma odd\nint a;\n")])?;
    for (options, redefinition, pragma) in [
        ("", Some("warning"), None),
        ("-Wall", Some("warning"), Some("warning")),
        ("-Wall -Werror -w", None, None),
        (
            "-Wno-macro-redefined -Wunknown-pragmas",
            None,
            Some("warning"),
        ),
        ("-Werror", Some("error"), None),
        ("-Werror=unknown-pragmas", Some("warning"), Some("error")),
        ("-Werror -Wno-error=macro-redefined", Some("warning"), None),
    ] {
        let outcome = sandbox.cc(options).args(["-c", "a.c"]).run()?;
        let level_at = |place: &str| {
            let (_, rest) = outcome.stderr.split_once(place)?;
            Some(rest.split_once(':')?.0)
        };
        assert_eq!(level_at("a.c:2:9: "), redefinition, "{outcome}");
        assert_eq!(level_at("a.c:3:9: "), pragma, "{outcome}");
        let succeeds = ![redefinition, pragma].contains(&Some("error"));
        assert_eq!(outcome.status.success(), succeeds, "{outcome}");
        assert_eq!(sandbox.path("a.o").exists(), succeeds, "{outcome}");
    }
    Ok(())
}

#[test]
fn pragmas_govern_the_warnings_that_follow_them() -> Result<()> {
    let source = r#"#pragma GCC diagnostic push
        #pragma GCC diagnostic ignored "-Wcpp"
        #include "a.h"
        #warning hidden
        #pragma GCC diagnostic pop
        #warning shown
        #pragma GCC diagnostic error "-Wcpp"
        #warning fatal"#;
    let sandbox = with_files(&[("a.c", source), ("a.h", "#warning hidden\n")])?;
    let words = ["warning: #warning shown", "error: #warning fatal"];
    let outcome = fails_with(&mut sandbox.cc("-c a.c"), &words)?;
    assert!(!outcome.stderr.contains("hidden"), "{outcome}");
    Ok(())
}

#[test]
fn a_message_is_no_warning() -> Result<()> {
    let source = "#define TEXT(x) #x\n#pragma message(\"size \" TEXT(8))\n";
    let sandbox = with_files(&[("a.c", source)])?;
    let outcome = sandbox.cc("-Werror -c a.c").run()?.success()?;
    assert_eq!(outcome.stderr, "a.c:2:1: note: size 8\n");
    Ok(())
}

#[test]
fn system_headers_give_no_warnings() -> Result<()> {
    let header = "#pragma odd\nint f(void) { return undeclared(); }\n";
    let sandbox = with_files(&[("a.c", "#include <a.h>\n"), ("lib/a.h", header)])?;
    is_quiet(&mut sandbox.cc("-Wall -Werror -isystem lib -c a.c"))?;
    let mut strict = sandbox.cc("-Wall -Werror -I lib -c a.c");
    fails_with(&mut strict, &["a.h:1:", "a.h:2:"])?;
    Ok(())
}
