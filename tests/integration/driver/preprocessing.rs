//! `-E`, the search for headers, and the options of the preprocessor.

use forklift_tests::{Result, Run, Sandbox, Target};

use super::{Shorthand, fails_with, with_files};

#[test]
fn macros_are_defined_and_undefined_in_order() -> Result<()> {
    let sandbox = with_files(&[("a.c", "A B C F(1) [E] N")])?;
    let options = "-DA -D B=x=y -DC -UC -DF(x)=x+x -DE= -Wp,-DN=1,-UN a.c";
    assert_eq!(sandbox.preprocessed(options)?, "1 x=y C 1+1 [] N");
    let mut two_lines = sandbox.cc("-E -P a.c");
    assert!(!two_lines.arg("-DA=1\ncode").succeed()?.contains("code"));
    fails_with(&mut sandbox.cc("-D1 -E a.c"), &["<command-line>", "name"])?;
    Ok(())
}

#[test]
fn headers_are_searched_for_in_the_order_of_gcc() -> Result<()> {
    let sandbox = with_files(&[("a.c", "#include \"h.h\"\n;\n#include <h.h>\n")])?;
    for folder in ["quote", "user", "cpath", "system", "after"] {
        let next = "#if __has_include_next(<h.h>)\n#include_next <h.h>\n#endif\n";
        sandbox.write(format!("{folder}/h.h"), format!("{folder}\n{next}"))?;
    }
    let options = "-idirafter after -Isystem -isystem system -Iuser -Iabsent -iquote quote";
    let mut compiler = sandbox.cc(options);
    compiler.args(["-E", "-P", "a.c"]).env("CPATH", "cpath");
    let found = compiler.succeed()?.replace('\n', " ");
    let expected = "quote user cpath system after ; user cpath system after ";
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn quoted_names_start_beside_the_includer() -> Result<()> {
    let sandbox = with_files(&[
        ("src/a.c", "#include \"lib/b.h\"\n#include \"c.h\"\n"),
        ("src/lib/b.h", "#include \"c.h\"\n"),
        ("src/lib/c.h", "__FILE__"),
        ("src/c.h", "__FILE__"),
        ("c.h", "wrong"),
    ])?;
    let expected = r#""src/lib/c.h" "src/c.h""#;
    assert_eq!(sandbox.preprocessed("src/a.c")?, expected);
    let mapped = sandbox.preprocessed("-ffile-prefix-map=src=x src/a.c")?;
    assert_eq!(mapped, expected.replace("src", "x"));
    Ok(())
}

#[test]
fn forced_includes_come_first() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "A B"),
        ("a.h", "#define A 1\nfirst B"),
        ("lib/b.h", "#define B 2\ndropped"),
    ])?;
    let options = "-include a.h -imacros b.h -Ilib a.c";
    assert_eq!(sandbox.preprocessed(options)?, "first 2 1 2");
    fails_with(&mut sandbox.cc("-include c.h -E a.c"), &["'c.h'"])?;
    Ok(())
}

#[test]
fn the_standard_folders_can_be_left_out_or_moved() -> Result<()> {
    let sandbox = with_files(&[
        ("a.c", "#include <stdio.h>\n"),
        ("root/usr/include/stdio.h", "moved"),
    ])?;
    assert_eq!(sandbox.preprocessed("--sysroot=root a.c")?, "moved");
    fails_with(&mut sandbox.cc("-nostdinc -E a.c"), &["'stdio.h'"])?;
    Ok(())
}

#[test]
fn line_markers_tell_where_text_is_from() -> Result<()> {
    let sandbox = with_files(&[
        (
            "a.c",
            "one\n#include <h.h>\n\n  two\n#line 50 \"b.y\"\nthree\n",
        ),
        ("lib/h.h", "\ninner\n"),
    ])?;
    let text = sandbox.cc("-E -isystem lib a.c").succeed()?;
    let expected = "# 1 \"a.c\"\none\n# 1 \"lib/h.h\" 1 3\n\ninner\n# 3 \"a.c\" 2\n\n  two\n\
        # 50 \"b.y\"\nthree\n";
    assert!(text.ends_with(expected), "{text}");
    Ok(())
}

#[test]
fn printed_tokens_read_back_as_they_were() -> Result<()> {
    let source = "#define I(x) x\n#define E\n\
        I(+)+ -E- I(a)I(b) I(1)I(.)I(e) I(L)\"s\" /E* I(<)I(:) I(.)I(.)I(.) I(1e)+";
    let sandbox = with_files(&[("a.c", source)])?;
    let expected = "+ + - - a b 1 .e L \"s\" / * < : . . . 1e +";
    assert_eq!(sandbox.preprocessed("a.c")?, expected);
    Ok(())
}

#[test]
fn pragmas_are_printed_on_lines_of_their_own() -> Result<()> {
    let source = "#define N 4\n#define P(x) a _Pragma(#x) b\nP(omp parallel num_threads(N))\n\
        #pragma other N\n";
    let sandbox = with_files(&[("a.c", source)])?;
    let text = sandbox.cc("-fopenmp -E -P a.c").succeed()?;
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let pragma = "#pragma omp parallel num_threads(4)";
    assert_eq!(lines, ["a", pragma, "b", "#pragma other N"]);
    Ok(())
}

#[test]
fn macros_can_be_listed() -> Result<()> {
    let sandbox = with_files(&[("a.h", "#define F(a, ...) a ## 1 #a\n#define G\n#undef G\nx")])?;
    let at_end = sandbox.cc("-E -dM a.h").succeed()?;
    assert!(at_end.contains("#define F(a,...) a ## 1 #a\n") && !at_end.contains("#define G"));
    assert!(at_end.lines().all(|line| line.starts_with("#define ")));
    let in_place = sandbox.preprocessed("-dD a.h")?;
    assert!(in_place.ends_with("#define G #undef G x"), "{in_place}");
    Ok(())
}

#[test]
fn the_date_can_be_fixed() -> Result<()> {
    let sandbox = with_files(&[("a.c", "__DATE__ __TIME__")])?;
    let mut compiler = sandbox.cc("-E -P a.c");
    let text = compiler.env("SOURCE_DATE_EPOCH", "1699000000").succeed()?;
    assert_eq!(text, "\"Nov  3 2023\" \"08:26:40\"\n");
    Ok(())
}

/// glibc computes with these macros, so each that both compilers define must mean the same.
#[test]
fn predefined_macros_agree_with_gcc() -> Result<()> {
    let differs = ["GNUC", "VERSION", "SIZEOF_FLOAT128"];
    for target in Target::available() {
        let sandbox = with_files(&[("a.c", "")])?;
        let mut forkcc = sandbox.inside(target.forkcc());
        let mut checks = String::new();
        for line in forkcc.args(["-E", "-dM", "a.c"]).succeed()?.lines() {
            let (name, value) = line["#define ".len()..].split_once(' ').unwrap_or_default();
            let test = if name.ends_with("_TYPE__") {
                format!("__builtin_types_compatible_p({name}, {value})")
            } else if value.starts_with(|c: char| c.is_ascii_digit() || c == '(') {
                format!("{name} == {value} && _Generic({name}, __typeof__({value}): 1)")
            } else {
                continue;
            };
            if !differs.iter().any(|part| name.contains(part)) {
                checks += &format!("#ifdef {name}\n_Static_assert({test}, \"{name}\");\n#endif\n");
            }
        }
        assert!(checks.matches("#ifdef").count() > 200);
        sandbox.write("a.c", checks)?;
        let mut gcc = sandbox.inside(target.gcc());
        gcc.args(["-fsyntax-only", "a.c"]).succeed()?;
    }
    Ok(())
}

#[test]
fn each_limit_is_a_located_error() -> Result<()> {
    let doubling: String = (1..40)
        .map(|n| format!("#define A{n} A{0} A{0}\n", n - 1))
        .collect();
    let nested = |open: &str| format!("{}1{}", open.repeat(3000), ")".repeat(3000));
    let sandbox = Sandbox::new()?;
    for (source, words) in [
        ("#include __FILE__\n".to_owned(), "more than 200 deep"),
        (doubling + "#define A0\nA39", "expansion is too large"),
        (
            format!("#if {}\n#endif", nested("(")),
            "more than 2048 deep",
        ),
        (format!("#define F(x) x\n{}", nested("F(")), "error: macro"),
    ] {
        sandbox.write("a.c", source)?;
        fails_with(&mut sandbox.cc("-c a.c"), &["a.c:", words])?;
    }
    Ok(())
}
