//! The limits of `docs/c.md`: a program at one compiles, and a program past one is refused.
//!
//! No time is asserted. The long programs are sized so that quadratic work would hit the time-out.

use std::fmt::Display;

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox};

const NESTING: usize = 2_000;
const LIST_ITEMS: usize = 4_096;
const OPERATOR_CHAIN: usize = 50_000;

/// A program made of `start`, some `open`s, `core`, as many `close`s, and `end`.
type Shape = [&'static str; 5];

/// Each adds at most three levels for each repetition.
const NESTED: &[Shape] = &[
    ["int f(int x) { return ", "(", "x", ")", "; }"],
    ["int f(int x) { return ", "- ", "x", "", "; }"],
    ["int f(int x) { return ", "(char)", "x", "", "; }"],
    ["int f(int x) { return ", "sizeof ", "x", "", "; }"],
    ["int f(int x) { return ", "f(", "x", ")", "; }"],
    ["int f(int *a) { return ", "a[", "0", "]", "; }"],
    ["int f(int x) { return ", "x = ", "1", "", "; }"],
    ["int f(int x) { return ", "x ? ", "1", " : 2", "; }"],
    ["int f(int x) { return ", "(int){", "x", "}", "; }"],
    ["int f(int x) { return ", "({", "x", ";})", "; }"],
    [
        "int f(int x) { return ",
        "_Generic(0, int: ",
        "x",
        ")",
        "; }",
    ],
    ["void f(int x) {", "{", "x++;", "}", "}"],
    ["void f(int x) {", "if (x--) ", "f(x);", "", "}"],
    ["void f(int x) {", "while (x--) ", "f(x);", "", "}"],
    ["void f(int x) {", "do ", "f(x);", " while (x--);", "}"],
    ["void f(int x) {", "switch (x) case 1: ", "f(x);", "", "}"],
    ["int ", "(", "x", ")", ";"],
    ["int ", "*", "x", "", ";"],
    ["int x", "[1]", "", "", ";"],
    ["int f(", "int (", "int", ")", ");"],
    ["", "typeof(", "int", ")", " x;"],
    ["", "struct { ", "int x;", " } m;", ""],
    ["int x = ", "{", "1", "}", ";"],
    ["int x = ", "sizeof(char[", "1", "])", ";"],
];

/// Each adds one operator for each repetition.
const CHAINED: &[Shape] = &[
    ["int f(int x) { return x", " + x", "", "", "; }"],
    ["int f(int x) { return x", " && x", "", "", "; }"],
    ["int f(int x) { return x", ", x", "", "", "; }"],
    ["int f(int x) { return ", "x ? 1 : ", "0", "", "; }"],
    [
        "struct s { struct s *n; } *f(struct s *p) { return p",
        "->n",
        "",
        "",
        "; }",
    ],
];

fn spell([start, open, core, close, end]: Shape, count: usize) -> String {
    [start, &open.repeat(count), core, &close.repeat(count), end].concat()
}

fn each<T: Display>(count: usize, item: impl Fn(usize) -> T) -> String {
    (0..count).map(|n| format!("{}\n", item(n))).collect()
}

fn compiles(source: &str, flags: &[&str]) -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("big.c", source)?;
    let mut forkcc = sandbox.command(forklift_tests::forkcc_path());
    let compiled = forkcc.args(flags).args(["-w", "big.c"]).succeed();
    compiled.map(drop).with_context(|| format!("{source:.80}"))
}

/// Checks that the only error is a located one with these words.
fn is_refused(source: &str, words: &str) -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("big.c", source)?;
    let outcome = sandbox.forkcc().args(["-w", "-c", "big.c"]).run()?;
    let errors = outcome.stderr.lines().filter(|it| it.contains("error:"));
    let errors: Vec<_> = errors.collect();
    ensure!(
        outcome.status.code() == Some(1)
            && matches!(errors[..], [only] if only.starts_with("big.c:") && only.contains(words))
            && outcome.stderr.len() < 10_000
            && !sandbox.path("big.o").exists(),
        "{source:.80}\n{:.2000}",
        outcome.to_string()
    );
    Ok(())
}

#[test]
fn a_small_file_compiles_in_a_small_address_space() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("a.c", "int main(void) { return 0; }")?;
    for kilobytes in [500_000, 1_000_000] {
        let script = format!("ulimit -v {kilobytes} && exec \"$0\" -O2 -c a.c");
        let mut shell = sandbox.command("sh");
        shell
            .args(["-c", &script])
            .arg(sandbox.forkcc().get_program())
            .succeed()?;
    }
    Ok(())
}

#[test]
fn deep_nesting_compiles() -> Result<()> {
    let source = |&shape| spell(shape, NESTING / 3 - 5);
    NESTED
        .iter()
        .try_for_each(|shape| compiles(&source(shape), &["-O2", "-c"]))
}

#[test]
fn nesting_past_the_limit_is_refused() -> Result<()> {
    let source = |&shape| spell(shape, 50 * NESTING);
    NESTED
        .iter()
        .try_for_each(|shape| is_refused(&source(shape), "nested more than 2000"))
}

#[test]
fn types_nested_through_names_are_refused() -> Result<()> {
    let pointers = each(NESTING + 1, |n| format!("typedef t{n} *t{};", n + 1));
    is_refused(&format!("typedef int t0; {pointers}"), "nested more than")?;
    let records = each(NESTING + 1, |n| {
        format!("struct s{} {{ struct s{n} m; }};", n + 1)
    });
    is_refused(
        &format!("struct s0 {{ int m; }}; {records}"),
        "nested more than",
    )
}

#[test]
fn long_chains_of_operators_compile() -> Result<()> {
    (CHAINED.iter()).try_for_each(|&shape| compiles(&spell(shape, OPERATOR_CHAIN), &["-c"]))
}

#[test]
fn chains_past_the_limit_are_refused() -> Result<()> {
    for &shape in CHAINED {
        is_refused(
            &spell(shape, OPERATOR_CHAIN + 1),
            "more than 50000 operators",
        )?;
    }
    // Parentheses do not hide the depth of the tree.
    let part = format!("{})", " + x".repeat(OPERATOR_CHAIN / 2));
    is_refused(
        &format!("int f(int x) {{ return (((x{}; }}", part.repeat(3)),
        "operators",
    )
}

#[test]
fn parameters_and_arguments_are_limited() -> Result<()> {
    let function = |count| {
        format!(
            "int f({} int last) {{ return last; }}",
            each(count - 1, |n| format!("int p{n},"))
        )
    };
    let call = |count: usize| {
        format!(
            "int f(); int g(void) {{ return f({} 0); }}",
            "1,".repeat(count - 1)
        )
    };
    for source in [function, call] {
        compiles(&source(LIST_ITEMS), &["-c"])?;
        is_refused(&source(LIST_ITEMS + 1), "more than 4096 items")?;
    }
    Ok(())
}

#[test]
fn objects_past_the_limits_are_refused() -> Result<()> {
    for (source, words) in [
        ("typedef int t[1L << 62];", "too large"),
        ("struct s { char a[1L << 62], b[1L << 62]; };", "too large"),
        ("char zero[(1L << 40) + 1];", "limit"),
        ("char data[1L << 30] = {1};", "limit"),
        ("char sparse[] = {[1L << 50] = 1};", "limit"),
        ("void f(void) { char local[1L << 30]; }", "limit"),
        (
            "char range[1 << 28] = {[0 ...(1 << 28) - 1] = 1};",
            "at most",
        ),
        ("_Alignas(1 << 29) char c;", "at most"),
        (
            &format!("long double d = 0.{}L;", "3".repeat(1 << 20)),
            "limit",
        ),
        (
            "typedef int v __attribute__((vector_size(1 << 20)));",
            "1024",
        ),
    ] {
        is_refused(source, words)?;
    }
    Ok(())
}

/// Typedefs can name a type whose spelling, or whose list of scalars, doubles with each line.
#[test]
fn exponential_types_cost_no_more_than_their_source() -> Result<()> {
    let step = |n| {
        format!(
            "typedef void (*a{0})(a{n}, a{n}), (*b{0})(b{n}, b{n});",
            n + 1
        )
    };
    let functions = format!("typedef int (*a0)(), (*b0)(int); {}", each(200, step));
    compiles(&format!("{functions} a200 x; b200 x;"), &["-c", "-g"])?;
    is_refused(&format!("{functions} a200 x; int x;"), "conflicting types")?;
    let empties = each(200, |n| {
        format!("struct s{} {{ struct s{n} a, b; }};", n + 1)
    });
    let user = "struct t { struct s200 e; int i; } f(struct t x) { return x; }";
    compiles(
        &format!("struct s0 {{}}; {empties} {user}"),
        &["-c", "-g", "-O2"],
    )
}

/// Programs that repeat one construct `count` times.
fn long_programs(count: usize) -> Vec<String> {
    let function = |body: String| format!("int g(int); int f(int x) {{ {body} return x; }}");
    vec![
        each(count, |n| format!("int f{n}(int x) {{ return x + {n}; }}")),
        each(count, |n| {
            format!("int v{n} = {n}; const char *s{n} = \"{n}\";")
        }),
        function(each(count, |n| format!("x += g({n});"))),
        function(each(count, |n| format!("int v{n} = g(x); x ^= v{n};"))),
        function(each(count, |n| format!("if (x == {n}) x = g({n}); else")) + ";"),
        function(each(count, |n| format!("l{n}: if (g(x)) goto l{};", n / 2))),
        function(format!(
            "switch (x) {{ {} }}",
            each(count, |n| format!("case {}: return g({n});", 3 * n))
        )),
        function(format!(
            "switch (x) {} return 1;",
            each(count, |n| format!("case {n}:"))
        )),
        format!("int a[] = {{ {} }};", each(count, |n| format!("{n},"))),
        format!(
            "int a[] = {{ {} }};",
            each(count, |n| format!("[{}] = {n},", count - n))
        ),
        format!(
            "void *a[] = {{ {} }};",
            each(count, |n| format!("a + {n},"))
        ),
        format!(
            "enum e {{ {} }};",
            each(count, |n| format!("e{n} = {n} + 1,"))
        ),
        format!(
            "struct s {{ {} }} x = {{ {} }};",
            each(count, |n| format!("int m{n} : 3;")),
            each(count, |n| format!(".m{n} = 1,"))
        ),
        format!("char s[] = {};", each(count, |n| format!("\"{n}\""))),
    ]
}

#[test]
fn very_long_programs_are_parsed() -> Result<()> {
    (long_programs(100_000).iter()).try_for_each(|it| compiles(it, &["-fsyntax-only"]))
}

#[test]
fn long_programs_compile() -> Result<()> {
    for level in ["-O0", "-O2"] {
        (long_programs(5_000).iter()).try_for_each(|it| compiles(it, &[level, "-c"]))?;
    }
    Ok(())
}

/// Invariants that left such a loop would each be live in all of its blocks.
#[test]
fn long_loops_compile() -> Result<()> {
    for body in [
        each(3_000, |k| format!("if (p[i] == n + {k}) break;")),
        each(3_000, |k| format!("if (p[i + {k}] > n + {k}) d[{k}] = i;")),
        each(500, |k| {
            format!("for (int j = 0; j < n + {k}; j++) total += p[j] ^ {k};")
        }),
    ] {
        let head = "int total; void f(int *p, double *d, int n) { for (int i = 0; i < n; i++)";
        compiles(
            &format!("{head} {{ total += i; {body} }} }}"),
            &["-O2", "-c"],
        )?;
    }
    Ok(())
}
