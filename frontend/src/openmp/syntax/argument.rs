//! The simplest arguments of clauses: expressions, constants and variables.

use crate::ast::ExprId;
use crate::diagnostic::Reported;
use crate::openmp::check::argument::{
    check_alignment, check_constant, check_integer, check_positive, find_variable,
};
use crate::openmp::header::item::Named;
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;
use crate::types::TypeId;

/// An expression, as a value.
pub fn value_argument(parser: &mut Parser) -> PResult<ExprId> {
    let expr = parser.assignment_expression()?;
    let value = parser.sema.value(expr);
    if parser.sema.unit[value].ty.is_error() {
        return Err(Reported);
    }
    Ok(value)
}

pub fn condition_argument(parser: &mut Parser) -> PResult<ExprId> {
    let value = value_argument(parser)?;
    Ok(parser.sema.condition(value))
}

/// An expression of any integer type, converted to `ty`.
pub fn integer_argument(parser: &mut Parser, ty: TypeId) -> PResult<ExprId> {
    let loc = parser.peek().loc;
    let value = value_argument(parser)?;
    check_integer(&mut parser.sema, value, ty, loc)
}

/// Like [`integer_argument`], but refuses a constant that is not positive.
pub fn positive_argument(parser: &mut Parser, what: &str, ty: TypeId) -> PResult<ExprId> {
    let loc = parser.peek().loc;
    let value = integer_argument(parser, ty)?;
    check_positive(&mut parser.sema, value, what, loc)
}

pub fn constant_argument(parser: &mut Parser, what: &str) -> PResult<i64> {
    let loc = parser.peek().loc;
    let value = integer_argument(parser, TypeId::LONG)?;
    check_constant(&mut parser.sema, value, what, loc)
}

pub fn positive_constant(parser: &mut Parser, what: &str) -> PResult<u64> {
    let loc = parser.peek().loc;
    let value = positive_argument(parser, what, TypeId::LONG)?;
    Ok(check_constant(&mut parser.sema, value, what, loc)? as u64)
}

pub fn alignment_argument(parser: &mut Parser, what: &str) -> PResult<u64> {
    let loc = parser.peek().loc;
    let align = positive_constant(parser, what)?;
    check_alignment(&mut parser.sema, align, what, loc)
}

/// The name of a whole variable.
pub fn named_variable(parser: &mut Parser) -> PResult<Named> {
    use TokenKind::{Arrow, Dot, LBracket};
    let token = parser.identifier()?;
    let named = find_variable(&mut parser.sema, token.symbol, token.loc)?;
    if matches!(parser.peek().kind, Dot | Arrow | LBracket) {
        let name = parser.sema.quote(token.symbol);
        let message = format!("only the whole of {name} can be listed here, not a part");
        return Err(parser.fail(token.loc, message));
    }
    Ok(named)
}

pub fn used_variable(parser: &mut Parser) -> PResult<Named> {
    let named = named_variable(parser)?;
    parser.sema.unit[named.var].is_referenced = true;
    Ok(named)
}

pub fn variable_list(parser: &mut Parser) -> PResult<Vec<Named>> {
    parser.comma_separated(used_variable)
}

/// Refuses a word at the cursor that OpenMP 6.0 allows there, and forkcc does not.
pub fn refuse_unsupported(parser: &mut Parser, words: &[&str]) -> PResult<()> {
    match words.iter().find(|word| parser.at_word(word)) {
        Some(word) => Err(parser.fail(parser.peek().loc, format!("'{word}' is not supported"))),
        None => Ok(()),
    }
}
