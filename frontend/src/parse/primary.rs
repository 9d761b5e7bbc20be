//! Primary expressions, among them the builtins that take a type.

use smallvec::SmallVec;

use super::{PResult, Parser};
use crate::ast::{ExprId, ExprKind};
use crate::sema::TypedBuiltin;
use crate::source::Loc;
use crate::symbol::{Keyword, Symbol};
use crate::token::TokenKind;
use crate::types::TypeId;

impl Parser<'_> {
    #[inline]
    pub(super) fn primary_expression(&mut self) -> PResult<ExprId> {
        let token = self.current;
        let (symbol, loc) = (token.symbol, token.loc);
        let expr = match self.meaning(token) {
            TokenKind::Identifier => {
                self.bump();
                if self.at(TokenKind::LParen) && self.sema.lookup(symbol).is_none() {
                    return self.undeclared_callee(symbol, loc);
                }
                return Ok(self.sema.identifier(symbol, loc));
            }
            TokenKind::LParen if self.peek_nth(1).kind == TokenKind::LBrace => {
                return self.parenthesized(Self::statement_expression);
            }
            TokenKind::LParen => return self.parenthesized(Self::expression),
            TokenKind::String => return self.string_expression(),
            TokenKind::Keyword(Keyword::Generic) => {
                self.bump();
                return self.parenthesized(|parser| parser.generic_selection(loc));
            }
            TokenKind::Number => self.sema.number(symbol, loc),
            TokenKind::Char => self.sema.character(symbol, loc),
            TokenKind::Keyword(Keyword::True) => self.sema.int(1, TypeId::BOOL, loc),
            TokenKind::Keyword(Keyword::False) => self.sema.int(0, TypeId::BOOL, loc),
            TokenKind::Keyword(Keyword::Nullptr) => self.sema.int(0, TypeId::VOID_POINTER, loc),
            _ => return Err(self.expected("an expression")),
        };
        self.bump();
        Ok(expr)
    }

    /// Adjacent string literals.
    fn string_expression(&mut self) -> PResult<ExprId> {
        let first = self.expect(TokenKind::String)?;
        let mut pieces: SmallVec<[_; 4]> = smallvec::smallvec![(first.symbol, first.loc)];
        while self.at(TokenKind::String) {
            let next = self.bump();
            pieces.push((next.symbol, next.loc));
        }
        Ok(self.sema.string(&pieces))
    }

    /// The bytes of a string literal that is not wide, without its terminator.
    pub fn string_literal(&mut self) -> PResult<Vec<u8>> {
        let expr = self.string_expression()?;
        let ExprKind::String(id) = self.sema.unit[expr].kind else {
            return Err(super::Reported);
        };
        let literal = &self.sema.unit[id];
        match literal.bytes.split_last() {
            Some((_, text)) if literal.unit_size == 1 => Ok(text.to_vec()),
            _ => Err(self.fail(
                self.sema.unit[expr].loc,
                "a wide string is not allowed here",
            )),
        }
    }

    /// A call of a builtin, or the name of a function that the call after it declares.
    fn undeclared_callee(&mut self, name: Symbol, loc: Loc) -> PResult<ExprId> {
        if let Some(builtin) = TypedBuiltin::named(self.sema.names.bytes(name)) {
            return self.parenthesized(|parser| parser.typed_builtin(builtin, loc));
        }
        if self.sema.is_builtin(name) {
            self.bump();
            let arguments = self.arguments()?;
            return Ok(self.sema.builtin_call(name, arguments, loc));
        }
        if self.sema.names.bytes(name).starts_with(b"__builtin_") {
            self.seek(self.position + self.distance_past_brackets(0));
            let message = format!("{} is not supported", self.sema.quote(name));
            return Ok(self.sema.reject(loc, message));
        }
        self.sema.declare_implicitly(name, loc);
        Ok(self.sema.identifier(name, loc))
    }

    fn typed_builtin(&mut self, builtin: TypedBuiltin, loc: Loc) -> PResult<ExprId> {
        let lengths = self.sema.pending_lengths.len();
        let result = match builtin {
            TypedBuiltin::VaArg | TypedBuiltin::ConvertVector => {
                let operand = self.assignment_expression()?;
                self.expect(TokenKind::Comma)?;
                let ty = self.type_name()?;
                let result = match builtin {
                    TypedBuiltin::VaArg => self.sema.va_arg(operand, ty, loc),
                    _ => self.sema.convert_vector(operand, ty, loc),
                };
                return Ok(self.sema.with_lengths(lengths, result));
            }
            TypedBuiltin::TypesCompatible => {
                let first = self.type_name()?;
                self.expect(TokenKind::Comma)?;
                let second = self.type_name()?;
                self.sema.types_compatible(first, second, loc)
            }
            TypedBuiltin::OffsetOf => {
                let ty = self.type_name()?;
                self.expect(TokenKind::Comma)?;
                let name = self.identifier()?;
                let object = self.sema.object_at_zero(ty, loc);
                let member = self.sema.member(object, name.symbol, name.loc);
                let place = self.postfix_operators(member)?;
                self.sema.offset_of(place, loc)
            }
        };
        self.sema.pending_lengths.truncate(lengths);
        Ok(result)
    }

    /// `(assignment-expression | type-name) (, (type-name | default) : assignment-expression)+`
    fn generic_selection(&mut self, loc: Loc) -> PResult<ExprId> {
        let lengths = self.sema.pending_lengths.len();
        let ty = if self.at_type_name() {
            self.type_name()?
        } else {
            let control = self.unevaluated(Self::assignment_expression)?;
            self.sema.value_type(control)
        };
        let (mut chosen, mut default) = (None, None);
        let mut earlier = Vec::new();
        self.expect(TokenKind::Comma)?;
        loop {
            let loc = self.current.loc;
            if self.eat_keyword(Keyword::Default) {
                if default.replace(self.association(false)?).is_some() {
                    self.fail(loc, "'_Generic' has more than one 'default'");
                }
            } else {
                let candidate = self.type_name()?;
                self.sema.check_association(candidate, &earlier, loc);
                earlier.push(candidate);
                let is_match = self.sema.unit.types.compatible(ty, candidate);
                let result = self.association(is_match)?;
                chosen = chosen.or(is_match.then_some(result));
            }
            if !self.list_continues(earlier.len())? {
                break;
            }
        }
        self.sema.pending_lengths.truncate(lengths);
        Ok(match chosen.or(default) {
            _ if ty.is_error() => self.sema.error_expr(loc),
            Some(result) => result,
            None => {
                let ty = self.sema.display(ty);
                self.sema
                    .reject(loc, format!("'_Generic' has no association for '{ty}'"))
            }
        })
    }

    fn association(&mut self, is_match: bool) -> PResult<ExprId> {
        self.expect(TokenKind::Colon)?;
        self.unevaluated_if(!is_match, Self::assignment_expression)
    }

    /// The block of `({ ... })`.
    fn statement_expression(&mut self) -> PResult<ExprId> {
        let loc = self.bump().loc;
        if self.sema.current_function().is_none() {
            return Err(self.fail(loc, "a statement expression must be inside a function"));
        }
        let mut items = Vec::new();
        self.scoped(|parser| {
            parser.sema.begin_statement_expression(loc);
            parser.block_items(&mut items)
        })?;
        Ok(self.sema.statement_expression(items, loc))
    }
}
