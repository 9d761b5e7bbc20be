//! The operators of expressions.

use super::{PResult, Parser};
use crate::ast::{BinaryOp, ExprId, UnaryOp};
use crate::constant::literal_truth;
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    And,
    Or,
}

/// An infix operator with its precedence, which is greater if it binds tighter.
#[inline]
fn infix(kind: TokenKind) -> Option<(Infix, u8)> {
    let (op, precedence) = match kind {
        TokenKind::PipePipe => return Some((Infix::Or, 1)),
        TokenKind::AmpAmp => return Some((Infix::And, 2)),
        TokenKind::Pipe => (BinaryOp::BitOr, 3),
        TokenKind::Caret => (BinaryOp::BitXor, 4),
        TokenKind::Amp => (BinaryOp::BitAnd, 5),
        TokenKind::EqEq => (BinaryOp::Equal, 6),
        TokenKind::Ne => (BinaryOp::NotEqual, 6),
        TokenKind::Lt => (BinaryOp::Less, 7),
        TokenKind::Le => (BinaryOp::LessEqual, 7),
        TokenKind::Gt => (BinaryOp::Greater, 7),
        TokenKind::Ge => (BinaryOp::GreaterEqual, 7),
        TokenKind::Shl => (BinaryOp::ShiftLeft, 8),
        TokenKind::Shr => (BinaryOp::ShiftRight, 8),
        TokenKind::Plus => (BinaryOp::Add, 9),
        TokenKind::Minus => (BinaryOp::Subtract, 9),
        TokenKind::Star => (BinaryOp::Multiply, 10),
        TokenKind::Slash => (BinaryOp::Divide, 10),
        TokenKind::Percent => (BinaryOp::Remainder, 10),
        _ => return None,
    };
    Some((Infix::Binary(op), precedence))
}

#[inline]
fn compound_assignment(kind: TokenKind) -> Option<BinaryOp> {
    Some(match kind {
        TokenKind::PlusEq => BinaryOp::Add,
        TokenKind::MinusEq => BinaryOp::Subtract,
        TokenKind::StarEq => BinaryOp::Multiply,
        TokenKind::SlashEq => BinaryOp::Divide,
        TokenKind::PercentEq => BinaryOp::Remainder,
        TokenKind::ShlEq => BinaryOp::ShiftLeft,
        TokenKind::ShrEq => BinaryOp::ShiftRight,
        TokenKind::AmpEq => BinaryOp::BitAnd,
        TokenKind::CaretEq => BinaryOp::BitXor,
        TokenKind::PipeEq => BinaryOp::BitOr,
        _ => return None,
    })
}

/// What `sizeof` or `_Alignof` measures.
enum Measured {
    Type(TypeId),
    Expr(ExprId),
}

impl Parser<'_> {
    /// `assignment-expression (, assignment-expression)*`
    pub fn expression(&mut self) -> PResult<ExprId> {
        let mut left = self.assignment_expression()?;
        while self.at(TokenKind::Comma) {
            let loc = self.chained_operator()?;
            let right = self.assignment_expression()?;
            left = self.sema.comma(left, right, loc);
        }
        Ok(left)
    }

    /// `conditional-expression (assignment-operator assignment-expression)?`
    pub fn assignment_expression(&mut self) -> PResult<ExprId> {
        self.nested(|parser| {
            let target = parser.conditional_chain()?;
            let op = compound_assignment(parser.current.kind);
            if op.is_none() && !parser.at(TokenKind::Eq) {
                return Ok(target);
            }
            let loc = parser.bump().loc;
            let value = parser.assignment_expression()?;
            Ok(match op {
                Some(op) => parser.sema.compound_assign(op, target, value, loc),
                None => parser.sema.assign(target, value, loc),
            })
        })
    }

    pub fn conditional_expression(&mut self) -> PResult<ExprId> {
        self.nested(Self::conditional_chain)
    }

    /// `(binary-expression ? expression? :)* binary-expression`
    fn conditional_chain(&mut self) -> PResult<ExprId> {
        let mut last = self.binary_expression(1)?;
        if !self.at(TokenKind::Question) {
            return Ok(last);
        }
        let mut choices = Vec::new();
        let mut is_decided = false;
        while self.at(TokenKind::Question) {
            let loc = self.chained_operator()?;
            let holds = literal_truth(&self.sema.unit, last);
            let then = match self.at(TokenKind::Colon) {
                true => None,
                false => {
                    Some(self.unevaluated_if(is_decided || holds == Some(false), Self::expression)?)
                }
            };
            self.expect(TokenKind::Colon)?;
            choices.push((last, then, loc));
            is_decided |= holds == Some(true);
            last = self.unevaluated_if(is_decided, |parser| parser.binary_expression(1))?;
        }
        for (condition, then, loc) in choices.into_iter().rev() {
            last = match then {
                Some(then) => self.sema.conditional(condition, then, last, loc),
                None => self.sema.first_nonzero(condition, last, loc),
            };
        }
        Ok(last)
    }

    /// Operands joined by the operators whose precedence is at least `lowest`.
    fn binary_expression(&mut self, lowest: u8) -> PResult<ExprId> {
        let mut left = self.unary_expression()?;
        while let Some((operator, precedence)) = infix(self.current.kind)
            && precedence >= lowest
        {
            let loc = self.chained_operator()?;
            let is_decided = match operator {
                Infix::Binary(_) => false,
                Infix::And => literal_truth(&self.sema.unit, left) == Some(false),
                Infix::Or => literal_truth(&self.sema.unit, left) == Some(true),
            };
            let right = self.unevaluated_if(is_decided, |parser| {
                parser.binary_expression(precedence + 1)
            })?;
            left = match operator {
                Infix::Binary(op) => self.sema.binary(op, left, right, loc),
                Infix::And => self.sema.and(left, right, loc),
                Infix::Or => self.sema.or(left, right, loc),
            };
        }
        Ok(left)
    }

    /// A postfix expression after any prefix operators and casts.
    pub fn unary_expression(&mut self) -> PResult<ExprId> {
        let loc = self.current.loc;
        let op = match self.meaning(self.current) {
            TokenKind::Minus => UnaryOp::Negate,
            TokenKind::Tilde => UnaryOp::Complement,
            TokenKind::Bang => UnaryOp::Not,
            TokenKind::Keyword(Keyword::Real) => UnaryOp::Real,
            TokenKind::Keyword(Keyword::Imag) => UnaryOp::Imaginary,
            TokenKind::Keyword(Keyword::Extension) => return self.prefix_operand(),
            TokenKind::Keyword(Keyword::Sizeof) => return self.nested(Self::size_of),
            TokenKind::Keyword(Keyword::Alignof) => return self.nested(Self::align_of),
            TokenKind::LParen if self.starts_type_name(self.peek_nth(1)) => {
                return self.nested(Self::cast);
            }
            TokenKind::AmpAmp => {
                self.bump();
                let label = self.identifier()?;
                return Ok(self.sema.label_address(label.symbol, label.loc));
            }
            kind @ (TokenKind::Plus
            | TokenKind::Star
            | TokenKind::Amp
            | TokenKind::PlusPlus
            | TokenKind::MinusMinus) => {
                let operand = self.prefix_operand()?;
                return Ok(match kind {
                    TokenKind::Plus => self.sema.plus(operand, loc),
                    TokenKind::Star => self.sema.deref(operand, loc),
                    TokenKind::Amp => self.sema.address_of(operand, loc),
                    TokenKind::PlusPlus => self.sema.step(BinaryOp::Add, operand, false, loc),
                    _ => self.sema.step(BinaryOp::Subtract, operand, false, loc),
                });
            }
            _ => {
                let primary = self.primary_expression()?;
                return self.postfix_operators(primary);
            }
        };
        let operand = self.prefix_operand()?;
        Ok(self.sema.unary(op, operand, loc))
    }

    fn prefix_operand(&mut self) -> PResult<ExprId> {
        self.bump();
        self.nested(Self::unary_expression)
    }

    /// `( type-name ) unary-expression`, or a compound literal.
    fn cast(&mut self) -> PResult<ExprId> {
        let (loc, lengths) = (self.current.loc, self.sema.pending_lengths.len());
        let ty = self.parenthesized(Self::type_name)?;
        if self.at(TokenKind::LBrace) {
            return self.compound_literal(ty, lengths, loc);
        }
        let operand = self.unary_expression()?;
        let cast = self.sema.cast(operand, ty, loc);
        Ok(self.sema.with_lengths(lengths, cast))
    }

    /// The braces of a compound literal, and any postfix operators.
    fn compound_literal(&mut self, ty: TypeId, lengths: usize, loc: Loc) -> PResult<ExprId> {
        let var = self.sema.begin_compound_literal(ty, loc);
        self.initializer(var)?;
        let literal = self.sema.finish_compound_literal(var);
        let literal = self.sema.with_lengths(lengths, literal);
        self.postfix_operators(literal)
    }

    /// `( type-name )` or `unary-expression`
    fn measured(&mut self) -> PResult<Measured> {
        self.unevaluated(|parser| {
            if !parser.at(TokenKind::LParen) || !parser.starts_type_name(parser.peek_nth(1)) {
                return parser.unary_expression().map(Measured::Expr);
            }
            let (loc, lengths) = (parser.current.loc, parser.sema.pending_lengths.len());
            let ty = parser.parenthesized(Self::type_name)?;
            match parser.at(TokenKind::LBrace) {
                true => parser
                    .compound_literal(ty, lengths, loc)
                    .map(Measured::Expr),
                false => Ok(Measured::Type(ty)),
            }
        })
    }

    fn size_of(&mut self) -> PResult<ExprId> {
        let (loc, lengths) = (self.bump().loc, self.sema.pending_lengths.len());
        let size = match self.measured()? {
            Measured::Type(ty) => self.sema.size_of(ty, loc),
            Measured::Expr(operand) => self.sema.size_of_expression(operand, loc),
        };
        if self.sema.unit.int_value(size).is_some() {
            self.sema.pending_lengths.truncate(lengths);
        }
        Ok(self.sema.with_lengths(lengths, size))
    }

    fn align_of(&mut self) -> PResult<ExprId> {
        let (loc, lengths) = (self.bump().loc, self.sema.pending_lengths.len());
        let measured = self.measured()?;
        self.sema.pending_lengths.truncate(lengths);
        Ok(match measured {
            Measured::Type(ty) => self.sema.align_of(ty, loc),
            Measured::Expr(operand) => self.sema.align_of_expression(operand, loc),
        })
    }

    /// `([ expression ] | ( arguments ) | . name | -> name | ++ | --)*`
    #[inline]
    pub(super) fn postfix_operators(&mut self, mut operand: ExprId) -> PResult<ExprId> {
        use TokenKind::{Arrow, Dot, LBracket, LParen, MinusMinus, PlusPlus};
        while let kind @ (LBracket | LParen | Dot | Arrow | PlusPlus | MinusMinus) =
            self.current.kind
        {
            let loc = self.chained_operator()?;
            operand = match kind {
                LBracket => {
                    let index = self.expression()?;
                    self.expect(TokenKind::RBracket)?;
                    self.sema.subscript(operand, index, loc)
                }
                LParen => {
                    let arguments = self.arguments()?;
                    let loc = self.sema.unit[operand].loc;
                    self.sema.call(operand, arguments, loc)
                }
                Dot => {
                    let name = self.identifier()?;
                    self.sema.member(operand, name.symbol, name.loc)
                }
                Arrow => {
                    let name = self.identifier()?;
                    self.sema.pointed_member(operand, name.symbol, name.loc)
                }
                PlusPlus => self.sema.step(BinaryOp::Add, operand, true, loc),
                _ => self.sema.step(BinaryOp::Subtract, operand, true, loc),
            };
        }
        Ok(operand)
    }

    /// The arguments of a call, and its closing parenthesis.
    pub(super) fn arguments(&mut self) -> PResult<Vec<ExprId>> {
        let mut arguments = Vec::new();
        if self.eat(TokenKind::RParen) {
            return Ok(arguments);
        }
        loop {
            arguments.push(self.assignment_expression()?);
            if self.eat(TokenKind::RParen) {
                return Ok(arguments);
            }
            if !self.list_continues(arguments.len())? {
                return Err(self.expected("',' or ')'"));
            }
        }
    }
}
