//! `-fopt-info` says which loops were vectorised, and why the others were not.

use forklift_tests::{Result, Run, Sandbox};

/// Loop bodies, each with what comes before its loop and with words of its remark.
const LOOPS: &[(&str, &str, &str)] = &[
    ("", "a[i] += b[i];", "2 lanes, after a check for overlap"),
    ("", "c[i] = c[i] * 3 + 1;", "vectorised with 16 lanes"),
    ("", "a[i] = b[i] > 0 ? sqrt(b[i]) : 0;", "vectorised with 2"),
    (
        "",
        "k[i + 1u] = i;",
        "4 lanes, after a check of its indices",
    ),
    ("", "n2 += k[i];", "vectorised with 4 lanes"),
    ("", "s += a[i];", "must keep their order"),
    ("omp simd reduction(+:s)", "s += a[i];", "vectorised with 2"),
    ("", "k[i + 2] = k[i] + 1;", "that a nearby one writes"),
    ("", "a[i] = b[k[i]] / 3;", "moves unevenly"),
    ("omp simd", "a[i] = b[k[i]] / 3;", "vectorised with"),
    ("", "if (b[i] > 0) a[i] = 1;", "stores under a condition"),
    ("", "if (k[i]) s += a[i];", "loads under a condition"),
    (
        "",
        "if (k[i] < n2) n2 = k[i], at = i;",
        "vectorised with 4 lanes",
    ),
    ("", "n2 += c[i] * c[i + 9];", "vectorised with 16 lanes"),
    (
        "",
        "double t = b[i]; a[i] = t - s; s = t;",
        "vectorised with 2 lanes",
    ),
    ("", "k[i] = i; n2 += k[i + 1];", "vectorised with 4 lanes"),
    (
        "",
        "k[2 * i] *= 4, k[2 * i + 1] *= 4;",
        "vectorised with 4 lanes",
    ),
    ("", "a[i] = exp(b[i]);", "has no vector form"),
    ("omp simd", "a[i] = exp(b[i]);", "vectorised with 2 lanes"),
    (
        "",
        "for (int j = 0; j < n; j++) a[i] += b[j * n + i];",
        "outer loop vectorised",
    ),
    ("", "if (!k[i]) break;", "left from its middle"),
    (
        "",
        "int t = 0; for (int j = 0; j < n; j++) t += k[i * n + j]; if (t > n2) n2 = t;",
        "vectorised with 4 lanes",
    ),
    ("", "a[i] = other(i);", "calls a function"),
];

#[test]
fn each_loop_is_explained_at_its_line() -> Result<()> {
    let mut source = String::from("double sqrt(double), exp(double), other(int);\n");
    for (number, (directive, body, _)) in LOOPS.iter().enumerate() {
        source += &format!(
            "double f{number}(double *a, double *b, int *k, char *c, int n) {{ \
             double s = 0; int n2 = 0, at = 0; _Pragma(\"{directive}\") \
             for (int i = 0; i < n; i++) {{ {body} }} return s + n2 + at; }}\n"
        );
    }
    let sandbox = Sandbox::new()?;
    sandbox.write("loops.c", source)?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-O2", "-fopenmp", "-fopt-info", "-c", "loops.c"]);
    forkcc.arg("-fno-pass=wide");
    let remarks = forkcc.run()?.success()?.stderr;
    for (line, (_, body, words)) in (2..).zip(LOOPS) {
        let start = format!("loops.c:{line}:");
        let says = |remark: &str| remark.starts_with(&start) && remark.contains(words);
        assert!(
            remarks.lines().any(says),
            "{body}: no '{words}' in\n{remarks}"
        );
    }
    Ok(())
}

#[test]
fn an_inlined_loop_keeps_its_promises() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let source = r#"
static void distinct(double *restrict a, double *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
static void independent(double *a, double *b, int n) { _Pragma("omp simd") for (int i = 0; i < n; i++) a[i] += b[i]; }
void f(double **rows, int n) {
  for (int row = 1; row < n; row++) distinct(rows[row], rows[row - 1], n), distinct(rows[0], rows[row], n);
  independent(rows[0], rows[1], n);
}"#;
    sandbox.write("loops.c", source)?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-O2", "-fopenmp", "-fopt-info", "--emit=clif", "loops.c"]);
    let outcome = forkcc.args(["-o", "-"]).run()?.success()?;
    assert!(!outcome.stdout.contains("%distinct") && !outcome.stdout.contains("%independent"));
    for start in ["loops.c:2:", "loops.c:3:"] {
        let mut remarks = outcome.stderr.lines();
        let is_vectorised = |it: &str| it.starts_with(start) && it.contains("loop vectorised");
        assert!(remarks.any(is_vectorised), "{}", outcome.stderr);
    }
    assert!(!outcome.stderr.contains("check"), "{}", outcome.stderr);
    Ok(())
}
