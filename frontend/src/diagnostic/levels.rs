//! Which warnings are shown and which are errors, by the command line and by pragmas.

use std::collections::BTreeMap;

use super::{Diagnostic, Severity};
use crate::source::{Loc, Sources};

/// What is done with a diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ignored,
    Warning,
    Error,
}

/// As in gcc, `-Wall` leaves this one out.
const FORMAT_SECURITY: &str = "format-security";

/// The `-W` options.
#[derive(Clone, Debug, Default)]
pub struct WarningOptions {
    /// `-w`.
    pub is_silent: bool,
    /// `-Wall`.
    all: bool,
    /// `-Werror`.
    all_are_errors: bool,
    /// `-Wsystem-headers`.
    in_system_headers: bool,
    is_enabled: BTreeMap<String, bool>,
    is_error: BTreeMap<String, bool>,
}

impl WarningOptions {
    /// Applies an option, given without its `-W`. Any name is accepted.
    pub fn apply(&mut self, option: &str) {
        let (name, is_on) = option
            .strip_prefix("no-")
            .map_or((option, true), |name| (name, false));
        match (
            name,
            name.strip_prefix("error=").or(name.strip_prefix("error-")),
        ) {
            ("all" | "everything", _) => self.all = is_on,
            ("format=2", _) => _ = self.is_enabled.insert(FORMAT_SECURITY.to_owned(), is_on),
            ("error", _) => self.all_are_errors = is_on,
            ("system-headers", _) => self.in_system_headers = is_on,
            (_, Some(name)) => {
                self.is_error.insert(name.to_owned(), is_on);
                if is_on {
                    self.is_enabled.insert(name.to_owned(), true);
                }
            }
            (_, None) => _ = self.is_enabled.insert(name.to_owned(), is_on),
        }
    }

    /// Whether a warning of `-Wall` could be shown anywhere, so that it is worth looking for.
    pub fn may_show(&self, name: &str, pragmas: &WarningPragmas) -> bool {
        let is_enabled = self.is_enabled.get(name).copied().unwrap_or(self.all);
        !self.is_silent && (is_enabled || pragmas.settings.iter().any(|it| it.name == name))
    }

    pub fn level(
        &self,
        diagnostic: &Diagnostic,
        pragmas: &WarningPragmas,
        sources: &Sources,
    ) -> Level {
        let (name, by_default) = match diagnostic.severity {
            Severity::Error => return Level::Error,
            Severity::Remark => return Level::Warning,
            Severity::Warning(name) => (name, true),
            Severity::Lint(name) => (name, self.all && name != FORMAT_SECURITY),
            Severity::Caution(name) => (name, self.all),
        };
        let is_error_by_default =
            self.all_are_errors && !matches!(diagnostic.severity, Severity::Caution(_));
        // A `#warning` in a system header is meant for its user.
        let is_hidden =
            !self.in_system_headers && name != "cpp" && sources.is_system(diagnostic.loc);
        if self.is_silent || is_hidden {
            return Level::Ignored;
        }
        if let Some(level) = pragmas.level_at(sources.file_loc(diagnostic.loc), name) {
            return level;
        }
        let is_enabled = self.is_enabled.get(name).copied().unwrap_or(by_default);
        match (
            is_enabled,
            self.is_error
                .get(name)
                .copied()
                .unwrap_or(is_error_by_default),
        ) {
            (false, _) => Level::Ignored,
            (true, false) => Level::Warning,
            (true, true) => Level::Error,
        }
    }
}

/// One `#pragma GCC diagnostic`, and the index of the setting that held before it.
#[derive(Debug)]
struct Setting {
    name: String,
    level: Level,
    earlier: Option<usize>,
}

/// What `#pragma GCC diagnostic` has said, for every place in the unit's files.
#[derive(Debug, Default)]
pub struct WarningPragmas {
    settings: Vec<Setting>,
    /// The latest setting that holds.
    current: Option<usize>,
    pushed: Vec<Option<usize>>,
    /// The latest setting at the start of each stretch of text.
    stretches: BTreeMap<u32, Option<usize>>,
}

impl WarningPragmas {
    /// Notes that reading goes on at `loc`, with the settings as they are.
    pub fn resume_at(&mut self, loc: Loc) {
        self.stretches.insert(loc.bits(), self.current);
    }

    pub fn set(&mut self, from: Loc, name: &str, level: Level) {
        self.settings.push(Setting {
            name: name.to_owned(),
            level,
            earlier: self.current.replace(self.settings.len()),
        });
        self.resume_at(from);
    }

    pub fn push(&mut self) {
        self.pushed.push(self.current);
    }

    pub fn pop(&mut self, from: Loc) {
        self.current = self.pushed.pop().flatten();
        self.resume_at(from);
    }

    fn level_at(&self, loc: Loc, name: &str) -> Option<Level> {
        let (_, &latest) = self.stretches.range(..=loc.bits()).next_back()?;
        let setting = |index: Option<usize>| self.settings.get(index?);
        std::iter::successors(setting(latest), |later| setting(later.earlier))
            .find(|setting| setting.name == name)
            .map(|setting| setting.level)
    }
}
