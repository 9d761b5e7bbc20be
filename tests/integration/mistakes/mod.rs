//! The warnings of races and other mistakes with directives. A file must draw one at each line
//! that is marked `// WARNING: words`, and at no other.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use forklift_tests::{Outcome, Result, Run, Sandbox, forkcc, repository};

const NAMES: [&str; 5] = [
    "data-race",
    "repeated-work",
    "wrong-reduction",
    "uninitialized-private",
    "lost-result",
];

fn folder(name: &str) -> PathBuf {
    repository().join("tests/integration/mistakes").join(name)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect()
}

fn words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).with_context(|| format!("unbalanced quotes in `{text}`"))
}

fn text_of(file: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(file)?).into_owned())
}

fn check_syntax(file: &Path, options: &[&str]) -> Result<Outcome> {
    let mut command = forkcc();
    command.current_dir(file.with_file_name(""));
    command.args(["-fopenmp", "-fsyntax-only"]).args(options);
    for flags in text_of(file)?
        .lines()
        .filter_map(|it| it.strip_prefix("// FLAGS:"))
    {
        command.args(words(flags)?);
    }
    command.arg(file).run()
}

/// The line of each warning, and its text without the quoted source.
fn warnings(stderr: &str) -> Vec<(usize, String)> {
    let is_prose = |line: &&str| {
        ["warning:", "note:", "help:"]
            .iter()
            .any(|it| line.contains(it))
    };
    let lines: Vec<_> = stderr.lines().filter(is_prose).collect();
    let messages = lines.chunk_by(|_, next| !next.contains(": warning:"));
    let located = |lines: &[&str]| {
        let line = lines[0]
            .split_once(": warning:")?
            .0
            .rsplit(':')
            .nth(1)?
            .parse()
            .ok()?;
        Some((line, lines.join("\n")))
    };
    messages.filter_map(located).collect()
}

#[test]
fn exactly_the_marked_lines_draw_warnings() -> Result<()> {
    for file in [entries(&folder("caught"))?, entries(&folder("quiet"))?].concat() {
        let outcome = check_syntax(&file, &["-Wall"])?.success()?;
        let mut found = warnings(&outcome.stderr);
        for (text, line) in text_of(&file)?.lines().zip(1..) {
            let Some((_, mark)) = text.split_once("// WARNING:") else {
                continue;
            };
            let words = words(mark)?;
            let is_meant =
                |it: &(usize, String)| it.0 == line && words.iter().all(|word| it.1.contains(word));
            let position = found.iter().position(is_meant);
            found.remove(
                position.with_context(|| format!("line {line} lacks {words:?}: {outcome}"))?,
            );
        }
        assert!(found.is_empty(), "unexpected: {found:#?}");
    }
    Ok(())
}

/// A case that races or drops a value on purpose switches that warning off with a pragma.
#[test]
fn the_cases_draw_no_false_alarm() -> Result<()> {
    let options = NAMES.map(|name| format!("-W{name}"));
    let options = options.each_ref().map(String::as_str);
    let folders = entries(&repository().join("tests/cases"))?;
    let mut alarms = Vec::new();
    for folder in folders.iter().filter(|it| it.is_dir()) {
        for file in entries(folder)? {
            if file.extension().is_none_or(|it| it != "c") {
                continue;
            }
            let text = text_of(&file)?;
            if (text.contains("pragma omp") || text.contains("pragma acc"))
                && !text.contains("// ERROR:")
            {
                let found = warnings(&check_syntax(&file, &options)?.stderr).into_iter();
                alarms.extend(
                    found
                        .map(|it| it.1)
                        .filter(|it| options.iter().any(|name| it.contains(name))),
                );
            }
        }
    }
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
    Ok(())
}

#[test]
fn only_their_own_option_makes_them_errors() -> Result<()> {
    let file = folder("caught").join("missing_reduction.c");
    for (options, passes, label) in [
        (&["-Wall", "-Werror"][..], true, Some("warning: data race")),
        (&["-Wdata-race"], true, Some("warning: data race")),
        (&["-Werror=data-race"], false, Some("error: data race")),
        (&["-Wall", "-Wno-data-race"], true, None),
        (&[], true, None),
    ] {
        let outcome = check_syntax(&file, options)?;
        let says_so = label.map_or(outcome.stderr.is_empty(), |it| outcome.stderr.contains(it));
        assert!(outcome.status.success() == passes && says_so, "{outcome}");
    }
    Ok(())
}

/// Each shape would make a plain symbolic run exponential, or overflow its tables.
#[test]
fn a_function_past_the_limits_is_left_alone() -> Result<()> {
    let sandbox = Sandbox::new()?;
    for body in [
        "x = x * x + x;".repeat(3000),
        "if (a[x]) x += i; else x ^= a[i];".repeat(1000),
        format!("{} a[i] = x;", "for (int j = 0; j < n; j++)".repeat(100)),
        format!("a[i] = {} x;", "x + ".repeat(5000)),
        "x = 1 / (i - i) + (1 << (i - 9)) + 0x7fffffffffffffff * i % -1;".to_owned(),
    ] {
        let source = format!(
            "void f(int n, long *a) {{\n#pragma omp parallel for\n\
             for (int i = 0; i < n; i++) {{ long x = i; {body} a[i] = x; }} }}"
        );
        let outcome = check_syntax(&sandbox.write("large.c", source)?, &["-Wdata-race"])?;
        assert!(
            outcome.status.success() && !outcome.stderr.contains("race"),
            "{outcome}"
        );
    }
    Ok(())
}
