//! Every header of ISO C and POSIX compiles, alone and with all the others.

use forklift_tests::{Result, Run, Sandbox, Target};

const ISO_C: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math \
    setjmp signal stdalign stdarg stdatomic stdbool stdckdint stddef stdint stdio stdlib \
    stdnoreturn string tgmath threads time uchar wchar wctype";

/// Without `ndbm.h`, `stropts.h` and `trace.h`, which glibc lacks.
const POSIX: &str = "aio arpa/inet cpio dirent dlfcn fcntl fmtmsg fnmatch ftw glob grp iconv \
    langinfo libgen monetary mqueue net/if netdb netinet/in netinet/tcp nl_types poll pthread pwd \
    regex sched search semaphore spawn strings sys/ipc sys/mman sys/msg sys/resource sys/select \
    sys/sem sys/shm sys/socket sys/stat sys/statvfs sys/time sys/times sys/types sys/uio sys/un \
    sys/utsname sys/wait syslog tar termios ulimit unistd utime utmpx wordexp";

const LINUX: &str = "alloca argp byteswap elf endian err error execinfo getopt ifaddrs link \
    malloc obstack sys/auxv sys/epoll sys/eventfd sys/inotify sys/ioctl sys/param sys/prctl \
    sys/ptrace sys/queue sys/random sys/syscall sys/sysinfo sys/user ucontext";

/// It uses inline functions and macros of the headers, which would otherwise not be lowered.
const PROGRAM: &str = r#"
int main(void) {
  char text[16];
  fd_set set;
  FD_ZERO(&set);
  FD_SET(70, &set);
  snprintf(text, sizeof text, "%" PRId64, INT64_C(42));
  assert(FD_ISSET(70, &set) && !FD_ISSET(71, &set));
  assert(atoi(text) == 42 && toupper('a') == 'A' && isdigit(text[0]));
  assert(htonl(1) == 0x1000000 && bswap_16(0x1234) == 0x3412);
  assert(isnan(NAN) && isinf(HUGE_VAL) && fpclassify(0.0f) == FP_ZERO && signbit(-1.0L));
  assert(cimag(CMPLX(1, 2) * I) == 1 && sizeof sqrt(1.0f) == sizeof(float));
  return putchar('!') != '!';
}
"#;

fn includes(lists: &[&str]) -> Vec<String> {
    let names = lists.iter().flat_map(|list| list.split(' '));
    names.map(|name| format!("#include <{name}.h>\n")).collect()
}

#[test]
fn each_header_compiles_alone() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut files = Vec::new();
    for (number, include) in includes(&[ISO_C, POSIX]).iter().enumerate() {
        files.push(sandbox.write(format!("{number}.c"), include)?);
    }
    for features in ["-U_GNU_SOURCE", "-D_GNU_SOURCE"] {
        for level in ["-O0", "-O2"] {
            let flags = [features, level, "-Wall", "-Werror", "-c"];
            sandbox.forkcc().args(flags).args(&files).succeed()?;
        }
    }
    Ok(())
}

#[test]
fn all_headers_work_together() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("all.c", includes(&[ISO_C, POSIX, LINUX]).concat() + PROGRAM)?;
    for target in Target::available() {
        for flags in [
            "-O0",
            "-O2",
            "-O0 -D_GNU_SOURCE",
            "-O2 -D_GNU_SOURCE",
            "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64",
            "-O2 -std=c11 -D_XOPEN_SOURCE=700",
            "-O2 -std=gnu23",
        ] {
            let mut forkcc = sandbox.inside(target.forkcc());
            forkcc.args(flags.split(' ')).args(["-Wall", "-Werror"]);
            forkcc.args(["all.c", "-o", "all", "-lm"]).succeed()?;
            assert_eq!(target.program(&sandbox.path("all")).succeed()?, "!");
        }
    }
    Ok(())
}

#[test]
fn the_standard_headers_compile_in_every_dialect() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("iso.c", includes(&[ISO_C]).concat())?;
    for year in ["89", "99", "11", "17", "23"] {
        for family in ["c", "gnu"] {
            let dialect = format!("-std={family}{year}");
            (sandbox
                .forkcc()
                .args([&dialect, "-O2", "-Werror", "-c", "iso.c"]))
            .succeed()?;
        }
    }
    Ok(())
}
