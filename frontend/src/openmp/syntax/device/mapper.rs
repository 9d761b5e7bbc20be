//! `declare mapper`.

use super::clause::map_clause;
use crate::openmp::check::device::item::Listed;
use crate::openmp::check::device::mapper::{begin_mapper, check_mapper_type, define_mapper};
use crate::openmp::table::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;

/// `([name:] type variable) map(...) ...`
pub fn declare_mapper(parser: &mut Parser, loc: Loc) -> PResult<()> {
    parser.expect(TokenKind::LParen)?;
    let mut name = None;
    if parser.peek_nth(1).kind == TokenKind::Colon {
        name = mapper_name(parser)?;
        parser.bump();
    }
    let ty = parser.type_name()?;
    let variable = parser.identifier()?;
    parser.expect(TokenKind::RParen)?;
    let (ty, scope) = (
        check_mapper_type(&mut parser.sema, &parser.omp, name, ty, loc)?,
        parser.sema.scope(),
    );
    parser.scoped(|parser| {
        let var = parser
            .sema
            .declare_local(Some(variable.symbol), ty, variable.loc);
        let id = begin_mapper(&mut parser.sema, &mut parser.omp, (name, scope), var, loc);
        let listed = mapper_clauses(parser)?;
        define_mapper(&mut parser.sema, &parser.omp, id, listed)
    })
}

fn mapper_clauses(parser: &mut Parser) -> PResult<Vec<Listed>> {
    let mut all = Vec::new();
    while all.is_empty() || !parser.at_directive_end() {
        parser.one_of("clause", &[("map", ())])?;
        let items = |it: &mut Parser| map_clause(it, DirectiveName::DeclareMapper);
        all.extend(parser.scoped(|it| it.in_parentheses(items))?);
        parser.eat(TokenKind::Comma);
    }
    Ok(all)
}

/// An identifier, or `default`.
pub fn mapper_name(parser: &mut Parser) -> PResult<Option<Symbol>> {
    match parser.eat_word("default") {
        true => Ok(None),
        false => Ok(Some(parser.identifier()?.symbol)),
    }
}
