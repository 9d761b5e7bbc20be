//! Taking figures. The compilers take turns in each round, so that noise falls on all alike.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use forklift_tests::{Result, Run, Sandbox, clang, forkcc_path};

use crate::results::{Compiler, Rows};

/// Numbers may differ by this fraction, as a reduction may add in any order.
const TOLERANCE: f64 = 2e-5;
/// A compile that takes this long is measured well enough by one run.
const LONG_COMPILE: f64 = 10.0;
const TIME_OUT: Duration = Duration::from_secs(600);

pub struct Bench {
    rounds: usize,
    threads: usize,
    clang: PathBuf,
    sandbox: Sandbox,
}

/// One part of a program's run.
struct Timed {
    name: String,
    seconds: f64,
    /// Its checksum, or all of its output.
    answer: String,
}

impl Bench {
    pub fn new(rounds: usize, threads: usize) -> Result<Self> {
        Ok(Self {
            rounds,
            threads,
            clang: clang().context("clang is the yardstick")?,
            sandbox: Sandbox::new()?,
        })
    }

    /// The machine and the peers, as a sentence.
    pub fn conditions(&self) -> Result<String> {
        let ask = |compiler, flag| -> Result<String> {
            let answer = Command::new(self.path(compiler)).arg(flag).succeed()?;
            Ok(answer.trim().to_owned())
        };
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let mut models = processors
            .lines()
            .filter(|line| line.starts_with("model name"));
        let model = models.next().and_then(|line| line.split_once(": "));
        let libomp = fs::canonicalize(ask(Compiler::Gcc, "-print-file-name=libomp.so.5")?);
        let libomp = libomp.unwrap_or_default();
        let mut folders = libomp.iter().filter_map(|folder| folder.to_str());
        let version = folders.find_map(|folder| folder.strip_prefix("llvm-"));
        Ok(format!(
            "{}, {} threads, fastest of {} rounds; clang {}, gcc {}, system libomp {}.",
            model.map_or(std::env::consts::ARCH, |(_, model)| model),
            self.threads,
            self.rounds,
            ask(Compiler::Clang, "-dumpversion")?,
            ask(Compiler::Gcc, "-dumpfullversion")?,
            version.unwrap_or("of unknown version"),
        ))
    }

    /// The wall time to make an object of each source.
    pub fn compile_times(&self, sources: &[PathBuf]) -> Result<Rows> {
        let mut rows = Rows::default();
        for source in sources {
            for compiler in self.turns() {
                let mut command = self.compile(compiler, source, "-O2", "out.o");
                let (seconds, _) = resources(command.args(["-fopenmp", "-c"]))?;
                rows.record(&name_of(source), compiler, seconds);
            }
        }
        Ok(rows)
    }

    /// The wall time and the peak memory to make an object of one large source, without gcc.
    pub fn large_compile(&self, source: &Path, level: &str) -> Result<[Rows; 2]> {
        let [mut times, mut memory] = [Rows::default(), Rows::default()];
        let mut finished = vec![Compiler::Gcc];
        for compiler in self.turns() {
            if finished.contains(&compiler) {
                continue;
            }
            let mut command = self.compile(compiler, source, level, "out.o");
            let (seconds, bytes) = resources(command.arg("-c"))?;
            times.record(&name_of(source), compiler, seconds);
            memory.record(&name_of(source), compiler, bytes);
            finished.extend((seconds > LONG_COMPILE).then_some(compiler));
        }
        Ok([times, memory])
    }

    /// The time that each part of each program takes, on the libomp in `libraries` if given.
    /// The first of `flags` is the level.
    pub fn run_times(
        &self,
        flags: &[&str],
        sources: &[PathBuf],
        libraries: Option<&Path>,
    ) -> Result<Rows> {
        let mut rows = Rows::default();
        for source in sources {
            for compiler in Compiler::ALL {
                let mut command =
                    self.compile(compiler, source, flags[0], &format!("{compiler:?}"));
                resources(command.args(&flags[1..]).args(["-fopenmp", "-lm"]))?;
            }
            let mut expected = None;
            for compiler in self.turns() {
                let parts = self.run(compiler, source, libraries)?;
                for part in &parts {
                    rows.record(&part.name, compiler, part.seconds);
                }
                match &expected {
                    None => expected = Some(parts),
                    Some(expected) => check(&parts, expected)
                        .with_context(|| format!("{}, built by {compiler:?}", source.display()))?,
                }
            }
        }
        Ok(rows)
    }

    fn turns(&self) -> impl Iterator<Item = Compiler> {
        (0..self.rounds).flat_map(|_| Compiler::ALL)
    }

    fn path(&self, compiler: Compiler) -> PathBuf {
        match compiler {
            Compiler::Clang => self.clang.clone(),
            Compiler::Gcc => "gcc".into(),
            Compiler::Forkcc => forkcc_path(),
        }
    }

    fn compile(&self, compiler: Compiler, source: &Path, level: &str, output: &str) -> Command {
        let mut command = Command::new(self.path(compiler));
        command.args([level, "-w"]).arg(source);
        command.arg("-o").arg(self.sandbox.path(output));
        // Make's jobserver would hold forkcc to one thread.
        command.env_remove("MAKEFLAGS").env_remove("MFLAGS");
        command
    }

    fn run(
        &self,
        compiler: Compiler,
        source: &Path,
        libraries: Option<&Path>,
    ) -> Result<Vec<Timed>> {
        let mut command = Command::new(self.sandbox.path(format!("{compiler:?}")));
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command.env("OMP_PROC_BIND", "true");
        command.envs(libraries.map(|folder| ("LD_LIBRARY_PATH", folder)));
        let start = Instant::now();
        let output = command.run_with(&[], TIME_OUT)?.success()?.stdout;
        let seconds = start.elapsed().as_secs_f64();

        let parts: Option<Vec<_>> = output.lines().map(reported_part).collect();
        let whole = || Timed {
            name: name_of(source),
            seconds,
            answer: output.clone(),
        };
        Ok(parts
            .filter(|parts| !parts.is_empty())
            .unwrap_or_else(|| vec![whole()]))
    }
}

/// Reads `NAME SECONDS CHECKSUM`.
fn reported_part(line: &str) -> Option<Timed> {
    let [name, seconds, checksum] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    checksum.parse::<f64>().ok()?;
    Some(Timed {
        name: name.to_owned(),
        seconds: seconds.parse().ok()?,
        answer: checksum.to_owned(),
    })
}

fn check(parts: &[Timed], expected: &[Timed]) -> Result<()> {
    let same_parts = (parts.iter().map(|part| &part.name)).eq(expected.iter().map(|e| &e.name));
    ensure!(same_parts, "it reports other parts than clang's build");
    for (Timed { name, answer, .. }, expected) in parts.iter().zip(expected) {
        let (lines, expected) = (answer.lines(), expected.answer.lines());
        // A missing line reads as an empty one.
        for (line, expected) in lines.chain([""]).zip(expected.chain([""])) {
            let agrees = agree(line, expected);
            ensure!(agrees, "{name} gives {line:?}, not clang's {expected:?}");
        }
    }
    Ok(())
}

/// Whether two lines have the same words, but for rounding.
fn agree(line: &str, expected: &str) -> bool {
    let [words, expected] = [line, expected].map(|text| Vec::from_iter(text.split_whitespace()));
    let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let is_close = |(word, expected): (&&str, &&str)| match (number(word), number(expected)) {
        (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE * b.abs(),
        _ => word == expected,
    };
    words.len() == expected.len() && words.iter().zip(&expected).all(is_close)
}

fn name_of(source: &Path) -> String {
    source.file_stem().unwrap_or_default().display().to_string()
}

/// Runs a command that must succeed, and returns its wall seconds and its peak resident bytes.
fn resources(command: &mut Command) -> Result<(f64, f64)> {
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("{command:?}"))?;
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` only writes through the two pointers.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        let waited = libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        (waited, usage)
    };
    let seconds = start.elapsed().as_secs_f64();
    ensure!(waited > 0 && status == 0, "{command:?} failed");
    Ok((seconds, usage.ru_maxrss as f64 * 1024.0))
}
