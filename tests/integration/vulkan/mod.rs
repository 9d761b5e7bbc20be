//! Offloading to Vulkan: the driver, the runtime's messages, and seeded programs.

mod kernels;
mod layouts;
mod maps;
mod pointer_types;
mod regions;

use std::fs;
use std::path::Path;

use forklift_spirv::spirv::Op;
use forklift_tests::vulkan::{self, FLAG};
use forklift_tests::{Outcome, Result, Run, Sandbox, forkcc_path};

const PLUGIN: &str = "-fopenmp-targets=x86_64-unknown-linux-gnu";

/// Prints whether its region ran on the host.
const WHERE: &str = r#"
    int on_host = -1;
    #pragma omp target map(from: on_host)
    on_host = omp_is_initial_device();
    printf("%d", on_host);"#;

/// The instructions of a SPIR-V module, each with the words that follow its first.
fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &module[5..];
    std::iter::from_fn(move || {
        let instruction;
        (instruction, rest) = rest.split_at((rest.first()? >> 16) as usize);
        Some((Op::from_u32(instruction[0] & 0xffff)?, &instruction[1..]))
    })
}

/// A sandbox with `main.c`, whose `main` has this body, unless there is no device to run it on.
fn with_main(body: &str) -> Result<Option<Sandbox>> {
    let sandbox = Sandbox::new()?;
    let headers =
        ["assert", "omp", "stdio", "stdlib", "string"].map(|it| format!("#include <{it}.h>\n"));
    sandbox.write(
        "main.c",
        format!("{}int main(void) {{{body}\n}}", headers.concat()),
    )?;
    Ok(vulkan::is_available().then_some(sandbox))
}

fn build(sandbox: &Sandbox, arguments: &[&str]) -> Result<()> {
    let mut forkcc = sandbox.forkcc();
    forkcc
        .args(["-fopenmp", "-O2", "-o", "main"])
        .args(arguments)
        .succeed()
        .map(drop)
}

fn run(sandbox: &Sandbox, environment: &[(&str, &str)]) -> Result<Outcome> {
    vulkan::run(sandbox.program("main").envs(environment.iter().copied()))
}

/// Runs a `main` that must stop with a message that has all these words.
fn assert_stops(body: &str, environment: &[(&str, &str)], words: &[&str]) -> Result<()> {
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    build(&sandbox, &[FLAG, "main.c"])?;
    let Outcome {
        status,
        stdout,
        stderr,
        ..
    } = run(&sandbox, environment)?;
    assert_eq!(status.code(), Some(1), "{stdout}{stderr}");
    for word in words {
        assert!(
            format!("{stdout}{stderr}").contains(word),
            "no `{word}` in {stdout}{stderr}"
        );
    }
    Ok(())
}

#[test]
fn without_a_driver_regions_run_on_the_host_and_say_so() -> Result<()> {
    let Some(sandbox) = with_main(WHERE)? else {
        return Ok(());
    };
    build(&sandbox, &[FLAG, "main.c"])?;
    assert_eq!(run(&sandbox, &[])?.stdout, "0");
    let disabled = run(&sandbox, &[("OMP_TARGET_OFFLOAD", "DISABLED")])?;
    assert_eq!((&*disabled.stdout, &*disabled.stderr), ("1", ""));

    let no_driver = ("VK_ICD_FILENAMES", "none.json");
    let outcome = run(&sandbox, &[no_driver])?.success()?;
    assert_eq!(outcome.stdout, "1");
    assert!(
        outcome.stderr.contains("run on the host: no Vulkan driver"),
        "{}",
        outcome.stderr
    );
    let mandatory = ("OMP_TARGET_OFFLOAD", "mandatory");
    assert_stops(WHERE, &[no_driver, mandatory], &["no Vulkan driver"])?;
    assert_stops(
        WHERE,
        &[("FORKLIFT_VULKAN_DEVICE", "abacus"), mandatory],
        &["does not match"],
    )
}

#[test]
fn checking_reports_a_pointer_that_nothing_maps() -> Result<()> {
    let body = "
        struct { int *cells; } list = {calloc(4, sizeof(int))};
        #pragma omp target
        list.cells[2] = 1;";
    assert_stops(
        body,
        &[("FORKLIFT_VULKAN_CHECK", "1")],
        &["not mapped", "main.c:9"],
    )
}

#[test]
fn checking_reports_a_misaligned_pointer() -> Result<()> {
    let body = "
        int cells[4] = {0}, *odd = (int *)((char *)cells + 1);
        #pragma omp target map(cells)
        *odd = 1;";
    assert_stops(
        body,
        &[("FORKLIFT_VULKAN_CHECK", "1")],
        &["not aligned", "main.c:9"],
    )
}

#[test]
fn mistakes_in_maps_name_the_data() -> Result<()> {
    let absent = "int cells[4];\n#pragma omp target update to(present: cells)";
    assert_stops(absent, &[], &["main.c:7", "'cells'", "must be present"])?;
    let huge =
        "char *cells = malloc(1);\n#pragma omp target enter data map(alloc: cells[0:1l << 44])";
    assert_stops(huge, &[], &["out of memory", "17592186044416 bytes"])
}

#[test]
fn a_failed_assertion_stops_the_program() -> Result<()> {
    let body = "int n = rand();\n#pragma omp target\nassert(n < 0);";
    assert_stops(
        body,
        &[],
        &["main.c:8: assertion 'n < 0' failed", "was stopped"],
    )
}

#[test]
fn a_driver_that_cuts_loops_short_gives_no_wrong_number() -> Result<()> {
    let body = r#"
        unsigned state = 1, rounds = 200000 + rand() % 2, expected = 1;
        for (unsigned i = 0; i < rounds; i++) expected = expected * expected + i;
        #pragma omp target map(state)
        for (unsigned i = 0; i < rounds; i++) state = state * state + i;
        printf("%d", state == expected);"#;
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    build(&sandbox, &[FLAG, "main.c"])?;
    assert_eq!(run(&sandbox, &[])?.stdout, "1");
    // Debian 12's own lavapipe is such a driver. Any other must get it right.
    let system = format!(
        "/usr/share/vulkan/icd.d/lvp_icd.{}.json",
        std::env::consts::ARCH
    );
    let outcome = run(&sandbox, &[("VK_ICD_FILENAMES", &system)])?;
    let is_reported = outcome.stdout.is_empty() && outcome.stderr.contains("cut a long loop short");
    assert!(
        outcome.stdout == "1" || is_reported,
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    Ok(())
}

#[test]
fn printf_formats_as_the_host_does() -> Result<()> {
    let body = r#"
        long wide = -1l << 40;
        for (int on_device = 0; on_device < 2; on_device++) {
          char name[] = "mapped";
          #pragma omp target if(on_device)
          {
            printf("%d %5.2f%% %-8s|%*ld %c %hhu %#x", -3, 2.5, name, 16, wide, 'c', 300, 255u);
            printf(" %d %d %d %g %d %d %d %s\n", 1, 2, 3, 0.5, 4, 5, 6, "end");
            memset(name, 'M', wide < 0);
            puts(name), putchar('!');
            char local[] = "local";
            printf("%*d%% %.2s %s", 4, 1, name, local);
          }
          printf("@");
        }"#;
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    for level in ["-D_FORTIFY_SOURCE=0", "-D_FORTIFY_SOURCE=2"] {
        build(&sandbox, &[FLAG, level, "main.c"])?;
        let printed = run(&sandbox, &[])?.success()?.stdout;
        let parts: Vec<_> = printed.split_terminator('@').collect();
        assert!(parts.len() == 2 && parts[0] == parts[1], "{printed}");
    }
    Ok(())
}

#[test]
fn host_threads_share_a_device_through_staging() -> Result<()> {
    let body = "
        int wrong = 0;
        #pragma omp parallel for num_threads(6) reduction(+: wrong)
        for (int job = 0; job < 60; job++) {
          int n = job ? 100 * job : 5000000, *cells = malloc(n * sizeof *cells);
          for (int i = 0; i < n; i++) cells[i] = i;
          #pragma omp target teams distribute parallel for map(cells[0:n])
          for (int i = 0; i < n; i++) cells[i] += job + 1;
          for (int i = 0; i < n; i++) wrong += cells[i] != i + job + 1;
        }
        return wrong != 0;";
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    build(&sandbox, &[FLAG, "main.c"])?;
    run(&sandbox, &[("FORKLIFT_VULKAN_STAGING", "1")])?
        .success()
        .map(drop)
}

#[test]
fn emit_writes_a_module_for_each_kernel() -> Result<()> {
    let Some(sandbox) = with_main(&format!("{{{WHERE}}}{WHERE}"))? else {
        return Ok(());
    };
    sandbox
        .forkcc()
        .args(["-fopenmp", FLAG, "--emit=spirv", "main.c"])
        .succeed()?;
    assert!(sandbox.path("main.spv").is_file() && sandbox.path("main.2.spv").is_file());
    assert_eq!(vulkan::validate_modules(sandbox.root())?, 2);
    Ok(())
}

#[test]
fn objects_choose_the_runtime_and_the_link_names_what_is_missing() -> Result<()> {
    let body = "int twice(int), n = 4;\n#pragma omp target map(n)\nn = twice(n);\nreturn n != 8;";
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    sandbox.write(
        "twice.c",
        "int twice(int n) { return 2 * n; }\n#pragma omp declare target(twice)",
    )?;
    sandbox
        .forkcc()
        .args(["-fopenmp", FLAG, "-c", "main.c", "twice.c"])
        .succeed()?;
    build(&sandbox, &["main.o", "twice.o"])?;
    run(&sandbox, &[("OMP_TARGET_OFFLOAD", "mandatory")])?.success()?;

    let errors = sandbox
        .forkcc()
        .args(["-fopenmp", "main.o", "twice.c"])
        .run()?
        .stderr;
    assert!(
        errors.contains("main.c:8:") && errors.contains("'twice' is not available"),
        "{errors}"
    );
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_for_the_other_device_runs_on_the_host_only_while_nothing_is_mapped() -> Result<()> {
    let body = "
        int old(void), n = old();
        #pragma omp target data map(n)
        printf(\"%d\", n), old();";
    let Some(sandbox) = with_main(body)? else {
        return Ok(());
    };
    sandbox.write(
        "old.c",
        "int old(void) { int n;\n#pragma omp target map(from: n)\nn = 5; return n; }",
    )?;
    sandbox
        .forkcc()
        .args(["-fopenmp", PLUGIN, "-c", "old.c"])
        .succeed()?;
    sandbox.write("new.c", "void new(void) {\n#pragma omp target\n;}")?;
    build(&sandbox, &[FLAG, "main.c", "new.c", "old.o"])?;
    let outcome = run(&sandbox, &[])?;
    assert_eq!((&*outcome.stdout, outcome.status.code()), ("5", Some(1)));
    assert!(
        outcome.stderr.contains("not compiled for Vulkan"),
        "{}",
        outcome.stderr
    );
    Ok(())
}

#[test]
fn an_installed_forkcc_finds_the_runtime_or_says_how_to_add_it() -> Result<()> {
    let Some(sandbox) = with_main(WHERE)? else {
        return Ok(());
    };
    let install = |from: &Path, to: &str| -> Result<()> {
        fs::create_dir_all(sandbox.path(to).with_file_name(""))?;
        sandbox.command("cp").arg(from).arg(to).succeed().map(drop)
    };
    install(&forkcc_path(), "my prefix/bin/forkcc")?;
    let mut forkcc = sandbox.command(sandbox.path("my prefix/bin/forkcc"));
    forkcc.args(["-fopenmp", FLAG, "main.c", "-o", "main"]);
    let errors = forkcc.run()?.stderr;
    assert!(
        errors.contains("cargo install") && errors.contains("my prefix/lib/forklift'"),
        "{errors}"
    );

    let built = std::env::current_exe()?.with_file_name("libforklift_vulkan.so");
    // As `cargo install` leaves it, and as `make install` does.
    for name in [
        "release/deps/libforklift_vulkan-0123.so",
        "libforklift_vulkan.so",
    ] {
        install(&built, &format!("my prefix/lib/forklift/{name}"))?;
        forkcc.succeed()?;
        assert_eq!(run(&sandbox, &[])?.stdout, "0");
    }
    Ok(())
}
