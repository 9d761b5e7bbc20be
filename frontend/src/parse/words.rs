//! What the grammars of OpenMP and OpenACC are made of: words, lists and looking ahead.
//!
//! A directive's tokens end at the end of its pragma or, in a metadirective, at a closing
//! parenthesis.

use std::ops::Range;

use super::{PResult, Parser};
use crate::diagnostic::{alternatives, nearest};
use crate::source::Loc;
use crate::token::{TokenFlags, TokenKind};

impl Parser<'_> {
    pub fn at_directive_end(&self) -> bool {
        matches!(
            self.peek().kind,
            TokenKind::PragmaEnd | TokenKind::RParen | TokenKind::Eof
        )
    }

    pub fn expect_directive_end(&mut self) -> PResult<()> {
        if self.at_directive_end() {
            Ok(())
        } else {
            Err(self.expected("the end of the directive"))
        }
    }

    /// The identifier or keyword that is `n` tokens ahead.
    pub fn word_ahead(&self, n: usize) -> Option<String> {
        let word = self.peek_nth(n).word()?;
        Some(self.sema.names.name(word).into_owned())
    }

    pub fn word(&mut self) -> PResult<(String, Loc)> {
        match self.word_ahead(0) {
            Some(word) => Ok((word, self.bump().loc)),
            None => Err(self.expected("a name")),
        }
    }

    pub fn at_word(&self, word: &str) -> bool {
        (self.peek().word()).is_some_and(|found| self.sema.names.bytes(found) == word.as_bytes())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.bump();
        }
        found
    }

    /// Takes a word only if this token follows it, as `strict` in `strict:` or `step` in `step(`.
    pub fn eat_word_before(&mut self, word: &str, next: TokenKind) -> bool {
        self.peek_nth(1).kind == next && self.eat_word(word)
    }

    /// One of a fixed set of words; `what` names the set, as in "schedule kind".
    pub fn one_of<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> PResult<T> {
        let spellings = || choices.iter().map(|choice| choice.0);
        let Some(word) = self.word_ahead(0) else {
            return Err(self.expected(&alternatives(spellings())));
        };
        let loc = self.bump().loc;
        if let Some(&(_, choice)) = choices.iter().find(|choice| choice.0 == word) {
            return Ok(choice);
        }
        let help = match nearest(&word, spellings()) {
            Some(meant) => format!("did you mean '{meant}'?"),
            None => format!("use {}", alternatives(spellings())),
        };
        let message = format!("unknown {what} '{word}'");
        Err(self.sema.fail_with_help(loc, message, help))
    }

    pub fn in_parentheses<T>(&mut self, parse: impl FnOnce(&mut Self) -> PResult<T>) -> PResult<T> {
        self.expect(TokenKind::LParen)?;
        let parsed = parse(self)?;
        self.expect(TokenKind::RParen)?;
        Ok(parsed)
    }

    pub fn in_optional_parentheses<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> PResult<T>,
    ) -> PResult<Option<T>> {
        let is_present = self.at(TokenKind::LParen);
        is_present.then(|| self.in_parentheses(parse)).transpose()
    }

    pub fn comma_separated<T>(
        &mut self,
        mut parse: impl FnMut(&mut Self) -> PResult<T>,
    ) -> PResult<Vec<T>> {
        let mut parsed = vec![parse(self)?];
        while self.eat(TokenKind::Comma) {
            parsed.push(parse(self)?);
        }
        Ok(parsed)
    }

    /// How far ahead the first token lies that `is_wanted`, or that closes the brackets around the
    /// cursor. It looks from `start` tokens ahead, and into no brackets and no `? :`.
    pub fn scan_ahead(&self, start: usize, is_wanted: impl Fn(TokenKind) -> bool) -> usize {
        let (mut depth, mut conditionals) = (0usize, 0usize);
        let mut distance = start;
        loop {
            let kind = self.peek_nth(distance).kind;
            match kind {
                TokenKind::PragmaEnd | TokenKind::Eof => return distance,
                _ if depth == 0 && conditionals == 0 && is_wanted(kind) => return distance,
                TokenKind::LParen | TokenKind::LBracket | TokenKind::LBrace => depth += 1,
                TokenKind::RParen | TokenKind::RBracket | TokenKind::RBrace => match depth {
                    0 => return distance,
                    _ => depth -= 1,
                },
                TokenKind::Question if depth == 0 => conditionals += 1,
                TokenKind::Colon if depth == 0 => conditionals = conditionals.saturating_sub(1),
                _ => {}
            }
            distance += 1;
        }
    }

    /// Whether a colon follows in the same brackets, looking from `start` tokens ahead.
    pub fn colon_follows(&self, start: usize) -> bool {
        let distance = self.scan_ahead(start, |kind| kind == TokenKind::Colon);
        self.peek_nth(distance).kind == TokenKind::Colon
    }

    /// Moves to the token that closes the brackets or the pragma around the cursor.
    pub fn skip_to_closer(&mut self) {
        self.seek(self.position() + self.scan_ahead(0, |_| false));
    }

    pub fn spelling_of(&self, tokens: Range<usize>) -> String {
        let mut text = Vec::new();
        for token in self.tokens(tokens) {
            if token.flags.contains(TokenFlags::SPACE_BEFORE) && !text.is_empty() {
                text.push(b' ');
            }
            text.extend(token.spelling(self.sema.names));
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}
