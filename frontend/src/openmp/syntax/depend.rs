//! The clauses that order tasks and iterations: `depend`, `affinity` and `doacross`.

use super::argument::{integer_argument, named_variable, value_argument};
use super::item::{list_item, list_items};
use crate::ast::ExprId;
use crate::ast::directive::{DependClause, DependKind, Dependence, IteratorRange};
use crate::openmp::check::depend::{
    check_depend_object, check_iterators, check_sink_offset, declare_iterator, dependence_on,
};
use crate::openmp::header::clause::{Argument, Doacross, SinkTerm};
use crate::openmp::table::ClauseName;
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;
use crate::types::TypeId;

const KINDS: &[(&str, DependKind)] = &[
    ("in", DependKind::In),
    ("out", DependKind::Out),
    ("inout", DependKind::InOut),
    ("mutexinoutset", DependKind::MutexInOutSet),
    ("inoutset", DependKind::InOutSet),
];

pub fn depend_kind(parser: &mut Parser) -> PResult<DependKind> {
    parser.one_of("dependence type", KINDS)
}

/// `depend([iterator(...) ,] kind : list)`
pub fn depend_argument(parser: &mut Parser) -> PResult<DependClause> {
    let mut iterators = Vec::new();
    if parser.at_word("iterator") {
        iterators = iterator_modifier(parser)?;
        parser.expect(TokenKind::Comma)?;
    }
    if parser.at_word("source") || parser.at_word("sink") {
        let (word, loc) = parser.word()?;
        return Err(parser.fail(loc, format!("'depend({word})' belongs on 'ordered'")));
    }
    let names_objects = parser.eat_word("depobj");
    let kind = (!names_objects).then(|| depend_kind(parser)).transpose()?;
    parser.expect(TokenKind::Colon)?;
    let dependences = parser.comma_separated(|parser| match kind {
        Some(kind) => dependence(parser, kind),
        None => {
            let object = depend_object(parser)?;
            Ok(Dependence::Object(parser.sema.value(object)))
        }
    })?;
    Ok(DependClause {
        iterators,
        dependences,
    })
}

fn dependence(parser: &mut Parser, kind: DependKind) -> PResult<Dependence> {
    let loc = parser.peek().loc;
    if parser.eat_word("omp_all_memory") {
        return match kind {
            DependKind::Out | DependKind::InOut => Ok(Dependence::AllMemory),
            _ => Err(parser.fail(loc, "'omp_all_memory' needs 'out' or 'inout'")),
        };
    }
    let item = list_item(parser)?;
    dependence_on(&mut parser.sema, &item, kind)
}

/// An lvalue of type `omp_depend_t`.
pub fn depend_object(parser: &mut Parser) -> PResult<ExprId> {
    let item = list_item(parser)?;
    check_depend_object(&mut parser.sema, &item)
}

/// `affinity([iterator(...) :] list)`, a hint of which libomp makes no use.
pub fn affinity_argument(parser: &mut Parser) -> PResult<Argument> {
    if parser.at_word("iterator") && parser.colon_follows(0) {
        iterator_modifier(parser)?;
        parser.expect(TokenKind::Colon)?;
    }
    list_items(parser)?;
    Ok(Argument::None)
}

/// `iterator([type] name = begin : end [: step], ...)`, declared in the current scope.
pub fn iterator_modifier(parser: &mut Parser) -> PResult<Vec<IteratorRange>> {
    parser.bump();
    let ranges = parser.in_parentheses(|parser| parser.comma_separated(iterator_range))?;
    check_iterators(&mut parser.sema, ranges)
}

fn iterator_range(parser: &mut Parser) -> PResult<IteratorRange> {
    let is_typed = parser.peek_nth(1).kind != TokenKind::Eq;
    let ty = if is_typed {
        parser.type_name()?
    } else {
        TypeId::INT
    };
    let name = parser.identifier()?;
    parser.expect(TokenKind::Eq)?;
    let begin = value_argument(parser)?;
    parser.expect(TokenKind::Colon)?;
    let end = value_argument(parser)?;
    let step = if parser.eat(TokenKind::Colon) {
        integer_argument(parser, TypeId::LONG)?
    } else {
        parser.sema.int(1, TypeId::LONG, name.loc)
    };
    declare_iterator(
        &mut parser.sema,
        name.symbol,
        ty,
        [begin, end, step],
        name.loc,
    )
}

/// `doacross(source : [omp_cur_iteration])` or `doacross(sink : vector)`, and the same as
/// `depend` spells it.
pub fn doacross_argument(parser: &mut Parser, clause: ClauseName) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let is_sink = parser.one_of("doacross type", &[("sink", true), ("source", false)])?;
    if is_sink || clause == ClauseName::Doacross {
        parser.expect(TokenKind::Colon)?;
    } else {
        parser.eat(TokenKind::Colon);
    }
    let is_current = parser.eat_word("omp_cur_iteration");
    Ok(Argument::Doacross(match (is_sink, is_current) {
        (false, _) => Doacross::Source,
        (true, false) => Doacross::Sink(loc, parser.comma_separated(sink_term)?),
        (true, true) if sink_offset(parser)? == -1 => Doacross::SinkOnPrevious,
        (true, true) => {
            return Err(parser.fail(loc, "a sink can wait only for 'omp_cur_iteration - 1'"));
        }
    }))
}

fn sink_term(parser: &mut Parser) -> PResult<SinkTerm> {
    Ok(SinkTerm {
        variable: named_variable(parser)?,
        offset: sink_offset(parser)?,
    })
}

/// What follows the variable, read as an expression that starts with a sign.
fn sink_offset(parser: &mut Parser) -> PResult<i64> {
    if !parser.at(TokenKind::Plus) && !parser.at(TokenKind::Minus) {
        return Ok(0);
    }
    let loc = parser.peek().loc;
    let offset = value_argument(parser)?;
    check_sink_offset(&mut parser.sema, offset, loc)
}
