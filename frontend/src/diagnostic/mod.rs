//! Errors and warnings, and the list that collects them.
//!
//! A phase reports everything that it finds. Which warnings are shown, and which of them count as
//! errors, is decided when they are printed.

mod levels;
mod render;

pub use self::levels::{Level, WarningOptions, WarningPragmas};
pub use self::render::{Renderer, Style};
use crate::source::Loc;

/// An error that is already among the diagnostics.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

/// The result of a check that has reported what it found.
pub type Checked<T = ()> = Result<T, Reported>;

/// How serious a diagnostic is. A warning has the name that follows `-W` or `-Wno-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    /// Shown unless it is switched off.
    Warning(&'static str),
    /// A warning that is shown only on request, or under `-Wall`.
    Lint(&'static str),
    /// A lint that gcc lacks. Builds that are clean under gcc's `-Werror` must pass, so it is an
    /// error only on request by name.
    Caution(&'static str),
    /// A report that was asked for. Its message starts with its own label, such as `note:`.
    Remark,
}

/// A message about a place in the source. Messages start in lower case and quote 'names'.
#[derive(Clone, Debug)]
#[must_use]
pub struct Diagnostic {
    pub severity: Severity,
    pub loc: Loc,
    pub message: String,
    pub notes: Vec<(Loc, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    fn new(severity: Severity, loc: Loc, message: String) -> Self {
        Self {
            severity,
            loc,
            message,
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn error(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, loc, message.into())
    }

    /// A warning; `name` is gcc's name for it, if gcc has one.
    pub fn warning(name: &'static str, loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning(name), loc, message.into())
    }

    /// A warning that needs `-Wall`.
    pub fn lint(name: &'static str, loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Lint(name), loc, message.into())
    }

    pub fn caution(name: &'static str, loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Caution(name), loc, message.into())
    }

    pub fn remark(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, loc, message.into())
    }

    /// Points at a second place that explains the first.
    pub fn with_note(mut self, loc: Loc, message: impl Into<String>) -> Self {
        self.notes.push((loc, message.into()));
        self
    }

    /// Says what to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// The diagnostics of one translation unit, in the order of their discovery.
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    /// Errors after this many are dropped: most would only follow from earlier ones.
    pub const MAX_ERRORS: usize = 20;

    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.is_full() {
            self.errors += usize::from(diagnostic.severity == Severity::Error);
            self.list.push(diagnostic);
        }
    }

    pub fn error(&mut self, loc: Loc, message: impl Into<String>) {
        self.push(Diagnostic::error(loc, message));
    }

    pub fn warning(&mut self, name: &'static str, loc: Loc, message: impl Into<String>) {
        self.push(Diagnostic::warning(name, loc, message));
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether nothing more will be recorded, so that a phase may as well stop.
    pub fn is_full(&self) -> bool {
        self.errors >= Self::MAX_ERRORS
    }

    /// Removes the diagnostics, to print them. They still count.
    pub fn take(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.list)
    }
}

/// The candidate that `word` most likely misspells, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = word.len().div_ceil(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|&(distance, _)| distance <= tolerance && distance < word.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// Lists words for a message, as in "'a', 'b' or 'c'".
pub fn alternatives(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut quoted: Vec<_> = words.into_iter().map(|word| format!("'{word}'")).collect();
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() {
        last
    } else {
        format!("{} or {last}", quoted.join(", "))
    }
}
