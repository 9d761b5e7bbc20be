//! Reading a command line in gcc's syntax.
//!
//! An option that only tunes or warns is accepted even if nothing here heeds it. One that would
//! change what a program means, and that forkcc does not implement, is refused.

mod features;
mod language;
mod machine;
pub mod response;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub use self::features::is_tuning_option;
use self::language::{dialect, language_named, language_of};
use super::depfile::RuleTarget;
use super::invocation::{Goal, Input, Invocation, Language, SavedTemporaries};
use super::query::Query;
use super::{Error, Result, link};
use crate::diagnostic::nearest;
use crate::options::{Dialect, MacroOption, Standard};
use crate::preprocess::MacroListing;
use crate::rules::{RuleChanges, Rules};
use crate::target::Target;

/// The options whose value is joined to them or is the next argument. Each comes before any other
/// that it starts with.
const WITH_VALUE: &[&str] = &[
    "-o",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "--target",
    "-target",
    "--std",
    "--param",
    "--emit",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-u",
    "-z",
    "-T",
    "-e",
    "-B",
];

/// The options that only `cc` needs.
const FOR_LINKING: &[&str] = &[
    "-shared",
    "-static",
    "-static-pie",
    "-pie",
    "-no-pie",
    "-rdynamic",
    "-s",
    "-r",
    "-nostdlib",
    "-nostartfiles",
    "-nodefaultlibs",
    "-nolibc",
    "-static-libasan",
    "-static-libgcc",
    "-shared-libgcc",
    "-symbolic",
];

/// The options that are suggested for a misspelt one.
const COMMON: &[&str] = &[
    "--help",
    "--version",
    "-fopenmp",
    "-fopenmp-simd",
    "-fopenmp-runtime-calls",
    "-fopenacc",
    "-ffast-math",
    "-fopt-info",
    "-fsyntax-only",
    "-fPIC",
    "-fwrapv",
    "-pthread",
    "-shared",
    "-static",
];

/// Fills in `invocation`, as far as the arguments are valid.
pub fn parse(arguments: impl Iterator<Item = OsString>, invocation: &mut Invocation) -> Result {
    let mut parser = Parser {
        unread: response::expand(arguments)?,
        invocation,
        language: None,
        gnu89_inline: None,
        has_trigraphs: false,
        offload_target: None,
        machine_options: Vec::new(),
        is_ofast: false,
        is_og: false,
        rule_changes: RuleChanges::default(),
    };
    while let Some(argument) = parser.unread.pop() {
        parser.argument(argument)?;
    }
    parser.finish()
}

struct Parser<'a> {
    /// Last first.
    unread: Vec<OsString>,
    invocation: &'a mut Invocation,
    /// `-x`.
    language: Option<Language>,

    // These wait for options that may follow them.
    gnu89_inline: Option<bool>,
    has_trigraphs: bool,
    offload_target: Option<String>,
    machine_options: Vec<String>,
    is_ofast: bool,
    is_og: bool,
    rule_changes: RuleChanges,
}

impl Parser<'_> {
    fn argument(&mut self, argument: OsString) -> Result {
        let text = argument.to_string_lossy();
        if !text.starts_with('-') || text == "-" {
            return self.input(argument.into());
        }
        if self.switch(&text) || self.family(&text, &argument)? {
            return Ok(());
        }
        let name = WITH_VALUE.iter().find(|name| text.starts_with(**name));
        let name = name.ok_or_else(|| unknown(&text))?;
        let value = match argument.as_bytes()[name.len()..] {
            [] => self.unread.pop().ok_or(format!("'{name}' needs a value"))?,
            [b'=', ref value @ ..] if name.starts_with("--") => OsStr::from_bytes(value).into(),
            _ if name.starts_with("--") => return Err(unknown(&text)),
            ref value => OsStr::from_bytes(value).into(),
        };
        self.with_value(name, value)
    }

    fn input(&mut self, path: PathBuf) -> Result {
        let language = self
            .language
            .map_or_else(|| language_of(&path), |given| Ok(Some(given)))?;
        self.invocation.inputs.push(match language {
            Some(language) => Input::Source(path, language),
            None => Input::Object(path),
        });
        Ok(())
    }

    /// Applies an option that is one fixed word; false if `option` is none.
    fn switch(&mut self, option: &str) -> bool {
        let invocation = &mut *self.invocation;
        let options = &mut invocation.options;
        let mut goal = Goal::Link;
        match option {
            "-c" => goal = Goal::Object,
            "-S" => goal = Goal::Assembly,
            "-save-temps" | "--save-temps" | "-save-temps=cwd" => {
                invocation.saved_temporaries = Some(SavedTemporaries::InCurrentDirectory);
            }
            "-save-temps=obj" => {
                invocation.saved_temporaries = Some(SavedTemporaries::BesideResult)
            }
            "-E" => goal = Goal::Preprocessed,
            "-fsyntax-only" => goal = Goal::Check,
            "-M" | "-MM" | "-MD" | "-MMD" => {
                invocation.depfile.is_wanted = true;
                invocation.depfile.omit_system_headers = option.starts_with("-MM");
                invocation.assembler_options.push(option.into());
                if !option.ends_with('D') {
                    goal = Goal::Dependencies;
                }
            }
            "-MP" => invocation.depfile.add_empty_rules = true,
            "-MG" => options.preprocessor.allow_missing_headers = true,
            "-P" => invocation.omit_line_markers = true,
            "-dM" => invocation.macro_listing = MacroListing::Only,
            "-dD" => invocation.macro_listing = MacroListing::InPlace,
            "-nostdinc" => options.preprocessor.no_standard_directories = true,
            "-undef" => options.preprocessor.only_standard_macros = true,
            "-trigraphs" => self.has_trigraphs = true,
            "-ansi" => self.unread.push("-std=c89".into()),
            "-pthread" | "-pthreads" => {
                options.pthread = true;
                invocation.link_options.push("-pthread".into());
            }
            "-w" => invocation.warnings.is_silent = true,
            "-v" | "--verbose" => invocation.verbose = true,
            "--help" | "-help" | "-h" => invocation.query = Some(Query::Help),
            "--version" => invocation.query = Some(Query::Version),
            "-dumpversion" | "-dumpfullversion" => invocation.query = Some(Query::DumpVersion),
            "-dumpmachine" => invocation.query = Some(Query::DumpMachine),
            "-print-sysroot" | "--print-sysroot" => invocation.query = Some(Query::Sysroot),
            "-mfused-madd" => self.unread.push("-ffp-contract=fast".into()),
            "-mno-fused-madd" => self.unread.push("-ffp-contract=off".into()),
            _ if (option.strip_prefix("-mbranch-protection=")).is_some_and(|it| it != "none") => {
                invocation.remarks.push(format!("'{option}' has no effect"));
            }
            "-mstackrealign" | "-pedantic-errors" | "-gsplit-dwarf" => {
                invocation.remarks.push(format!("'{option}' has no effect"));
            }
            "-export-dynamic" => invocation.link_options.push("-rdynamic".into()),
            // Data is reached through the GOT, unless the linker shortens the way.
            "-mcmodel=medium" | "-mcmodel=large" => {
                options.large_data = true;
                invocation.link_options.push("-Wl,--no-relax".into());
            }
            "-pipe"
            | "--pipe"
            | "-pedantic"
            | "--pedantic"
            | "-Qunused-arguments"
            | "-no-canonical-prefixes" => {}
            _ if FOR_LINKING.contains(&option) => invocation.link_options.push(option.into()),
            _ => return false,
        }
        invocation.goal = invocation.goal.min(goal);
        true
    }

    /// Applies an option that is known by how it starts; false if `option` is none.
    fn family(&mut self, option: &str, exact: &OsStr) -> Result<bool> {
        let invocation = &mut *self.invocation;
        let options = &mut invocation.options;
        match option.as_bytes() {
            [_, b'W', b'l', b',', ..] => invocation.inputs.push(Input::LinkerOption(exact.into())),
            [_, b'W', b'a', b',', ..] => invocation.assembler_options.push(exact.into()),
            [_, b'W', b'p', b',', ..] => self.preprocessor_options(&exact.as_bytes()[4..]),
            [_, b'W', ..] => invocation.warnings.apply(&option[2..]),
            [_, b'O', level @ ..] => {
                options.optimise_size = level == b"s" || level == b"z";
                self.is_ofast = level == b"fast";
                self.is_og = level == b"g";
                options.opt_level = match level {
                    b"" | b"g" => 1,
                    b"s" | b"z" => 2,
                    b"fast" => 3,
                    _ => option[2..]
                        .parse::<u8>()
                        .map_err(|_| unknown(option))?
                        .min(3),
                };
            }
            [_, b'g', kind @ ..] => match kind {
                b"0" | b"gdb0" => options.debug = false,
                [] | [b'1'..=b'3'] | b"line-tables-only" => options.debug = true,
                _ => options.debug |= kind.starts_with(b"gdb") || kind.starts_with(b"dwarf"),
            },
            [_, b'f', ..] => self.feature(option)?,
            [_, b'm', ..] => self.machine_options.push(option.to_owned()),
            b"-p" | b"-pg" | b"--coverage" => return Err(refused(option, features::NO_PROBES)),
            b"-C" | b"-CC" | b"-traditional" | b"-traditional-cpp" | b"-I-" => {
                return Err(refused(option, "the preprocessor has no such mode"));
            }
            _ if option.starts_with("-specs=") => invocation.link_options.push(exact.into()),
            _ if option.starts_with("-std=") => options.dialect = dialect(&option[5..])?,
            _ if option.trim_start_matches('-').starts_with("print-") => {
                invocation.query = Some(Query::Linker(exact.into()));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Takes `-Wp,A,B` for the options `A` and `B`, except that there `-MD` has a value.
    fn preprocessor_options(&mut self, list: &[u8]) {
        for option in list.rsplit(|&byte| byte == b',') {
            if option == b"-MD" || option == b"-MMD" {
                self.unread.push("-MF".into());
            }
            self.unread.push(OsStr::from_bytes(option).into());
        }
    }

    fn with_value(&mut self, name: &str, value: OsString) -> Result {
        let invocation = &mut *self.invocation;
        let settings = &mut invocation.options.preprocessor;
        let text = value.to_string_lossy().into_owned();
        if name.starts_with("-M") || name == "-Xassembler" || name == "-include" {
            invocation
                .assembler_options
                .extend([name.into(), value.clone()]);
        }
        match name {
            "-o" => invocation.output = Some(value.into()),
            "-x" => self.language = language_named(&text)?,
            "-D" => settings.macros.push(MacroOption::Define(value.into_vec())),
            "-U" => settings
                .macros
                .push(MacroOption::Undefine(value.into_vec())),
            "-I" => settings.user_directories.push(value.into()),
            "-iquote" => settings.quote_directories.push(value.into()),
            "-isystem" => settings.system_directories.push(value.into()),
            "-idirafter" => settings.last_directories.push(value.into()),
            "-include" => settings.forced_includes.push(value.into()),
            "-imacros" => settings.macro_files.push(value.into()),
            "--sysroot" | "-isysroot" => settings.sysroot = Some(value.into()),
            "-MF" => invocation.depfile.path = Some(value.into()),
            "-MT" => invocation.depfile.targets.push(RuleTarget::Verbatim(value)),
            "-MQ" => invocation
                .depfile
                .targets
                .push(RuleTarget::File(value.into())),
            "-Xpreprocessor" => self.unread.push(value),
            "--std" => invocation.options.dialect = dialect(&text)?,
            "--target" | "-target" => {
                let known = "the targets are x86_64-linux-gnu and aarch64-linux-gnu";
                let target = Target::from_name(&text).ok_or_else(|| refused(&text, known))?;
                invocation.options.triple = target.triple();
            }
            "--emit" if text == "clif" => invocation.goal = invocation.goal.min(Goal::Clif),
            "--emit" if text == "spirv" => invocation.goal = invocation.goal.min(Goal::Spirv),
            "--emit" => return Err(format!("cannot emit '{text}', only 'clif' or 'spirv'").into()),
            "-L" => invocation.library_directories.push(value.into()),
            // With libgomp linked too, a program would ask one runtime about the other's threads.
            "-l" if text == "gomp" || text == "omp" => invocation.links_libomp = true,
            "-l" => {
                let option = [OsStr::new(name), &value].into_iter().collect();
                invocation.inputs.push(Input::LinkerOption(option));
            }
            "-Xlinker" => invocation
                .inputs
                .extend([name.into(), value].map(Input::LinkerOption)),
            "-T" | "-B" => invocation
                .link_options
                .extend([name.into(), link::operand(value.as_ref())]),
            "-u" | "-z" | "-e" => invocation.link_options.extend([name.into(), value]),
            _ => {}
        }
        Ok(())
    }

    /// Settles what depends on several options, and on the environment.
    fn finish(self) -> Result {
        self.invocation.set_headers_apart();
        let options = &mut self.invocation.options;
        machine::apply(&self.machine_options, options)?;
        let Dialect { standard, gnu } = options.dialect;
        // As in gcc, an option overrides what the dialect and the level imply, wherever it stands.
        options.rules.set(Rules::CONTRACT, gnu || self.is_ofast);
        if self.is_ofast {
            options.rules = options.rules.with(RuleChanges::fast_math(true));
        }
        options.rules.set(Rules::UNOPTIMISED, self.is_og);
        options.rules = options.rules.with(self.rule_changes);
        options.gnu89_inline = self.gnu89_inline.unwrap_or(standard == Standard::C89);
        self.invocation.links_libomp |= options.openmp || options.openacc;
        options.openmp_simd &= !options.openmp;
        // Archer learns of each construct from the runtime.
        let is_watched = options.rules.contains(Rules::CHECK_RACES);
        if options
            .dump_after
            .is_some_and(|it| options.opt_level == 0 || !options.passes.contains(it))
        {
            let remark = "'-fdump-after' has no effect: that pass does not run";
            self.invocation.remarks.push(remark.to_owned());
        }
        options.openmp_runtime_calls |= options.opt_level == 0 || self.is_og || is_watched;
        if options
            .rules
            .contains(Rules::CHECK_RACES | Rules::CHECK_ADDRESSES)
        {
            let reason = "a program can have thread or address, but not both";
            return Err(refused("-fsanitize=address,thread", reason));
        }
        if let Some(name) = self.offload_target {
            if !options.openmp && !options.openacc {
                return Err("'-fopenmp-targets' needs -fopenmp or -fopenacc"
                    .to_owned()
                    .into());
            }
            options.offloads_to_vulkan = name == "vulkan";
            let device = options.target();
            let is_plugin = device == Target::X86_64 && Target::from_name(&name) == Some(device);
            if !(options.offloads_to_vulkan || is_plugin) {
                return Err(format!(
                    "cannot offload to '{name}': the devices are vulkan and, from an x86-64 host, \
                     x86_64-unknown-linux-gnu; without -fopenmp-targets, target regions run on \
                     the host"
                )
                .into());
            }
            options.offload_target = Some(device.triple());
        }
        if self.invocation.goal == Goal::Spirv && !options.offloads_to_vulkan {
            return Err("'--emit=spirv' needs -fopenmp-targets=vulkan"
                .to_owned()
                .into());
        }

        let settings = &mut options.preprocessor;
        settings.trigraphs = self.has_trigraphs || (!gnu && standard < Standard::C23);
        settings.user_directories.extend(path_list("CPATH"));
        settings
            .system_directories
            .extend(path_list("C_INCLUDE_PATH"));
        if settings.allow_missing_headers && self.invocation.goal != Goal::Dependencies {
            return Err("'-MG' needs -M or -MM".to_owned().into());
        }
        Ok(())
    }
}

/// The directories in an environment variable, where an empty one is the current one.
fn path_list(variable: &str) -> Vec<PathBuf> {
    let list = std::env::var_os(variable).filter(|list| !list.is_empty());
    let named = |path: PathBuf| {
        if path.as_os_str().is_empty() {
            ".".into()
        } else {
            path
        }
    };
    list.iter()
        .flat_map(std::env::split_paths)
        .map(named)
        .collect()
}

fn refused(option: &str, reason: &str) -> Error {
    format!("'{option}' is not supported: {reason}").into()
}

fn unknown(option: &str) -> Error {
    match nearest(option, COMMON.iter().copied()) {
        Some(known) => format!("unknown option '{option}'; did you mean '{known}'?").into(),
        None => format!("unknown option '{option}'; --help lists the options").into(),
    }
}
