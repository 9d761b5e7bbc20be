//! The text of `-E`: tokens on their own lines, spaced so that they read back the same.

use super::{Event, Output, quote};
use crate::lex::first_token_length;
use crate::options::Dialect;
use crate::source::{Loc, Sources};
use crate::symbol::Interner;
use crate::token::{Token, TokenFlags, TokenKind};

/// A gap of more lines than this is written as a line marker.
const LONGEST_GAP: u32 = 8;

pub struct Printer<'a> {
    interner: &'a Interner,
    sources: &'a Sources,
    dialect: Dialect,
    has_line_markers: bool,
    text: Vec<u8>,
    /// The place in the source that the current line of output stands for.
    file: &'a str,
    line: u32,
    /// Where the last token starts in `text`, unless the current line is empty.
    last_token: Option<usize>,
}

impl<'a> Printer<'a> {
    pub fn new(
        interner: &'a Interner,
        sources: &'a Sources,
        dialect: Dialect,
        has_line_markers: bool,
    ) -> Self {
        Self {
            interner,
            sources,
            dialect,
            has_line_markers,
            text: Vec::new(),
            file: "",
            line: 0,
            last_token: None,
        }
    }

    pub fn print(mut self, output: &Output) -> Vec<u8> {
        let mut events = output.events.iter().peekable();
        let mut is_in_pragma = false;
        for (index, &token) in output.tokens.iter().enumerate() {
            while let Some((_, event)) = events.next_if(|event| event.0 <= index && !is_in_pragma) {
                self.event(event);
            }
            match token.kind {
                TokenKind::PragmaStart => {
                    self.end_line();
                    self.go_to(token.loc);
                    self.text.extend(b"#pragma ");
                    is_in_pragma = true;
                }
                TokenKind::PragmaEnd => {
                    self.last_token = Some(0);
                    self.end_line();
                    is_in_pragma = false;
                }
                TokenKind::Eof => self.end_line(),
                _ => self.token(token, is_in_pragma),
            }
        }
        self.text
    }

    fn event(&mut self, event: &Event) {
        self.end_line();
        match *event {
            Event::Jump(loc) => self.marker(loc, ""),
            Event::Enter(loc) => {
                if let Some(directive) = self.sources.included_at(loc) {
                    self.go_to(directive);
                }
                self.marker(loc, " 1");
            }
            Event::Return(loc) => self.marker(loc, " 2"),
            Event::Directive(loc, ref line) => {
                self.go_to(loc);
                self.text.extend(line);
                self.last_token = Some(0);
                self.end_line();
            }
        }
    }

    fn token(&mut self, token: Token, is_in_pragma: bool) {
        let starts_line = self.last_token.is_none() || token.flags.contains(TokenFlags::LINE_START);
        if starts_line && !is_in_pragma {
            self.end_line();
            self.go_to(token.loc);
            // A `#` in the first column would read as a directive.
            let least = usize::from(token.kind == TokenKind::Hash);
            let column = self.sources.position(token.loc).column as usize;
            let indent = column.saturating_sub(1).clamp(least, 200);
            self.text.extend(std::iter::repeat_n(b' ', indent));
        }
        let mut start = self.text.len();
        self.text.extend(token.spelling(self.interner));
        if let Some(last) = self.last_token
            && (token.flags.contains(TokenFlags::SPACE_BEFORE) || self.would_join(last, start))
        {
            self.text.insert(start, b' ');
            start += 1;
        }
        self.last_token = Some(start);
    }

    /// Whether the tokens at these two offsets, which end the text, would not read back as two.
    fn would_join(&self, first: usize, second: usize) -> bool {
        let both = &self.text[first..];
        both == b".." || both == b"%:%" || first_token_length(both, self.dialect) != second - first
    }

    fn end_line(&mut self) {
        if self.last_token.take().is_some() {
            self.text.push(b'\n');
            self.line += 1;
        }
    }

    /// From the start of a line, moves to the line of `loc`.
    fn go_to(&mut self, loc: Loc) {
        if !self.has_line_markers || loc == Loc::NONE {
            return;
        }
        let position = self.sources.position(loc);
        match position.line.checked_sub(self.line) {
            Some(gap @ ..=LONGEST_GAP) if position.file == self.file => {
                self.text.extend(std::iter::repeat_n(b'\n', gap as usize));
                self.line = position.line;
            }
            _ => self.marker(loc, ""),
        }
    }

    fn marker(&mut self, loc: Loc, flag: &str) {
        if !self.has_line_markers {
            return;
        }
        let position = self.sources.position(loc);
        (self.file, self.line) = (position.file, position.line);
        let is_system = self.sources.is_system(self.sources.file_loc(loc));
        self.text.extend(format!("# {} ", self.line).bytes());
        self.text.extend(quote(self.file.as_bytes()));
        self.text.extend(flag.bytes());
        self.text
            .extend(if is_system { " 3\n" } else { "\n" }.bytes());
    }
}
