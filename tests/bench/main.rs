//! Measures forkcc beside clang and gcc. `docs/performance.md` gives the method and the figures.

mod chart;
mod gpu;
mod measure;
mod report;
mod results;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use forklift_tests::{Result, crate_source, libomp, repository};
use lexopt::prelude::*;

use measure::Bench;
use results::{Goal, Measure};

const HELP: &str = "\
Measures forkcc beside clang and gcc, and checks every result against clang's.

usage: make bench ARGS='[OPTION]... [PART]... [FILE.c]...'

Parts, all of which run by default:
  compile         the time to compile the kernels
  sqlite          the time and memory to compile SQLite
  constructs      the cost of each OpenMP construct
  tasks           the time to run recursive tasks that have no cut-off
  kernels         the time to run the kernels
  native          the time to run kernels that need wide vectors: at -O2, and with the best flags
  gpu             the time of four target regions on Vulkan, beside hand-written GLSL
  FILE.c          the time to compile and to run a program of your own. If each line that it prints
                  is `NAME SECONDS CHECKSUM`, those are compared; else its whole run and output are.

Options:
  --rounds N      keep the fastest of N runs (default 5)
  --threads N     the team size (default: one thread for each core)
  --update-docs   write the figures and the chart into docs/";

const PARTS: &[&str] = &[
    "compile",
    "sqlite",
    "constructs",
    "tasks",
    "kernels",
    "native",
    "gpu",
];

const PLAIN_FLAGS: &[&str] = &["-O2"];
/// What people who want speed give to all three compilers.
const BEST_FLAGS: &[&str] = &["-O3", "-march=native", "-ffast-math"];

struct Request {
    parts: Vec<String>,
    programs: Vec<PathBuf>,
    rounds: usize,
    threads: usize,
    update_docs: bool,
}

impl Request {
    /// The command line's request, unless it is for help.
    fn parse() -> Result<Option<Self>> {
        let mut request = Self {
            parts: Vec::new(),
            programs: Vec::new(),
            rounds: 5,
            threads: std::thread::available_parallelism()?.get(),
            update_docs: false,
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("rounds") => request.rounds = parser.value()?.parse()?,
                Long("threads") => request.threads = parser.value()?.parse()?,
                Long("update-docs") => request.update_docs = true,
                Long("help") | Short('h') => return Ok(None),
                Value(word) if PARTS.iter().any(|part| word == *part) => {
                    request.parts.push(word.string()?);
                }
                Value(path) if Path::new(&path).is_file() => request.programs.push(path.into()),
                Value(word) => bail!("{} is neither a part nor a file", word.display()),
                _ => return Err(argument.unexpected().into()),
            }
        }
        ensure!(request.rounds > 0 && request.threads > 0, "N must not be 0");
        let everything = request.parts.is_empty() && request.programs.is_empty();
        ensure!(
            everything || !request.update_docs,
            "the docs need all parts"
        );
        if everything {
            request.parts = PARTS.iter().map(|&part| part.to_owned()).collect();
        }
        Ok(Some(request))
    }

    fn wants(&self, part: &str) -> bool {
        self.parts.iter().any(|wanted| wanted == part)
    }
}

fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?;
    let mut sources = Result::<Vec<_>>::from_iter(entries.map(|entry| Ok(entry?.path())))?;
    sources.sort();
    Ok(sources)
}

/// Takes each measure that was asked for, and hands it to `done`.
fn take_measures(request: &Request, bench: &Bench, mut done: impl FnMut(Measure)) -> Result<()> {
    let programs = repository().join("tests/bench/programs");
    let kernels = sources_in(&programs.join("kernels"))?;
    let newest = libomp(23);
    let on_newest = match newest {
        Some(_) => "on libomp 23",
        None => "on the system's libomp",
    };

    if request.wants("compile") {
        let rows = bench.compile_times(&kernels)?;
        done(Measure::new(
            "Compile the kernels, -O2",
            Goal::mean(0.16),
            rows,
        ));
    }
    if request.wants("sqlite") {
        let sqlite = crate_source("libsqlite3-sys")?.join("sqlite3/sqlite3.c");
        for (level, goal) in [("-O2", 0.04), ("-O0", 0.60)] {
            let [time, memory] = bench.large_compile(&sqlite, level)?;
            let title = format!("Compile SQLite, {level}");
            done(Measure::new(&title, Goal::mean(goal), time));
            let title = format!("Peak memory for SQLite, {level}");
            done(Measure::new(&title, Goal::mean(1.0), memory).in_bytes());
        }
    }
    if request.wants("constructs") {
        let overheads = [programs.join("overheads.c")];
        let rows = bench.run_times(PLAIN_FLAGS, &overheads, None)?;
        let goal = Goal::mean(0.45).and_each(1.1);
        done(Measure::new(
            "Constructs on the system's libomp",
            goal,
            rows,
        ));
        if newest.is_some() {
            let rows = bench.run_times(PLAIN_FLAGS, &overheads, newest.as_deref())?;
            let goal = Goal::mean(0.70).and_each(1.1);
            done(Measure::new("Constructs on libomp 23", goal, rows));
        }
    }
    if request.wants("tasks") {
        let rows = bench.run_times(PLAIN_FLAGS, &[programs.join("tasks.c")], newest.as_deref())?;
        let title = format!("Tasks without a cut-off {on_newest}");
        done(Measure::new(&title, Goal::mean(0.10).and_each(0.1), rows));
    }
    if request.wants("kernels") {
        let rows = bench.run_times(PLAIN_FLAGS, &kernels, newest.as_deref())?;
        let title = format!("Run the kernels {on_newest}");
        done(Measure::new(&title, Goal::mean(0.7).and_each(1.5), rows));
    }
    if request.wants("native") {
        let native = sources_in(&programs.join("native"))?;
        let rows = bench.run_times(PLAIN_FLAGS, &native, newest.as_deref())?;
        let title = "Run the native kernels, -O2";
        done(Measure::new(title, Goal::mean(0.8), rows));
        let rows = bench.run_times(BEST_FLAGS, &native, newest.as_deref())?;
        let title = "Native kernels, best flags and peer";
        done(Measure::new(title, Goal::mean(1.0).and_each(1.5), rows).over_better_peer());
    }
    if !request.programs.is_empty() {
        let rows = bench.compile_times(&request.programs)?;
        done(Measure::new(
            "Compile your programs, -O2",
            Goal::mean(0.16),
            rows,
        ));
        let rows = bench.run_times(PLAIN_FLAGS, &request.programs, newest.as_deref())?;
        let title = format!("Run your programs {on_newest}");
        done(Measure::new(&title, Goal::mean(1.25), rows));
    }
    Ok(())
}

fn main() -> Result<()> {
    let Some(request) = Request::parse()? else {
        println!("{HELP}");
        return Ok(());
    };
    let bench = Bench::new(request.rounds, request.threads)?;
    let conditions = bench.conditions()?;
    println!("{conditions}\n");

    let mut measures = Vec::new();
    take_measures(&request, &bench, |measure| {
        println!("{}\n\n{}", measure.title, report::details(&measure));
        measures.push(measure);
    })?;
    println!("{}", report::summary(&measures));
    if request.wants("gpu") {
        println!("{}", gpu::measure(request.rounds)?);
    }
    if request.update_docs {
        report::update_docs(&repository().join("docs"), &conditions, &measures)?;
    }
    Ok(())
}
