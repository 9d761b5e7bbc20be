//! Linking through `cc`: the kinds of result, and finding the runtime.

use forklift_tests::{Result, Run, Target, forkcc_path, tool};

use super::{COUNTS_THREADS, RETURNS_ZERO, Shorthand, fails_with, is_quiet, with_files};

const PRINTS_F: &str = "#include <stdio.h>\nint f(void); int main(void) { printf(\"%d\", f()); }";

#[test]
fn an_object_links_as_a_pie_without_a_warning() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    for level in ["-O0", "-O2"] {
        is_quiet(sandbox.cc("-fopenmp -c a.c").arg(level))?;
        let mut linker = sandbox.inside(Target::HOST.gcc());
        linker.args(["a.o", "-l:libomp.so.5", "-pie", "-Wl,-z,text"]);
        is_quiet(linker.arg("-Wl,--fatal-warnings"))?;
        assert_eq!(sandbox.program("a.out").succeed()?, "3");
    }
    Ok(())
}

#[test]
fn sources_objects_and_libraries_link_in_their_order() -> Result<()> {
    let sandbox = with_files(&[
        ("main.c", PRINTS_F),
        ("one/f.c", "int g(void); int f(void) { return g() + 1; }"),
        ("two/f.c", "int h(void); int g(void) { return h() * 2; }"),
        (
            "h.c",
            "double cbrt(double); int h(void) { return cbrt(28); }",
        ),
    ])?;
    is_quiet(&mut sandbox.cc("-c h.c -lm"))?;
    (sandbox.command("ar").args(["rc", "two/libh.a", "h.o"])).succeed()?;
    let arguments = "main.c one/f.c two/f.c -L two -l h -lm";
    assert_eq!(sandbox.output_of(arguments)?, "7");
    fails_with(&mut sandbox.cc("main.c -o program"), &["f'"])?;
    assert!(!sandbox.path("program").exists());
    Ok(())
}

#[test]
fn a_shared_library_runs_its_own_regions() -> Result<()> {
    let library = "int n; int f(void) {\n#pragma omp parallel num_threads(3) reduction(+:n)\n\
        n++; return n; }";
    let sandbox = with_files(&[("main.c", PRINTS_F), ("f.c", library)])?;
    is_quiet(&mut sandbox.cc("-fopenmp -O2 -fPIC -shared f.c -Wl,-z,defs -o libf.so"))?;
    assert_eq!(sandbox.output_of("main.c -L. -lf -Wl,-rpath,$ORIGIN")?, "3");
    Ok(())
}

#[test]
fn visibility_hides_what_is_not_marked() -> Result<()> {
    let sandbox = with_files(&[
        ("main.c", PRINTS_F),
        ("f.c", "MARK int f(void) { return 5; }"),
        ("mark", r#"'-DMARK=__attribute__((visibility("default")))'"#),
    ])?;
    let library = "-fPIC -shared -fvisibility=hidden f.c -o libf.so";
    sandbox.cc(library).arg("@mark").succeed()?;
    assert_eq!(sandbox.output_of("main.c ./libf.so")?, "5");
    sandbox.cc(library).arg("-DMARK=").succeed()?;
    fails_with(&mut sandbox.cc("main.c ./libf.so"), &["f'"])?;
    Ok(())
}

#[test]
fn static_and_fixed_address_programs_have_threads_and_locals() -> Result<()> {
    let program = r#"
        #include <pthread.h>
        #include <stdio.h>
        #ifndef _REENTRANT
        #error -pthread defines it
        #endif
        _Thread_local int own = 1;
        void *change(void *unused) { own = 2; return unused; }
        int main(void) {
          pthread_t thread;
          pthread_create(&thread, 0, change, 0);
          pthread_join(thread, 0);
          printf("%d", own);
        }"#;
    let sandbox = with_files(&[("a.c", program)])?;
    for kind in ["-static", "-static-pie", "-fno-pie -no-pie"] {
        assert_eq!(sandbox.output_of(&format!("-pthread a.c {kind}"))?, "1");
    }
    Ok(())
}

#[test]
fn tentative_definitions_merge_only_on_request() -> Result<()> {
    let sandbox = with_files(&[("a.c", "int n; int main(void) {}"), ("b.c", "int n;")])?;
    sandbox.output_of("-fcommon a.c b.c")?;
    fails_with(&mut sandbox.cc("a.c b.c"), &["multiple definition"])?;
    Ok(())
}

#[test]
fn linker_options_reach_the_linker() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    sandbox.output_of("a.c -Wl,-Map,one -Xlinker --dependency-file=two")?;
    assert!(sandbox.path("one").exists() && sandbox.path("two").exists());
    Ok(())
}

#[test]
fn a_program_has_one_runtime_whichever_it_names() -> Result<()> {
    let source = "int omp_get_thread_num(void); int f(void) { int sum = 0;
        #pragma omp parallel num_threads(3) reduction(+ : sum)
        sum += omp_get_thread_num(); return sum; }";
    let sandbox = with_files(&[("main.c", PRINTS_F), ("f.c", source)])?;
    assert_eq!(sandbox.output_of("-fopenmp main.c f.c -lgomp")?, "3");
    for mut compiler in [sandbox.forkcc(), sandbox.inside(Target::HOST.gcc())] {
        compiler.args(["-fopenmp", "-c", "f.c"]).succeed()?;
        assert_eq!(sandbox.output_of("main.c f.o -lgomp")?, "3");
    }
    Ok(())
}

#[test]
fn static_arrays_may_exceed_two_gibibytes() -> Result<()> {
    let source = "static char a[1100 << 20]; char b[1100 << 20], c;
        volatile int last = sizeof a - 1;
        int main(void) { a[last] = 1, b[last] = 2, c = 3; return a[last] + b[last] - c; }";
    let sandbox = with_files(&[("a.c", source)])?;
    sandbox.output_of("-O2 -mcmodel=medium a.c")?;
    Ok(())
}

#[test]
fn inputs_may_exceed_a_command_line() -> Result<()> {
    let name = format!("{}'a\\\" b.o", "./".repeat(1500));
    let list = format!("\"{}\"\n", name.escape_default()).repeat(800);
    let sandbox = with_files(&[("a.c", RETURNS_ZERO), ("b.c", ""), ("list", &list)])?;
    sandbox.cc("-c b.c -o").arg(name).succeed()?;
    sandbox.output_of("a.c @list")?;
    Ok(())
}

#[test]
fn a_missing_runtime_names_its_package() -> Result<()> {
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    let mut compiler = sandbox.cc("-fopenmp --sysroot=. a.c");
    fails_with(compiler.env_remove("LIBRARY_PATH"), &["libomp5-19"])?;
    let mut compiler = sandbox.cc("-fopenmp a.c");
    fails_with(compiler.env("FORKCC_LIBOMP", "absent"), &["FORKCC_LIBOMP"])?;
    assert!(!sandbox.path("a.out").exists());
    Ok(())
}

#[test]
fn only_linking_needs_cc() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    is_quiet(sandbox.cc("-fopenmp -c a.c").env("PATH", sandbox.root()))?;
    let mut linker = sandbox.cc("a.o");
    fails_with(linker.env("PATH", sandbox.root()), &["'cc'", "package gcc"])?;
    Ok(())
}

#[test]
fn forkcc_can_be_installed_as_cc() -> Result<()> {
    let Some(gcc) = tool("gcc") else {
        return Ok(());
    };
    let sandbox = with_files(&[("a.c", RETURNS_ZERO)])?;
    std::os::unix::fs::symlink(forkcc_path(), sandbox.path("cc"))?;
    let usual = std::env::var("PATH")?;
    let mut compiler = sandbox.cc("a.c");
    compiler.env("PATH", format!("{}:{usual}", sandbox.root().display()));
    fails_with(&mut compiler, &["FORKCC_CC"])?;
    is_quiet(compiler.env("FORKCC_CC", gcc))
}

#[test]
fn verbose_shows_the_command_of_the_linker_itself() -> Result<()> {
    let sandbox = with_files(&[("a.c", COUNTS_THREADS)])?;
    let outcome = sandbox.cc("-v -fopenmp a.c").run()?.success()?;
    let is_the_link = |line: &str| line.contains("crti.o") && line.contains("libomp");
    assert!(outcome.stderr.lines().any(is_the_link), "{outcome}");
    Ok(())
}
