//! Programs of which gcc, g++ or gfortran builds a part.

use std::collections::BTreeSet;

use forklift_tests::{Result, Run, Sandbox, Target, tool};

/// Its loop is shared among the caller's team only if both use one runtime.
const ORPHANED_LOOP: &str = "
void count(int *iterations) {
#pragma omp for
  for (int i = 0; i < 100; i++) {
#pragma omp atomic
    ++*iterations;
  }
}";

const FORTRAN_MAIN: &str = "
program main
  interface
    subroutine count(n) bind(c)
      integer :: n
    end subroutine
  end interface
  integer :: n = 0
  !$omp parallel num_threads(3)
  call count(n)
  !$omp end parallel
  print '(i0)', n
end program";

const CXX_MAIN: &str = r#"
#include <iostream>
extern "C" void count(int *);
int main() {
  int n = 0;
#pragma omp parallel num_threads(3)
  count(&n);
  std::cout << n << "\n";
}"#;

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace()
}

fn with_library() -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    sandbox.write("count.c", ORPHANED_LOOP)?;
    let build = "-fopenmp -O2 -fPIC -shared count.c -o libcount.so";
    sandbox.forkcc().args(words(build)).succeed()?;
    Ok(sandbox)
}

/// The recipe of `docs/forkcc.md`.
#[test]
fn fortran_and_cxx_programs_share_their_teams_with_our_library() -> Result<()> {
    for (compiler, file, source, library) in [
        ("gfortran", "main.f90", FORTRAN_MAIN, "-lgfortran"),
        ("g++", "main.cc", CXX_MAIN, "-lstdc++"),
    ] {
        let Some(compiler) = tool(compiler) else {
            continue;
        };
        let sandbox = with_library()?;
        sandbox.write(file, source)?;
        sandbox
            .command(compiler)
            .args(["-fopenmp", "-c", file])
            .succeed()?;
        let link = "-fopenmp main.o -L. -lcount -Wl,-rpath,$ORIGIN -o program";
        let linked = sandbox.forkcc().args(words(link)).arg(library).run()?;
        assert_eq!(linked.success()?.stderr, "");
        assert_eq!(sandbox.program("program").succeed()?, "100\n");
    }
    Ok(())
}

#[test]
fn a_link_that_brings_in_both_runtimes_draws_a_warning() -> Result<()> {
    let sandbox = with_library()?;
    sandbox.write(
        "team.c",
        "void count(int *); void team(int *n) {\n#pragma omp parallel\ncount(n); }",
    )?;
    sandbox.write(
        "main.c",
        "void team(int *); int main(void) { team(&(int){0}); }",
    )?;
    let build = "-fopenmp -fPIC -shared team.c -o libteam.so -L. -lcount";
    sandbox.command("gcc").args(words(build)).succeed()?;
    let link = "main.c -L. -lteam -Wl,-rpath-link,.";
    let said = sandbox.forkcc().args(words(link)).run()?.success()?.stderr;
    assert!(
        said.contains("libgomp for './libteam.so', and libomp for './libcount.so'"),
        "{said}"
    );
    Ok(())
}

#[test]
fn a_failed_link_names_the_option_that_it_lacks() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write(
        "a.c",
        "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }",
    )?;
    let outcome = sandbox.forkcc().arg("a.c").run()?;
    assert!(outcome.stderr.contains("omp_get_thread_num") && outcome.stderr.contains("-fopenmp"));
    assert_eq!(outcome.status.code(), Some(1));
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn large_arrays_leave_other_objects_within_reach_of_their_data() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let large = "char first[3l << 30], second[1 << 20] = {1}; int small; int next(void);
        int main(void) { first[sizeof first - 1] = small + 1; return next() - second[0]; }";
    sandbox.write("large.c", large)?;
    sandbox.write(
        "gcc.c",
        "static int counter; int next(void) { return ++counter; }",
    )?;
    sandbox.command("gcc").args(["-c", "gcc.c"]).succeed()?;
    let outcome = sandbox.forkcc().args(["large.c", "gcc.o"]).run()?;
    assert!(outcome.stderr.contains("-mcmodel=medium"), "{outcome}");
    sandbox
        .forkcc()
        .args(words("-mcmodel=medium large.c gcc.o"))
        .succeed()?;
    sandbox.program("a.out").succeed()?;
    Ok(())
}

#[test]
fn a_cxx_exception_runs_our_cleanups_on_its_way() -> Result<()> {
    let Some(compiler) = tool("g++") else {
        return Ok(());
    };
    let sandbox = Sandbox::new()?;
    let guarded = "int released; static void release(int *n) { released += *n; }
        void guarded(void f(void)) { int n __attribute__((cleanup(release))) = 7; f(); }";
    let main = r#"extern "C" { extern int released; void guarded(void f()); }
        int main() { try { guarded([] { throw 5; }); } catch (int n) { return n + released; } }"#;
    sandbox.write("guarded.c", guarded)?;
    sandbox.write("main.cc", main)?;
    sandbox
        .forkcc()
        .args(words("-fexceptions -O2 -c guarded.c"))
        .succeed()?;
    sandbox
        .command(compiler)
        .args(["main.cc", "guarded.o"])
        .succeed()?;
    assert_eq!(sandbox.program("a.out").run()?.status.code(), Some(12));
    Ok(())
}

/// The options for each instruction set that this machine can run.
fn instruction_sets(target: Target) -> Vec<&'static str> {
    let mut sets = vec!["-O2"];
    #[cfg(target_arch = "x86_64")]
    if target == Target::HOST {
        sets.extend(is_x86_feature_detected!("avx").then_some("-mavx"));
        sets.extend(is_x86_feature_detected!("avx2").then_some("-mavx2"));
        sets.extend(is_x86_feature_detected!("avx512f").then_some("-mavx512f"));
    }
    sets.retain(|set| target == Target::X86_64 || !set.starts_with("-m"));
    sets
}

/// The variants that an object defines or calls.
fn variants_in(sandbox: &Sandbox, object: &str) -> Result<BTreeSet<String>> {
    let symbols = sandbox.command("nm").args(["-g", object]).succeed()?;
    let names = symbols.split_whitespace();
    let variants = names.filter(|name| name.starts_with("_ZGV"));
    Ok(variants.map(str::to_owned).collect())
}

#[test]
fn gccs_loops_call_the_variants_of_our_declare_simd_functions() -> Result<()> {
    for target in Target::available() {
        let sandbox = Sandbox::new()?;
        sandbox.write("check.h", include_str!("../../cases/check.h"))?;
        sandbox.write("simd.c", include_str!("vector_variants.c"))?;
        let run = |compiler, line: &str| {
            let mut compiler = sandbox.inside(compiler);
            compiler.arg("-fopenmp-simd").args(words(line)).succeed()
        };
        run(target.gcc(), "-w -DDEFINE -c simd.c -o theirs.o")?;
        let expected = variants_in(&sandbox, "theirs.o")?;
        for level in ["-O0", "-O2"] {
            let line = format!("{level} -fverify-ir -DDEFINE -c simd.c -o ours{level}.o");
            run(target.forkcc(), &line)?;
            let ours = variants_in(&sandbox, &format!("ours{level}.o"))?;
            assert_eq!(Vec::from_iter(expected.difference(&ours)), [""; 0]);
        }
        for set in instruction_sets(target) {
            run(target.gcc(), &format!("-w -O2 {set} -c simd.c -o main.o"))?;
            assert!(variants_in(&sandbox, "main.o")?.len() >= 7);
            for ours in ["ours-O0.o", "ours-O2.o"] {
                run(target.gcc(), &format!("main.o {ours} -o program"))?;
                target.program(&sandbox.path("program")).succeed()?;
            }
        }
    }
    Ok(())
}
