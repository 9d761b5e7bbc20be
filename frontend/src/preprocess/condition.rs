//! The constant expressions of `#if`, which are computed in `intmax_t` and `uintmax_t`.

use super::{Preprocessor, Result};
use crate::constant::spelling::{Integer, code_units, split_quoted};
use crate::diagnostic::Diagnostic;
use crate::options::Standard;
use crate::symbol::{Keyword, Symbol};
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
    /// The operator `defined` or `!defined` that this is the value of, to recognise guards.
    query: Option<(Symbol, bool)>,
}

impl Value {
    fn new(bits: u64, is_unsigned: bool) -> Self {
        Self {
            bits,
            is_unsigned,
            query: None,
        }
    }

    fn truth(is_true: bool) -> Self {
        Self::new(is_true.into(), false)
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    /// The number that the bits stand for.
    fn exact(self) -> i128 {
        match self.is_unsigned {
            true => self.bits.into(),
            false => self.bits.cast_signed().into(),
        }
    }
}

const COMMA: u8 = 1;
const CONDITIONAL: u8 = 2;
const UNARY: u8 = 13;

fn precedence(kind: TokenKind) -> Option<u8> {
    use TokenKind::*;
    Some(match kind {
        Comma => COMMA,
        Question => CONDITIONAL,
        PipePipe => 3,
        AmpAmp => 4,
        Pipe => 5,
        Caret => 6,
        Amp => 7,
        EqEq | Ne => 8,
        Lt | Gt | Le | Ge => 9,
        Shl | Shr => 10,
        Plus | Minus => 11,
        Star | Slash | Percent => 12,
        _ => return None,
    })
}

impl Preprocessor<'_> {
    /// The truth of the rest of the line, and `X` if the line is just `!defined X`.
    pub(super) fn condition(&mut self) -> Result<(bool, Option<Symbol>)> {
        let uses = self.usage.uses;
        let (value, end) = self.expression(COMMA, true)?;
        if end.kind != TokenKind::Eof {
            return Err(self.expected("an operator", end));
        }
        // A test with a macro in it may be another the next time.
        let is_literal = self.usage.uses == uses;
        let absent = value
            .query
            .filter(|&(_, is_negated)| is_negated && is_literal);
        Ok((value.is_true(), absent.map(|(name, _)| name)))
    }

    /// An expression whose operators bind at least as tightly as `lowest`, and the token after it.
    /// One that is not `is_live` is passed over by `&&`, `||` or `?:`, and may divide by zero.
    fn expression(&mut self, lowest: u8, is_live: bool) -> Result<(Value, Token)> {
        let first = self.next();
        self.nested(first.loc, |this| {
            let (mut left, mut operator) = this.operand(first, is_live)?;
            while let Some(level) = precedence(operator.kind).filter(|&level| level >= lowest) {
                (left, operator) = this.operation(left, operator, level, is_live)?;
            }
            Ok((left, operator))
        })
    }

    fn operation(
        &mut self,
        left: Value,
        operator: Token,
        level: u8,
        is_live: bool,
    ) -> Result<(Value, Token)> {
        if operator.kind == TokenKind::Question {
            let (yes, colon) = self.expression(COMMA, is_live && left.is_true())?;
            if colon.kind != TokenKind::Colon {
                return Err(self.expected("':'", colon));
            }
            let (no, next) = self.expression(CONDITIONAL, is_live && !left.is_true())?;
            let bits = if left.is_true() { yes.bits } else { no.bits };
            return Ok((Value::new(bits, yes.is_unsigned || no.is_unsigned), next));
        }
        let needs_right = match operator.kind {
            TokenKind::AmpAmp => left.is_true(),
            TokenKind::PipePipe => !left.is_true(),
            _ => true,
        };
        let (right, next) = self.expression(level + 1, is_live && needs_right)?;
        if matches!(operator.kind, TokenKind::Slash | TokenKind::Percent)
            && !right.is_true()
            && is_live
        {
            return Err(Diagnostic::error(operator.loc, "division by zero in '#if'"));
        }
        Ok((apply(operator.kind, left, right), next))
    }

    /// The unary expression that starts with `token`, and the token after it.
    fn operand(&mut self, token: Token, is_live: bool) -> Result<(Value, Token)> {
        let value = match token.kind {
            TokenKind::Plus | TokenKind::Minus | TokenKind::Tilde | TokenKind::Bang => {
                let (operand, next) = self.expression(UNARY, is_live)?;
                let value = match token.kind {
                    TokenKind::Minus => {
                        Value::new(operand.bits.wrapping_neg(), operand.is_unsigned)
                    }
                    TokenKind::Tilde => Value::new(!operand.bits, operand.is_unsigned),
                    TokenKind::Bang => Value {
                        query: operand.query.map(|(name, is_negated)| (name, !is_negated)),
                        ..Value::truth(!operand.is_true())
                    },
                    _ => operand,
                };
                return Ok((value, next));
            }
            TokenKind::LParen => match self.expression(COMMA, is_live)? {
                (value, close) if close.kind == TokenKind::RParen => value,
                (_, other) => return Err(self.expected("')'", other)),
            },
            TokenKind::Number => self.integer(token)?,
            TokenKind::Char => (self.character(self.interner.bytes(token.symbol)))
                .ok_or_else(|| self.expected("a valid character constant", token))?,
            TokenKind::Identifier if token.symbol == Symbol::DEFINED => self.defined()?,
            TokenKind::Identifier => Value::truth(
                self.options.dialect.standard >= Standard::C23
                    && token.symbol.keyword() == Some(Keyword::True),
            ),
            _ => return Err(self.expected("a value", token)),
        };
        let next = self.next();
        if token.kind == TokenKind::Identifier && next.kind == TokenKind::LParen {
            let name = token.describe(self.interner);
            let message = format!("{name} is not a function-like macro");
            return Err(Diagnostic::error(token.loc, message));
        }
        Ok((value, next))
    }

    /// "defined" (name | "(" name ")")
    fn defined(&mut self) -> Result<Value> {
        let first = self.next_raw();
        let has_parentheses = first.kind == TokenKind::LParen;
        let name = if has_parentheses {
            self.next_raw()
        } else {
            first
        };
        if name.kind != TokenKind::Identifier {
            return Err(self.expected("a macro name", name));
        }
        if has_parentheses {
            self.expect_operand(TokenKind::RParen, "')'")?;
        }
        Ok(Value {
            query: Some((name.symbol, false)),
            ..Value::truth(self.macros.get(name.symbol).is_some())
        })
    }

    fn integer(&self, token: Token) -> Result<Value> {
        let integer = Integer::parse(self.interner.bytes(token.symbol))
            .map_err(|_| self.expected("an integer that fits in 64 bits", token))?;
        let bits = integer.value as u64;
        let is_unsigned = integer.is_unsigned || bits.cast_signed() < 0;
        Ok(Value::new(bits, is_unsigned))
    }

    fn character(&self, spelling: &[u8]) -> Option<Value> {
        let (prefix, text) = split_quoted(spelling);
        let mut units = Vec::new();
        let unit_size = if prefix.is_empty() { 1 } else { 4 };
        code_units(text, unit_size, |unit| units.push(unit)).ok()?;
        let last = *units.last()?;
        let signed = |value: i32| Value::new(i64::from(value).cast_unsigned(), false);
        Some(match prefix {
            b"" if units.len() > 1 => signed(
                units
                    .iter()
                    .fold(0, |value, &unit| value << 8 | i32::from(unit as u8)),
            ),
            b"" if self.options.char_is_signed() => signed((last as i8).into()),
            b"L" if self.options.target().wchar_is_signed() => signed(last.cast_signed()),
            _ => Value::new(last.into(), true),
        })
    }
}

fn apply(operator: TokenKind, left: Value, right: Value) -> Value {
    use TokenKind::*;
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let convert = |value: Value| Value::new(value.bits, is_unsigned).exact();
    let (a, b) = (convert(left), convert(right));
    let result = match operator {
        Shl | Shr => {
            // As in gcc, a negative count shifts the other way.
            let count = right.exact().unsigned_abs().min(64) as u32;
            let shifted = match (operator == Shl) == (right.exact() >= 0) {
                true => left.exact().wrapping_shl(count),
                false => left.exact() >> count,
            };
            return Value::new(shifted as u64, left.is_unsigned);
        }
        Lt => return Value::truth(a < b),
        Gt => return Value::truth(a > b),
        Le => return Value::truth(a <= b),
        Ge => return Value::truth(a >= b),
        EqEq => return Value::truth(a == b),
        Ne => return Value::truth(a != b),
        AmpAmp => return Value::truth(a != 0 && b != 0),
        PipePipe => return Value::truth(a != 0 || b != 0),
        Plus => a + b,
        Minus => a - b,
        Star => a.wrapping_mul(b),
        Slash => a.checked_div(b).unwrap_or(0),
        Percent => a.checked_rem(b).unwrap_or(0),
        Amp => a & b,
        Caret => a ^ b,
        Pipe => a | b,
        _ => return Value::new(right.bits, right.is_unsigned),
    };
    Value::new(result as u64, is_unsigned)
}
