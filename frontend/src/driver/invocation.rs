//! What one command line asks for.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::depfile::DepfileOptions;
use super::output;
use super::query::Query;
use crate::diagnostic::{Style, WarningOptions};
use crate::options::Options;
use crate::preprocess::{MacroListing, precompiled};

/// The last step to take. Of several that are asked for, the earliest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// `-M` or `-MM`.
    Dependencies,
    /// `-E`.
    Preprocessed,
    /// `-fsyntax-only`.
    Check,
    /// `--emit=clif`.
    Clif,
    /// `--emit=spirv`.
    Spirv,
    /// `-S`.
    Assembly,
    /// `-c`.
    Object,
    #[default]
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Header,
    PreprocessedC,
    Assembly,
    AssemblyWithMacros,
}

impl Language {
    pub fn is_assembly(self) -> bool {
        matches!(self, Self::Assembly | Self::AssemblyWithMacros)
    }
}

/// Something whose place on the command line matters to the linker.
#[derive(Clone, Debug)]
pub enum Input {
    /// The path `-` is standard input.
    Source(PathBuf, Language),
    /// An object, a library or a linker script.
    Object(PathBuf),
    LinkerOption(OsString),
}

/// Where `-save-temps` leaves its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavedTemporaries {
    InCurrentDirectory,
    BesideResult,
}

#[derive(Default)]
pub struct Invocation {
    pub goal: Goal,
    /// A question to answer instead of compiling.
    pub query: Option<Query>,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub saved_temporaries: Option<SavedTemporaries>,
    pub options: Options,

    /// `-P`.
    pub omit_line_markers: bool,
    pub macro_listing: MacroListing,
    pub depfile: DepfileOptions,
    /// `-fcompile-threads=`.
    pub threads: Option<NonZeroUsize>,

    /// Options for `cc` whose place does not matter, such as `-shared`.
    pub link_options: Vec<OsString>,
    pub links_libomp: bool,
    /// `-L`.
    pub library_directories: Vec<PathBuf>,
    /// Options for `cc` when it assembles.
    pub assembler_options: Vec<OsString>,

    pub warnings: WarningOptions,
    /// `None` leaves it to whether standard error is a terminal.
    pub colour: Option<Style>,
    /// `-v`.
    pub verbose: bool,
    /// Warnings about the command line itself.
    pub remarks: Vec<String>,
}

impl Invocation {
    /// Headers alone are to be precompiled. Among a program's files, a makefile's `$^` brought
    /// them.
    pub fn set_headers_apart(&mut self) {
        let is_header = |input: &Input| matches!(input, Input::Source(_, Language::Header));
        if self.goal != Goal::Link || !self.inputs.iter().any(is_header) {
            return;
        }
        let is_linked =
            |input: &Input| !is_header(input) && !matches!(input, Input::LinkerOption(_));
        match self.inputs.iter().any(is_linked) {
            true => self.inputs.retain(|input| !is_header(input)),
            false => self.goal = Goal::Object,
        }
    }

    /// Where the result for `source` goes, when nothing is linked.
    pub fn output_for(&self, source: &Path, language: Language) -> PathBuf {
        match (&self.output, self.goal) {
            (Some(path), _) => path.clone(),
            (None, Goal::Object) if language == Language::Header => {
                source.with_added_extension(precompiled::EXTENSION)
            }
            (None, Goal::Object) => renamed(source, "o"),
            (None, Goal::Assembly) => renamed(source, "s"),
            (None, Goal::Spirv) => renamed(source, "spv"),
            (None, _) => "-".into(),
        }
    }

    /// Where `-save-temps` puts the form of `source` that has this extension.
    pub fn saved_temporary(&self, source: &Path, extension: &str) -> Option<PathBuf> {
        let name = renamed(source, extension);
        let path = match (self.saved_temporaries?, &self.output, self.goal) {
            (_, _, goal) if goal < Goal::Assembly => return None,
            (SavedTemporaries::BesideResult, Some(result), Goal::Link) => {
                result.with_file_name(name)
            }
            (SavedTemporaries::BesideResult, Some(result), _) => result.with_extension(extension),
            _ => name,
        };
        (!output::is_same_file(source, &path)).then_some(path)
    }

    /// Where the result of linking goes.
    pub fn program(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("a.out"))
    }

    pub fn has_link_option(&self, option: &str) -> bool {
        self.link_options.iter().any(|given| given == option)
    }

    pub fn style(&self) -> Style {
        self.colour.unwrap_or_else(|| {
            let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
                || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
            match std::io::stderr().is_terminal() && !is_refused {
                true => Style::Coloured,
                false => Style::Plain,
            }
        })
    }
}

/// The name of a file made from `source`: without its directory, and with another extension.
pub fn renamed(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}
