//! Offloading across objects, libraries and runtimes.
#![cfg(target_arch = "x86_64")]

use std::fs;
use std::path::PathBuf;

use forklift_tests::{Outcome, Result, Run, Sandbox, missing, repository};

const HOST: [&str; 1] = ["-fopenmp"];
const DEVICE: [&str; 2] = ["-fopenmp", "-fopenmp-targets=x86_64-unknown-linux-gnu"];

/// Keeps a total on the device, in a variable whose name other files use too.
const TOTAL: &str = "
    #pragma omp begin declare target
    static int state = 100;
    int add(int amount) { return state += amount; }
    #pragma omp end declare target
    int table[2] = {1, 2};
    #pragma omp declare target link(table)
    int total(void) {
    #pragma omp target update from(state)
      return state;
    }";

/// Prints the total that the device reaches, and the host's before and after an update.
const CALLER: &str = "
    #include <stdio.h>
    int add(int), total(void);
    extern int table[2];
    static int state = 7;
    #pragma omp declare target enter(add, state) link(table)
    int main(void) {
      int sum;
      table[1] = 20;
    #pragma omp target map(from: sum) map(to: table)
      sum = add(state + table[1]);
      int stale = add(0);
      printf(\"%d %d %d\", sum, stale, total());
    }";
const OFFLOADED: &str = "127 100 127";

/// Prints whether its region ran on the host.
const WHERE: &str = "
    #include <omp.h>
    #include <stdio.h>
    int main(void) {
      int on_host = -1;
    #pragma omp target map(from: on_host)
      on_host = omp_is_initial_device();
      printf(\"%d\", on_host);
    }";

/// Each libomptarget that is installed.
pub fn runtimes() -> Vec<PathBuf> {
    let path = |it| PathBuf::from(format!("/usr/lib/llvm-{it}/lib/libomptarget.so.{it}.1"));
    let found: Vec<_> = (19..=22).map(path).filter(|it| it.exists()).collect();
    if found.is_empty() {
        missing("libomptarget");
    }
    found
}

/// A sandbox, unless there is no libomptarget.
macro_rules! sandbox {
    () => {
        match runtimes().is_empty() {
            true => return Ok(()),
            false => Sandbox::new()?,
        }
    };
}

/// Compiles `source` to `NAME.o`.
fn compile(sandbox: &Sandbox, name: &str, source: &str, flags: &[&str]) -> Result<()> {
    let file = sandbox.write(format!("{name}.c"), source)?;
    sandbox.forkcc().args(flags).arg("-c").arg(file).succeed()?;
    Ok(())
}

fn link(sandbox: &Sandbox, flags: &[&str], inputs: &[&str]) -> Result<Outcome> {
    sandbox.forkcc().args(flags).args(inputs).run()
}

/// Links `a.out` without a warning, and returns what it prints.
fn link_and_run(sandbox: &Sandbox, flags: &[&str], inputs: &[&str]) -> Result<String> {
    assert_eq!(link(sandbox, flags, inputs)?.success()?.stderr, "");
    sandbox.program("a.out").succeed()
}

fn assert_refused(outcome: &Outcome, words: &[&str]) {
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    assert!(
        words.iter().all(|it| outcome.stderr.contains(it)),
        "{outcome}"
    );
}

#[test]
fn device_code_is_compiled_separately_and_linked_in_any_way() -> Result<()> {
    let sandbox = sandbox!();
    compile(
        &sandbox,
        "total",
        TOTAL,
        &[DEVICE[0], DEVICE[1], "-O2", "-fvisibility=hidden"],
    )?;
    compile(&sandbox, "caller", CALLER, &[DEVICE[0], DEVICE[1], "-g"])?;
    link(
        &sandbox,
        &DEVICE,
        &["-r", "caller.o", "total.o", "-o", "both.o"],
    )?
    .success()?;
    for inputs in [
        &["caller.o", "total.o"][..],
        &[
            "total.o",
            "caller.o",
            "-rdynamic",
            "-s",
            "-Wl,--gc-sections,--as-needed",
        ],
        &["both.o", "-no-pie"],
    ] {
        assert_eq!(link_and_run(&sandbox, &DEVICE, inputs)?, OFFLOADED);
    }
    Ok(())
}

#[test]
fn a_static_library_gives_the_device_code_of_the_members_that_are_needed() -> Result<()> {
    let sandbox = sandbox!();
    compile(&sandbox, "total", TOTAL, &DEVICE)?;
    // This member would define `add` a second time.
    compile(
        &sandbox,
        "unused",
        &TOTAL.replace("total", "other"),
        &DEVICE,
    )?;
    compile(&sandbox, "caller", CALLER, &DEVICE)?;
    let archive = ["rcs", "liball.a", "caller.o", "total.o", "unused.o"];
    sandbox.command("ar").args(archive).succeed()?;
    assert_eq!(link_and_run(&sandbox, &DEVICE, &["liball.a"])?, OFFLOADED);
    // Build systems often link without the compiler's flags.
    assert_eq!(link_and_run(&sandbox, &[], &["-L.", "-lall"])?, OFFLOADED);
    Ok(())
}

#[test]
fn a_shared_library_has_an_image_of_its_own() -> Result<()> {
    let sandbox = sandbox!();
    compile(
        &sandbox,
        "library",
        &WHERE.replace("main", "report"),
        &DEVICE,
    )?;
    link(
        &sandbox,
        &DEVICE,
        &["-shared", "library.o", "-o", "libwhere.so"],
    )?
    .success()?;
    let program = format!(
        "int report(void); {}",
        WHERE.replace("int on_host", "report(); int on_host")
    );
    compile(&sandbox, "main", &program, &DEVICE)?;
    assert_eq!(
        link_and_run(&sandbox, &DEVICE, &["main.o", "./libwhere.so"])?,
        "00"
    );
    Ok(())
}

#[test]
fn one_file_compiled_in_two_ways_has_kernels_for_each() -> Result<()> {
    let sandbox = sandbox!();
    let source = "static int run(void) { int x;
        #pragma omp target map(from: x)
        x = VALUE;
        return x; }
        int NAME(void) { return run(); }";
    for (name, value) in [("one", 1), ("two", 2)] {
        let flags = format!("-DNAME={name} -DVALUE={value} -o {name}.o");
        let flags: Vec<_> = flags.split(' ').chain(DEVICE).collect();
        compile(&sandbox, "same", source, &flags)?;
    }
    let main = "int one(void), two(void); int main(void) { return one() != 1 || two() != 2; }";
    compile(&sandbox, "main", main, &[])?;
    link_and_run(&sandbox, &DEVICE, &["main.o", "one.o", "two.o"]).map(drop)
}

#[test]
fn objects_without_a_device_use_the_real_routines_if_any_other_has_one() -> Result<()> {
    let sandbox = sandbox!();
    let asker = "#include <omp.h>
        int is_present(void *p) { return omp_target_is_present(p, 0); }";
    let main = "#include <omp.h>
        #include <stdio.h>
        int is_present(void *);
        int main(void) {
          int x, before = is_present(&x);
        #pragma omp target data map(alloc: x)
          printf(\"%d %d %d\", omp_get_num_devices() > 0, before, is_present(&x));
        }";
    compile(&sandbox, "asker", asker, &HOST)?;
    compile(&sandbox, "main", main, &DEVICE)?;
    assert_eq!(
        link_and_run(&sandbox, &DEVICE, &["asker.o", "main.o"])?,
        "1 0 1"
    );

    compile(&sandbox, "main", main, &HOST)?;
    sandbox
        .command("cc")
        .args(["asker.o", "main.o", "-l:libomp.so.5"])
        .succeed()?;
    assert_eq!(sandbox.program("a.out").succeed()?, "0 1 1");
    assert_eq!(
        link_and_run(&sandbox, &HOST, &["asker.o", "main.o"])?,
        "0 1 1"
    );
    let loaded = sandbox.command("ldd").arg("./a.out").succeed()?;
    assert!(!loaded.contains("libomptarget"), "{loaded}");
    Ok(())
}

#[test]
fn a_region_that_no_device_takes_runs_on_the_host_unless_that_is_forbidden() -> Result<()> {
    let sandbox = sandbox!();
    compile(&sandbox, "where", WHERE, &DEVICE)?;
    assert_eq!(link_and_run(&sandbox, &DEVICE, &["where.o"])?, "0");
    let run = |policy| {
        sandbox
            .program("a.out")
            .env("OMP_TARGET_OFFLOAD", policy)
            .run()
    };
    assert_eq!(run("mandatory")?.success()?.stdout, "0");
    assert_eq!(run("disabled")?.success()?.stdout, "1");

    // Relabel the image as one for a machine that no plugin serves.
    let mut program = fs::read(sandbox.path("a.out"))?;
    let image = program.windows(4).rposition(|it| it == b"\x7fELF");
    let image = program[..image.unwrap_or(0)]
        .windows(4)
        .rposition(|it| it == b"\x7fELF");
    program[image.expect("the image precedes the device object") + 18] = 2;
    sandbox.write("a.out", program)?;
    assert_eq!(run("default")?.success()?.stdout, "1");
    let stopped = run("mandatory")?;
    assert!(
        !stopped.status.success() && stopped.stdout.is_empty(),
        "{stopped}"
    );
    assert!(stopped.stderr.contains("mandatory"), "{stopped}");
    Ok(())
}

#[test]
fn the_runtime_reports_the_users_names_and_lines() -> Result<()> {
    let sandbox = sandbox!();
    let source = "struct grid { int rows; double *cells; };
        int main(void) {
          double cells[64]; struct grid grid = {8, cells}; int n = 64;
        #pragma omp target data map(to: grid.rows) map(from: grid.cells[0:n])
        #pragma omp target teams distribute parallel for
          for (int k = 1; k < n; k += 2) grid.cells[k] = k;
        #pragma omp target update to(present: n)
        }";
    sandbox.write("grid.c", source)?;
    for runtime in runtimes() {
        let mut build = sandbox.forkcc();
        build
            .env("FORKCC_LIBOMPTARGET", runtime)
            .args(DEVICE)
            .arg("grid.c")
            .succeed()?;
        let outcome = sandbox
            .program("a.out")
            .env("LIBOMPTARGET_INFO", "-1")
            .run()?;
        assert!(!outcome.status.success(), "{outcome}");
        for words in [
            "data region with being_mapper at grid.c:4:",
            "from(grid.cells[0:n])[512]",
            "Size=4, Name=grid.rows",
            "kernel at grid.c:5:",
            "grid.c:7:",
            "'present' motion modifier",
        ] {
            assert!(outcome.stderr.contains(words), "no '{words}' in {outcome}");
        }
    }
    Ok(())
}

/// The cases themselves run on the newest.
#[test]
fn pointers_and_mappers_work_on_the_oldest_runtime() -> Result<()> {
    let sandbox = sandbox!();
    for case in [
        "target/declare_target",
        "target/mapper_lists",
        "target/pointer_chains",
        "target/unified_shared_memory",
        "target/use_device_ptr_addr",
        "acc/attach_counts",
        "acc/host_data",
        "acc/reference_counts",
    ] {
        let mut build = sandbox.forkcc();
        build
            .env("FORKCC_LIBOMPTARGET", &runtimes()[0])
            .args(DEVICE)
            .arg("-fopenacc");
        build
            .arg(repository().join(format!("tests/cases/{case}.c")))
            .succeed()?;
        sandbox.program("a.out").succeed()?;
    }
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_with_advice() -> Result<()> {
    let sandbox = sandbox!();
    compile(
        &sandbox,
        "caller",
        &CALLER.replace(" link(table)", ""),
        &DEVICE,
    )?;
    compile(&sandbox, "total", TOTAL, &HOST)?;
    let inputs = ["caller.o", "total.o"];
    assert_refused(
        &link(&sandbox, &DEVICE, &inputs)?,
        &["'add'", "declare target"],
    );
    assert!(!sandbox.path("a.out").exists());

    let gpu = ["-fopenmp", "-fopenmp-targets=nvptx64-nvidia-cuda"];
    assert_refused(
        &link(&sandbox, &gpu, &inputs)?,
        &["nvptx64", "x86_64-unknown-linux-gnu"],
    );
    assert_refused(
        &link(&sandbox, &["-static"], &inputs)?,
        &["-static", "libomptarget"],
    );
    sandbox.write("libomp.so.5", "")?;
    let bare = link(&sandbox, &["--sysroot=.", "-L."], &inputs)?;
    assert_refused(
        &bare,
        &["libomptarget", "libomp5-19", "FORKCC_LIBOMPTARGET"],
    );

    let mut object = fs::read(sandbox.path("caller.o"))?;
    let record = object.windows(8).position(|it| it == b"FORKLIFT");
    object[record.expect("the object has device code") + 8] = 99;
    sandbox.write("caller.o", object)?;
    assert_refused(
        &link(&sandbox, &DEVICE, &inputs)?,
        &["format 99", "compile it again"],
    );
    Ok(())
}

#[test]
fn what_a_users_library_lacks_is_a_link_error() -> Result<()> {
    let sandbox = sandbox!();
    let lacking = "int absent(void); int lacking(void) { return absent(); }";
    compile(&sandbox, "lacking", lacking, &["-fPIC"])?;
    let shared = ["-shared", "lacking.o", "-o", "liblacking.so"];
    sandbox.forkcc().args(shared).succeed()?;
    let caller = "int lacking(void); int main(void) { return lacking(); }";
    compile(&sandbox, "caller", caller, &DEVICE)?;
    let inputs = ["caller.o", "liblacking.so"];
    assert_refused(&link(&sandbox, &DEVICE, &inputs)?, &["absent"]);
    let allowed = link(&sandbox, &["-Wl,--allow-shlib-undefined"], &inputs)?;
    assert!(allowed.status.success());
    Ok(())
}

#[test]
fn the_environment_chooses_the_device_of_openacc_alone() -> Result<()> {
    let sandbox = sandbox!();
    let source = r#"
        #include <openacc.h>
        #include <pthread.h>
        #include <stdio.h>
        static void *report(void *unused) {
          acc_device_t type = acc_get_device_type();
          printf("%s%d ", type == acc_device_host ? "host" : "device", acc_get_device_num(type));
          return unused;
        }
        int main(void) {
          pthread_t thread;
          report(0), pthread_create(&thread, 0, report, 0), pthread_join(thread, 0);
        }"#;
    compile(&sandbox, "acc", source, &["-fopenacc", DEVICE[1]])?;
    assert_eq!(
        link_and_run(&sandbox, &[], &["acc.o", "-s"])?,
        "device0 device0 "
    );
    let run = |kind, number| {
        let settings = [("ACC_DEVICE_TYPE", kind), ("ACC_DEVICE_NUM", number)];
        sandbox.program("a.out").envs(settings).run()
    };
    assert_eq!(run("", "2")?.success()?.stdout, "device2 device2 ");
    assert_eq!(
        run("not_host", " 1 ")?.success()?.stdout,
        "device1 device1 "
    );
    assert_eq!(run(" HOST", "")?.success()?.stdout, "host0 host0 ");
    assert_refused(&run("nvidia", "")?, &["ACC_DEVICE_TYPE=nvidia"]);
    for number in ["99", "-1", "1x"] {
        assert_refused(&run("", number)?, &["ACC_DEVICE_NUM"]);
    }

    compile(&sandbox, "where", WHERE, &DEVICE)?;
    link_and_run(&sandbox, &DEVICE, &["where.o"])?;
    assert_eq!(run("host", "")?.success()?.stdout, "0");
    Ok(())
}
