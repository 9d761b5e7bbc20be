//! Reporting syntax errors, and finding where to go on after one.

use super::{PResult, Parser, Reported};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::{TokenFlags, TokenKind};

impl Parser<'_> {
    #[cold]
    pub fn fail(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        if !self.has_given_up {
            self.sema.error(loc, message);
        }
        Reported
    }

    /// Reports that `what` should stand at the cursor.
    #[cold]
    pub fn expected(&mut self, what: &str) -> Reported {
        let found = self.current.describe(self.sema.names);
        let message = format!("expected {what}, found {found}");
        if self.at(TokenKind::Eof) && !self.is_in_excerpt {
            self.fail(self.end_of_previous_token(), message);
            self.has_given_up = true;
            return Reported;
        }
        self.fail(self.current.loc, message)
    }

    /// Reports an error at the cursor, and reads no further.
    #[cold]
    pub(super) fn give_up(&mut self, message: String) -> Reported {
        self.fail(self.current.loc, message);
        self.has_given_up = true;
        self.seek(usize::MAX);
        Reported
    }

    pub fn must_stop(&self) -> bool {
        self.has_given_up || self.sema.diagnostics.is_full()
    }

    fn end_of_previous_token(&self) -> Loc {
        let Some(previous) = self.position.checked_sub(1).map(|at| self.tokens[at]) else {
            return self.current.loc;
        };
        let spelling = previous.spelling(self.sema.names);
        let is_written_there = self.sema.sources.macro_step(previous.loc).is_none()
            && (self.sema.sources.text_at(previous.loc))
                .is_some_and(|(text, _, offset)| text.bytes()[offset..].starts_with(spelling));
        match is_written_there {
            true => previous.loc.offset(spelling.len()),
            false => previous.loc,
        }
    }

    /// Takes the `;` that ends a statement or declaration. One that is missing at the end of a line
    /// is reported there, and parsing goes on as if it had been written.
    #[inline]
    pub(super) fn semicolon(&mut self) -> PResult<()> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        let ends_line = self.current.flags.contains(TokenFlags::LINE_START)
            || matches!(
                self.current.kind,
                TokenKind::RBrace | TokenKind::PragmaStart
            );
        if !ends_line || matches!(self.current.kind, TokenKind::Eof | TokenKind::LBrace) {
            return Err(self.expected("';'"));
        }
        let found = self.current.describe(self.sema.names);
        self.fail(
            self.end_of_previous_token(),
            format!("expected ';' before {found}"),
        );
        Ok(())
    }

    /// Parses one statement, member or declaration of a list. After an error, moves to the next.
    pub(super) fn recovering(&mut self, item: impl FnOnce(&mut Self) -> PResult<()>) {
        let (start, checkpoint) = (self.position, self.sema.checkpoint());
        if item(self).is_err() {
            self.sema.rewind(checkpoint);
            self.skip_item(start);
        }
    }

    /// Moves past the end of the faulty item that begins at `start`.
    #[cold]
    fn skip_item(&mut self, start: usize) {
        if self.must_stop() {
            return self.seek(usize::MAX);
        }
        let error = self.position;
        let is_pragma = self.tokens[start].kind == TokenKind::PragmaStart;
        if is_pragma && self.skip_open_pragma(start) {
            return;
        }
        // A directive can be refused after its statement has been read.
        if is_pragma && error > start && self.follows_item() {
            return;
        }
        self.seek(start);
        self.skip_to_end_of_item(error);
        if self.position == start {
            self.bump();
        }
        self.eat_keyword(Keyword::Else);
    }

    fn follows_item(&self) -> bool {
        use TokenKind::{PragmaEnd, RBrace, Semicolon};
        matches!(
            self.tokens[self.position - 1].kind,
            PragmaEnd | RBrace | Semicolon
        )
    }

    /// If the cursor is within a pragma, moves past its end.
    fn skip_open_pragma(&mut self, start: usize) -> bool {
        use TokenKind::{Eof, PragmaEnd, PragmaStart};
        let mut kinds = self.tokens[start..self.position].iter().map(|it| it.kind);
        let is_open =
            kinds.rfind(|kind| matches!(kind, PragmaStart | PragmaEnd)) == Some(PragmaStart);
        while is_open && !matches!(self.bump().kind, PragmaEnd | Eof) {}
        is_open
    }

    /// Moves past the first outermost `;` or `}` that is not before `error`. Parentheses are often
    /// the very fault, so only those of a `for` count.
    fn skip_to_end_of_item(&mut self, error: usize) {
        let (mut braces, mut for_parentheses) = (0_usize, 0_usize);
        loop {
            let is_past_error = self.position >= error;
            match self.current.kind {
                TokenKind::Eof => return,
                TokenKind::RBrace if braces == 0 => return,
                TokenKind::LBrace => (braces, for_parentheses) = (braces + 1, 0),
                TokenKind::RBrace => {
                    (braces, for_parentheses) = (braces - 1, 0);
                    let goes_on = self.peek_nth(1).kind.punctuator().is_some();
                    if braces == 0 && is_past_error && !goes_on {
                        self.bump();
                        return;
                    }
                }
                TokenKind::Keyword(Keyword::For) if self.peek_nth(1).kind == TokenKind::LParen => {
                    self.bump();
                    for_parentheses = 1;
                }
                TokenKind::LParen if for_parentheses > 0 => for_parentheses += 1,
                TokenKind::RParen => for_parentheses = for_parentheses.saturating_sub(1),
                TokenKind::Semicolon if braces == 0 && for_parentheses == 0 && is_past_error => {
                    self.bump();
                    return;
                }
                _ => {}
            }
            self.bump();
        }
    }

    /// How far ahead the token lies that follows the brackets which open `start` tokens ahead.
    pub(super) fn distance_past_brackets(&self, start: usize) -> usize {
        let mut depth = 0_usize;
        let mut distance = start;
        loop {
            match self.peek_nth(distance).kind {
                TokenKind::Eof | TokenKind::PragmaEnd => return distance,
                TokenKind::LParen | TokenKind::LBracket | TokenKind::LBrace => depth += 1,
                TokenKind::RParen | TokenKind::RBracket | TokenKind::RBrace => {
                    depth = depth.saturating_sub(1);
                }
                _ => {}
            }
            distance += 1;
            if depth == 0 {
                return distance;
            }
        }
    }
}
