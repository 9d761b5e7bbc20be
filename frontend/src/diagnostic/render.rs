//! Diagnostics as text, in gcc's layout, which editors and build tools already parse.

use unicode_width::UnicodeWidthChar;

use super::{Diagnostic, Level, Severity};
use crate::lex::first_token_length;
use crate::options::Dialect;
use crate::source::{Loc, MacroStep, Position, Sources};
use crate::symbol::Interner;

/// How many bytes of a long line are shown on each side of the caret.
const CONTEXT: usize = 120;
/// How many steps are shown at each end of a long chain of macros or includes.
const CHAIN_ENDS: usize = 4;

const BOLD: &str = "1";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const MAGENTA: &str = "1;35";
const CYAN: &str = "1;36";

/// Whether text is coloured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Coloured,
}

impl Style {
    fn paint(self, colour: &str, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            Self::Coloured => format!("\x1b[{colour}m{text}\x1b[0m"),
        }
    }

    /// A message that concerns no place in the source.
    pub fn unlocated(self, level: Level, message: &str) -> String {
        format!(
            "{} {} {message}\n",
            self.paint(BOLD, "forkcc:"),
            self.label(level)
        )
    }

    fn label(self, level: Level) -> String {
        match level {
            Level::Error => self.paint(RED, "error:"),
            _ => self.paint(MAGENTA, "warning:"),
        }
    }
}

pub struct Renderer<'a> {
    pub sources: &'a Sources,
    pub interner: &'a Interner,
    pub style: Style,
}

impl Renderer<'_> {
    /// The lines that show `diagnostic`. The first is `file:line:column: error: message`.
    pub fn render(&self, diagnostic: &Diagnostic, level: Level) -> String {
        let Diagnostic { loc, message, .. } = diagnostic;
        let option = match (diagnostic.severity, level) {
            (Severity::Remark, _) => {
                return format!("{} {}\n", self.place(*loc), printable(message));
            }
            (Severity::Error, _) => String::new(),
            (
                Severity::Warning(name) | Severity::Lint(name) | Severity::Caution(name),
                Level::Error,
            ) => {
                format!(" [-Werror={name}]")
            }
            (Severity::Warning(name) | Severity::Lint(name) | Severity::Caution(name), _) => {
                format!(" [-W{name}]")
            }
        };
        let message = self.style.paint(BOLD, &printable(message));
        let label = self.style.label(level);
        let mut text = format!("{} {label} {message}{option}\n", self.place(*loc));
        text += &self.excerpt(*loc);
        text += &self.macro_chain(*loc);
        text += &self.include_chain(*loc);
        for (loc, note) in diagnostic.notes.iter().filter(|note| note.0 != Loc::NONE) {
            text += &self.note(*loc, note);
            text += &self.excerpt(*loc);
        }
        if let Some(help) = &diagnostic.help {
            text += &format!("      = {} {help}\n", self.style.paint(CYAN, "help:"));
        }
        text
    }

    fn place(&self, loc: Loc) -> String {
        let Position { file, line, column } = self.sources.position(loc);
        let file = printable(file);
        let place = match loc {
            Loc::NONE => format!("{file}:"),
            _ => format!("{file}:{line}:{column}:"),
        };
        self.style.paint(BOLD, &place)
    }

    fn note(&self, loc: Loc, message: &str) -> String {
        let label = self.style.paint(CYAN, "note:");
        format!("{} {label} {}\n", self.place(loc), printable(message))
    }

    /// The line of `loc`, and under it a caret that covers the token there.
    fn excerpt(&self, loc: Loc) -> String {
        if loc == Loc::NONE {
            return String::new();
        }
        let Position { line, column, .. } = self.sources.position(loc);
        let text = self.sources.line_text(loc);
        let (before, after) = text.split_at((column as usize - 1).min(text.len()));
        let cut = |is_cut| if is_cut { "..." } else { "" };
        let mut shown = cut(before.len() > CONTEXT).to_owned();
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let indent = append_visible(&mut shown, before);
        let visible = &after[..after.len().min(CONTEXT)];
        let (token, rest) = visible.split_at(first_token_length(visible, Dialect::default()));
        let width = append_visible(&mut shown, token) - indent;
        append_visible(&mut shown, rest);
        let caret = self.style.paint(GREEN, &format!("{:~<width$}", "^"));
        let (end, gutter) = (cut(after.len() > CONTEXT), line.to_string().len().max(5));
        format!(
            "{line:>gutter$} | {shown}{end}\n{:gutter$} | {:indent$}{caret}\n",
            "", ""
        )
    }

    /// A note for each macro that `loc` comes through, outermost first.
    fn macro_chain(&self, loc: Loc) -> String {
        let outer = |step: &MacroStep| self.sources.macro_step(step.call);
        let mut steps: Vec<_> =
            std::iter::successors(self.sources.macro_step(loc), outer).collect();
        steps.reverse();
        abridge(&steps, "macros", |step| {
            let message = format!("expanded from '{}'", self.interner.name(step.name));
            self.note(step.spelling, &message) + &self.excerpt(step.spelling)
        })
    }

    fn include_chain(&self, loc: Loc) -> String {
        let outer = |&loc: &Loc| self.sources.included_at(loc);
        let includes: Vec<_> = std::iter::successors(outer(&loc), outer).collect();
        abridge(&includes, "files", |&loc| {
            self.note(loc, "in the file included from here")
        })
    }
}

/// Shows the steps of a chain, or only those at its ends if it is long.
fn abridge<T>(steps: &[T], what: &str, show: impl Fn(&T) -> String) -> String {
    let show_all = |steps: &[T]| steps.iter().map(&show).collect::<String>();
    match steps.len().checked_sub(2 * CHAIN_ENDS) {
        Some(hidden @ 2..) => {
            let (first, last) = (&steps[..CHAIN_ENDS], &steps[CHAIN_ENDS + hidden..]);
            let gap = format!("      = ... through {hidden} more {what}\n");
            show_all(first) + &gap + &show_all(last)
        }
        _ => show_all(steps),
    }
}

/// `text` without the control characters that would command a terminal.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}

/// Appends source text with its tabs expanded, and returns the width of the whole line so far.
fn append_visible(line: &mut String, text: &[u8]) -> usize {
    let width_of = |character: char| character.width().unwrap_or(0);
    let mut width = line.chars().map(width_of).sum();
    for character in printable(&String::from_utf8_lossy(text)).chars() {
        let (shown, count) = match character {
            '\t' => (' ', 8 - width % 8),
            _ => (character, 1),
        };
        line.extend(std::iter::repeat_n(shown, count));
        width += count * width_of(shown);
    }
    width
}
