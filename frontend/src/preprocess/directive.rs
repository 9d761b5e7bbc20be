//! Telling directives apart, and the simple ones: `#line`, `#error` and `#warning`.

use super::conditional::Test;
use super::{Event, Preprocessor, Result, unquote};
use crate::diagnostic::{Diagnostic, nearest};
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    Define,
    Undef,
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Include,
    IncludeNext,
    Line,
    Error,
    Warning,
    Pragma,
    /// A comment for the object file, which nothing depends on.
    Ident,
}

/// The most frequent come first.
const DIRECTIVES: [(&str, Directive); 18] = [
    ("define", Directive::Define),
    ("endif", Directive::Endif),
    ("if", Directive::If(Test::Expression)),
    ("ifdef", Directive::If(Test::Defined)),
    ("undef", Directive::Undef),
    ("ifndef", Directive::If(Test::Undefined)),
    ("else", Directive::Else),
    ("include", Directive::Include),
    ("elif", Directive::Elif(Test::Expression)),
    ("pragma", Directive::Pragma),
    ("error", Directive::Error),
    ("warning", Directive::Warning),
    ("line", Directive::Line),
    ("include_next", Directive::IncludeNext),
    ("elifdef", Directive::Elif(Test::Defined)),
    ("elifndef", Directive::Elif(Test::Undefined)),
    ("ident", Directive::Ident),
    ("sccs", Directive::Ident),
];

impl Preprocessor<'_> {
    pub(super) fn directive_named(&self, name: Token) -> Option<Directive> {
        let name = self.interner.bytes(name.symbol);
        let entry = DIRECTIVES.iter().find(|entry| entry.0.as_bytes() == name);
        entry.map(|entry| entry.1)
    }

    /// Obeys the directive whose `#` has just been read.
    #[inline(never)]
    pub(super) fn directive(&mut self, hash: Token) {
        self.file.lexer.in_directive = true;
        let carried = std::mem::take(&mut self.carried);
        let name = self.lex();
        let result = match self.directive_named(name) {
            Some(Directive::Define) => self.define(),
            Some(Directive::Undef) => self.undefine(),
            Some(Directive::If(test)) => self.open_conditional(test, hash.loc),
            Some(branch @ (Directive::Elif(_) | Directive::Else | Directive::Endif)) => {
                self.leave_taken_group(branch, name)
            }
            Some(Directive::Include) => self.include(false),
            Some(Directive::IncludeNext) => self.include(true),
            Some(Directive::Line) => {
                let number = self.next();
                self.line(number)
            }
            Some(Directive::Error) => Err(Diagnostic::error(name.loc, self.message(name))),
            Some(Directive::Warning) => {
                Err(Diagnostic::warning("cpp", name.loc, self.message(name)))
            }
            Some(Directive::Pragma) => self.pragma_directive(hash.loc),
            Some(Directive::Ident) => Ok(()),
            None if name.kind == TokenKind::Eof => Ok(()),
            None if name.kind == TokenKind::Number => self.line(name),
            None => Err(self.unknown_directive(name)),
        };
        self.finish_directive();
        self.carried = carried;
        if let Err(diagnostic) = result {
            self.report(diagnostic);
        }
    }

    /// Drops what is left of the current directive, if one is still open.
    pub(super) fn finish_directive(&mut self) {
        if self.file.lexer.in_directive {
            self.pending.clear();
            self.retire_macros();
            self.file.lexer.finish_directive();
        }
    }

    pub(super) fn expect_end_of_directive(&mut self) {
        let token = self.next_raw();
        if token.kind != TokenKind::Eof {
            let message = "extra tokens at the end of the directive";
            self.report(Diagnostic::warning("extra-tokens", token.loc, message));
        }
    }

    /// The remaining tokens of the directive, with their macros not replaced.
    pub(super) fn rest_of_line(&mut self) -> Vec<Token> {
        let is_in_line = |token: &Token| token.kind != TokenKind::Eof;
        std::iter::repeat_with(|| self.lex())
            .take_while(is_in_line)
            .collect()
    }

    /// The text of an `#error` or `#warning` directive.
    fn message(&mut self, name: Token) -> String {
        let tokens = [vec![name], self.rest_of_line()].concat();
        let mut text = vec![b'#'];
        self.spell(&tokens, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn unknown_directive(&self, name: Token) -> Diagnostic {
        let name_text = String::from_utf8_lossy(name.spelling(self.interner));
        let error = Diagnostic::error(name.loc, format!("unknown directive '#{name_text}'"));
        match nearest(&name_text, DIRECTIVES.map(|entry| entry.0)) {
            Some(known) => error.with_help(format!("did you mean '#{known}'?")),
            None => error,
        }
    }

    /// line = number (string flag*)?, where the flag 3 of a line marker means a system header.
    fn line(&mut self, number: Token) -> Result {
        let digits = self.interner.name(number.symbol);
        let line = digits.parse::<u32>().ok().filter(|&line| line < 1 << 31);
        let line = line.ok_or_else(|| self.expected("a line number", number))?;
        let file = self.next();
        let name = match file.kind {
            TokenKind::String => Some(unquote(self.interner.bytes(file.symbol))),
            TokenKind::Eof => None,
            _ => return Err(self.expected("a file name in quotes", file)),
        };
        let flags = self.rest_of_line();
        let is_system = flags
            .iter()
            .any(|flag| flag.spelling(self.interner) == b"3");
        let is_system =
            (name.is_some() && (is_system || self.file.has_line_markers)).then_some(is_system);
        self.file.has_line_markers |= is_system.is_some();
        self.finish_directive();
        let name = name.map(|name| String::from_utf8_lossy(&name).into());
        let loc = self.file.lexer.loc();
        self.sources.start_region(loc, name, Some(line), is_system);
        self.record(Event::Jump(loc));
        Ok(())
    }
}
