//! Runs each C file under `cases/` in every setting that applies to it. `docs/testing.md` explains
//! how to write one. A test is named `SETTING/FOLDER/CASE`, so any part of that selects it.

mod case;
mod messages;

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fmt, thread};

use forklift_tests::{Result, Run, Sandbox, Target, libomp, repository, require_in_ci, vulkan};
use libtest_mimic::{Arguments, Trial};

use case::Case;

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// Where and how a case runs.
#[derive(Clone, Copy)]
enum Setting {
    /// On this machine, with its own libomp.
    Native,
    /// On the other target, under qemu.
    Foreign,
    /// With another version of libomp.
    Libomp(u32),
    /// With each of libomp's ways to combine a reduction, which it otherwise picks by team size.
    ForcedReduction,
    /// Under `-fsanitize=thread`, with threads that spin and with threads that sleep.
    Sanitised,
    /// With Vulkan as the device.
    Vulkan,
}

impl Setting {
    const ALL: [Self; 7] = [
        Self::Native,
        Self::Foreign,
        Self::Libomp(14),
        Self::Libomp(23),
        Self::ForcedReduction,
        Self::Sanitised,
        Self::Vulkan,
    ];

    fn target(self) -> Target {
        match self {
            Self::Foreign => Target::FOREIGN,
            _ => Target::HOST,
        }
    }

    fn applies_to(self, case: &Case) -> bool {
        // libomptarget works only with the libomp that it was installed with.
        let portable = case.is_run() && !case.offloads();
        case.allows(self.target())
            && match self {
                Self::Native => !case.needs_vulkan(),
                Self::Vulkan => case.suits_vulkan(),
                Self::Foreign => portable || !case.allows(Target::HOST),
                Self::Libomp(_) => portable && case.is_parallel(),
                Self::ForcedReduction => portable && case.is_parallel() && case.reduces(),
                Self::Sanitised => case.is_run() && case.is_parallel() && case.race.is_empty(),
            }
    }

    /// What this machine lacks for the setting, if anything.
    fn lack(self) -> Option<String> {
        match self {
            Self::Libomp(version) if libomp(version).is_none() => Some(format!("libomp {version}")),
            Self::Sanitised => lack_of_race_detector(),
            Self::Vulkan => vulkan::lack(),
            _ => self.target().lack(),
        }
    }

    /// Whether it is left to `--include-ignored`, as all of the cases would take minutes.
    fn is_optional(self, case: &Case) -> bool {
        matches!(self, Self::Sanitised) && !case.name.starts_with("core/")
    }

    /// Whether CI must have it. Debian has no libomp 23.
    fn is_required(self) -> bool {
        !matches!(self, Self::Libomp(23))
    }

    /// The team size of each run, with a variable of its environment.
    fn runs(self, case: &Case) -> &'static [(u32, Option<(&'static str, &'static str)>)] {
        const METHOD: &str = "KMP_FORCE_REDUCTION";
        match self {
            _ if !case.is_parallel() => &[(1, None)],
            Self::Native => &[(1, None), (2, None), (7, None)],
            Self::Foreign | Self::Vulkan => &[(3, None)],
            Self::Libomp(_) => &[(2, None), (7, None)],
            // Threads that sleep wake each other through mutexes, which would hide a false alarm.
            Self::Sanitised => &[(2, Some(("KMP_BLOCKTIME", "infinite"))), (3, None)],
            Self::ForcedReduction => &[
                (7, Some((METHOD, "critical"))),
                (7, Some((METHOD, "atomic"))),
                (3, Some((METHOD, "tree"))),
            ],
        }
    }

    fn test(self, case: &Case) -> Result<()> {
        let sandbox = Sandbox::new()?;
        let program = sandbox.path("case");
        let levels = if case.is_run() {
            &LEVELS[..]
        } else {
            &LEVELS[..1]
        };
        let variants = match self {
            Self::Native => &case.variants[..],
            _ => &case.variants[..1],
        };
        for variant in variants {
            for level in levels {
                let mut compiler = case.compiler(self.target(), &program);
                if let Self::Sanitised = self {
                    compiler.args(["-g", "-fsanitize=thread"]);
                }
                compiler.args(variant).arg(level);
                compiler.args(matches!(self, Self::Vulkan).then_some(vulkan::FLAG));
                messages::check(case, compiler.run()?, &program)?;
                if case.is_run() {
                    let outcome = self.run(case, &program, level);
                    outcome.map_err(|error| error.context(format!("built by {compiler:?}")))?;
                }
            }
        }
        Ok(())
    }

    fn run(self, case: &Case, program: &Path, level: &str) -> Result<()> {
        for &(threads, variable) in self.runs(case) {
            let mut command = self.target().program(program);
            command.env("OMP_NUM_THREADS", threads.to_string());
            command.envs(variable);
            // libomp may fail to wake a thread that falls asleep just as a task is made, and some
            // cases wait for another thread to start a task.
            command.envs(case.makes_tasks().then_some(("KMP_BLOCKTIME", "infinite")));
            if let Self::Libomp(version) = self {
                command.envs(libomp(version).map(|folder| ("LD_LIBRARY_PATH", folder)));
            }
            command.envs(case.environment.iter().cloned());
            if let Self::Vulkan = self {
                // One run is as on a discrete GPU, which cannot reach the host's memory.
                let is_strict = if *level == *LEVELS[0] { "1" } else { "0" };
                command.envs(
                    ["CHECK", "STAGING"].map(|it| (format!("FORKLIFT_VULKAN_{it}"), is_strict)),
                );
                vulkan::run(&mut command)?.success()?;
            } else {
                command.succeed()?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("native"),
            Self::Foreign => write!(f, "{}", Target::FOREIGN),
            Self::Libomp(version) => write!(f, "libomp{version}"),
            Self::ForcedReduction => f.write_str("forced"),
            Self::Sanitised => f.write_str("sanitised"),
            Self::Vulkan => f.write_str("vulkan"),
        }
    }
}

/// What forkcc says that it cannot find to link a program with `-fsanitize=thread`.
fn lack_of_race_detector() -> Option<String> {
    let sandbox = Sandbox::new().ok()?;
    let mut forkcc = sandbox.forkcc();
    forkcc.args(["-fopenmp", "-fsanitize=thread"]);
    let outcome = forkcc
        .arg(repository().join("frontend/examples/race.c"))
        .run()
        .ok()?;
    let is_lacking = outcome.stderr.contains("cannot find");
    is_lacking.then(|| "libtsan and Archer".to_owned())
}

fn trials(setting: Setting, cases: &[Arc<Case>]) -> Vec<Trial> {
    let lack = setting.lack();
    if let Some(lack) = &lack {
        let message = format!("{setting}/ needs {lack}; `make test` installs it");
        if require_in_ci() && setting.is_required() {
            return vec![Trial::test(format!("{setting}/"), || Err(message.into()))];
        }
        eprintln!("skipped: {message}");
    }
    let trial = |case: &Arc<Case>| {
        let (name, case) = (format!("{setting}/{}", case.name), Arc::clone(case));
        let is_ignored = lack.is_some() || setting.is_optional(&case);
        let test = move || {
            setting
                .test(&case)
                .map_err(|error| format!("{error:#}").into())
        };
        Trial::test(name, test).with_ignored_flag(is_ignored)
    };
    let cases = cases.iter().filter(|case| setting.applies_to(case));
    cases.map(trial).collect()
}

fn main() -> Result<ExitCode> {
    let mut arguments = Arguments::from_args();
    // Cases spend much of their time asleep, to let other threads overtake.
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    arguments.test_threads.get_or_insert(2 * cores);

    let cases = Case::find_all(&repository().join("tests/cases"))?;
    let cases: Vec<_> = cases.into_iter().map(Arc::new).collect();
    let trials = Setting::ALL.map(|setting| trials(setting, &cases));
    let trials = trials.into_iter().flatten().collect();
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}
