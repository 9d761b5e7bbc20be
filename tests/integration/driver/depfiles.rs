//! The `-M` options, judged by their text and by make itself.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use forklift_tests::{Result, Run, Sandbox, tool};

use super::{Shorthand, fails_with, with_files};

fn project() -> Result<Sandbox> {
    with_files(&[
        (
            "src/a.c",
            "#include \"a.h\"\n#include <b.h>\n#include <stdio.h>\n#include \"a.h\"\nint a;\n",
        ),
        ("src/a.h", "#pragma once\n"),
        ("include/b.h", ""),
    ])
}

fn unfolded(rule: &str) -> String {
    rule.replace(" \\\n ", " ")
}

#[test]
fn only_the_plain_forms_list_system_headers() -> Result<()> {
    let sandbox = project()?;
    let own = unfolded(&sandbox.cc("-MM -Iinclude src/a.c").succeed()?);
    assert_eq!(own, "a.o: src/a.c src/a.h include/b.h\n");
    let all = unfolded(&sandbox.cc("-M -Iinclude src/a.c").succeed()?);
    assert!(all.starts_with("a.o: src/a.c ") && all.contains(" include/b.h "));
    let mut files = all.split_whitespace().skip(1);
    assert!(files.clone().any(|file| file.ends_with("/stdio.h")));
    // A built-in header is no file, and make would look for a way to build it.
    assert!(files.all(|file| sandbox.path(file).is_file()), "{all}");
    Ok(())
}

#[test]
fn the_rule_and_its_file_are_named_as_by_gcc() -> Result<()> {
    for (arguments, file, targets) in [
        ("-MMD", "a.d", "a.o"),
        ("-MMD -o include/x.y.o", "include/x.y.d", "include/x.y.o"),
        ("-MMD -MF deps -MT $(x) -MQ $(y)", "deps", "$(x) $$(y)"),
        ("-Wp,-MMD,deps", "deps", "a.o"),
        ("-MM -o deps", "deps", "a.o"),
    ] {
        let sandbox = project()?;
        let mut compiler = sandbox.cc("-c -Iinclude src/a.c");
        compiler.args(arguments.split(' ')).succeed()?;
        let rule = unfolded(&fs::read_to_string(sandbox.path(file))?);
        assert_eq!(rule, format!("{targets}: src/a.c src/a.h include/b.h\n"));
    }
    Ok(())
}

#[test]
fn headers_may_be_missing_or_get_empty_rules() -> Result<()> {
    let sandbox = project()?;
    let rule = unfolded(&sandbox.cc("-MM -MG -MP src/a.c").succeed()?);
    assert_eq!(rule, "a.o: src/a.c src/a.h b.h\nsrc/a.h:\nb.h:\n");
    fails_with(&mut sandbox.cc("-MM src/a.c"), &["src/a.c:2:", "'b.h'"])?;
    Ok(())
}

#[test]
fn make_reads_odd_names_as_the_files_they_are() -> Result<()> {
    let Some(make) = tool("make") else {
        return Ok(());
    };
    let names = [
        "a b.h",
        "a\tb.h",
        "a#b.h",
        "$(shell touch run).h",
        "a:b.h",
        "a%b.h",
        "a=b.h",
        "a|b.h",
        "a\\ b.h",
        "a[1].h",
        "a*.h",
        "größe.h",
    ];
    for name in names {
        let source = format!("#include \"{name}\"\nint a;\n");
        let makefile = "a.o:\n\t@true\ninclude a.d\n";
        let sandbox = with_files(&[("a.c", &source), (name, ""), ("Makefile", makefile)])?;
        sandbox.cc("-c -MMD -MP a.c").succeed()?;
        let set_age = |name: &str, seconds| {
            let time = SystemTime::now() - Duration::from_secs(seconds);
            File::open(sandbox.path(name))?.set_modified(time)
        };
        let verdict = || Ok::<_, anyhow::Error>(sandbox.command(&make).arg("-q").run()?.status);
        for (name, age) in [("a.c", 30), (name, 30), ("a.o", 20)] {
            set_age(name, age)?;
        }
        assert_eq!(verdict()?.code(), Some(0), "{name} is old");
        set_age(name, 10)?;
        assert_eq!(verdict()?.code(), Some(1), "{name} is new");
        assert!(!sandbox.path("run").exists());
    }
    Ok(())
}

#[test]
fn a_name_that_make_cannot_quote_is_refused() -> Result<()> {
    let sandbox = with_files(&[("a.c", "#include \"a;b.h\"\n"), ("a;b.h", "")])?;
    fails_with(&mut sandbox.cc("-c -MD a.c"), &["a;b.h"])?;
    assert!(!sandbox.path("a.d").exists() && !sandbox.path("a.o").exists());
    Ok(())
}
