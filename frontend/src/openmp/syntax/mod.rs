//! The grammar of a directive's own tokens: its name, its clauses and their arguments.
//!
//! This module holds the pieces that all of them are made of. A directive's tokens end at the end
//! of its pragma or, in an attribute or a metadirective, at a closing parenthesis.

mod clause;
mod data;
mod depend;
mod header;
mod item;

pub use clause::{Argument, Binding, Clause, Order};
pub use data::{Attribute, DataItem, ReductionModifier};
pub use depend::{Doacross, SinkTerm};
pub(super) use header::find_argument;
pub use header::{Header, Operand};
pub use item::{ListItem, Section};

use super::table::alternatives;
use crate::ast::{ExprId, VarId};
use crate::diagnostic::nearest;
use crate::parse::{PResult, Parser, Reported};
use crate::sema::Entity;
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// A variable, where a directive names it.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub var: VarId,
    pub loc: Loc,
}

impl Parser<'_> {
    pub(crate) fn at_directive_end(&self) -> bool {
        matches!(
            self.peek().kind,
            TokenKind::PragmaEnd | TokenKind::RParen | TokenKind::Eof
        )
    }

    pub(super) fn expect_directive_end(&mut self) -> PResult<()> {
        if self.at_directive_end() {
            Ok(())
        } else {
            Err(self.expected("the end of the directive"))
        }
    }

    /// The identifier or keyword that is `n` tokens ahead.
    pub(super) fn word_ahead(&self, n: usize) -> Option<String> {
        let word = self.peek_nth(n).word()?;
        Some(self.sema.names.name(word).into_owned())
    }

    pub(crate) fn word(&mut self) -> PResult<(String, Loc)> {
        match self.word_ahead(0) {
            Some(word) => Ok((word, self.bump().loc)),
            None => Err(self.expected("a name")),
        }
    }

    pub(crate) fn at_word(&self, word: &str) -> bool {
        (self.peek().word()).is_some_and(|found| self.sema.names.bytes(found) == word.as_bytes())
    }

    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.bump();
        }
        found
    }

    /// Takes a word only if this token follows it, as `strict` in `strict:` or `step` in `step(`.
    pub(super) fn eat_word_before(&mut self, word: &str, next: TokenKind) -> bool {
        self.peek_nth(1).kind == next && self.eat_word(word)
    }

    /// One of a fixed set of words; `what` names the set, as in "schedule kind".
    pub(crate) fn one_of<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> PResult<T> {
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
        Err(self.fail_with_help(loc, message, help))
    }

    pub(crate) fn in_parentheses<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> PResult<T>,
    ) -> PResult<T> {
        self.expect(TokenKind::LParen)?;
        let parsed = parse(self)?;
        self.expect(TokenKind::RParen)?;
        Ok(parsed)
    }

    pub(super) fn in_optional_parentheses<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> PResult<T>,
    ) -> PResult<Option<T>> {
        let is_present = self.at(TokenKind::LParen);
        is_present.then(|| self.in_parentheses(parse)).transpose()
    }

    pub(crate) fn comma_separated<T>(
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
    pub(super) fn scan_ahead(&self, start: usize, is_wanted: impl Fn(TokenKind) -> bool) -> usize {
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
    pub(super) fn colon_follows(&self, start: usize) -> bool {
        let distance = self.scan_ahead(start, |kind| kind == TokenKind::Colon);
        self.peek_nth(distance).kind == TokenKind::Colon
    }

    /// Moves to the token that closes the brackets or the pragma around the cursor.
    pub(super) fn skip_to_closer(&mut self) {
        self.seek(self.position() + self.scan_ahead(0, |_| false));
    }

    /// An expression, as a value.
    pub(super) fn value_argument(&mut self) -> PResult<ExprId> {
        let expr = self.assignment_expression()?;
        let value = self.sema.value(expr);
        if self.sema.unit[value].ty.is_error() {
            return Err(Reported);
        }
        Ok(value)
    }

    pub(crate) fn condition_argument(&mut self) -> PResult<ExprId> {
        let value = self.value_argument()?;
        Ok(self.sema.condition(value))
    }

    /// An expression of any integer type, converted to `ty`.
    pub(crate) fn integer_argument(&mut self, ty: TypeId) -> PResult<ExprId> {
        let loc = self.peek().loc;
        let value = self.value_argument()?;
        let found = self.sema.unit[value].ty;
        if !self.sema.unit.types.is_integer(found) {
            let found = self.sema.display(found);
            return Err(self.fail(loc, format!("expected an integer, found type '{found}'")));
        }
        Ok(self.sema.convert(value, ty))
    }

    /// Like [`Self::integer_argument`], but refuses a constant that is not positive.
    pub(super) fn positive_argument(&mut self, what: &str, ty: TypeId) -> PResult<ExprId> {
        let loc = self.peek().loc;
        let value = self.integer_argument(ty)?;
        match self.sema.int_constant(value) {
            Some(number) if number <= 0 => {
                Err(self.fail(loc, format!("'{what}' must be positive, not {number}")))
            }
            _ => Ok(value),
        }
    }

    pub(super) fn constant_argument(&mut self, what: &str) -> PResult<i64> {
        let loc = self.peek().loc;
        let value = self.integer_argument(TypeId::LONG)?;
        match self.sema.int_constant(value) {
            Some(number) => Ok(number as i64),
            None => Err(self.fail(loc, format!("'{what}' needs an integer constant"))),
        }
    }

    pub(crate) fn positive_constant(&mut self, what: &str) -> PResult<u64> {
        let loc = self.peek().loc;
        match self.constant_argument(what)? {
            number @ 1.. => Ok(number as u64),
            number => Err(self.fail(loc, format!("'{what}' must be positive, not {number}"))),
        }
    }

    pub(super) fn alignment_argument(&mut self, what: &str) -> PResult<u64> {
        const LARGEST: u64 = 1 << 28;
        let loc = self.peek().loc;
        let align = self.positive_constant(what)?;
        if !align.is_power_of_two() || align > LARGEST {
            let message = format!("'{what}' must be a power of two up to {LARGEST}, not {align}");
            return Err(self.fail(loc, message));
        }
        Ok(align)
    }

    /// The name of a whole variable.
    pub(super) fn named_variable(&mut self) -> PResult<Named> {
        let token = self.identifier()?;
        let loc = token.loc;
        let name = self.sema.names.name(token.symbol).into_owned();
        let var = match self.sema.lookup(token.symbol) {
            Some(Entity::Variable(var)) => var,
            Some(Entity::Error) => return Err(Reported),
            Some(_) => return Err(self.fail(loc, format!("'{name}' is not a variable"))),
            None => {
                let place = self.sema.identifier(token.symbol, loc);
                return Err(match self.sema.unit[place].ty.is_error() {
                    true => Reported,
                    false => self.fail(loc, format!("'{name}' can only be shared")),
                });
            }
        };
        use TokenKind::{Arrow, Dot, LBracket};
        if matches!(self.peek().kind, Dot | Arrow | LBracket) {
            let message = format!("only the whole of '{name}' can be listed here, not a part");
            return Err(self.fail(loc, message));
        }
        Ok(Named { var, loc })
    }

    fn used_variable(&mut self) -> PResult<Named> {
        let named = self.named_variable()?;
        self.sema.unit[named.var].is_referenced = true;
        Ok(named)
    }

    pub(crate) fn variable_list(&mut self) -> PResult<Vec<Named>> {
        self.comma_separated(Self::used_variable)
    }
}
