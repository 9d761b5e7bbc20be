//! `uses_allocators`.

use crate::ast::VarId;
use crate::openmp::check::device::allocator::{find_traits, used_allocator};
use crate::openmp::check::device::clause::DeviceClause;
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;

/// `allocator[(traits)], ...` or `[memspace(space)][,][traits(array)]: allocator; ...`
pub fn uses_allocators_clause(parser: &mut Parser) -> PResult<DeviceClause> {
    let (mut allocators, mut arrays) = (Vec::new(), Vec::new());
    loop {
        let (mut space, mut traits) = (None, None);
        let end = parser.scan_ahead(0, |it| {
            matches!(it, TokenKind::Colon | TokenKind::Semicolon)
        });
        let has_modifiers = parser.peek_nth(end).kind == TokenKind::Colon;
        while has_modifiers && !parser.eat(TokenKind::Colon) {
            match parser.one_of("modifier", &[("memspace", true), ("traits", false)])? {
                true => space = Some(parser.in_parentheses(Parser::assignment_expression)?),
                false => traits = Some(parser.in_parentheses(traits_array)?),
            }
            parser.eat(TokenKind::Comma);
        }
        let name = parser.identifier()?;
        if parser.at(TokenKind::LParen) {
            traits = Some(parser.in_parentheses(traits_array)?);
        }
        allocators.extend(used_allocator(
            &mut parser.sema,
            name.symbol,
            space,
            traits,
            name.loc,
        )?);
        arrays.extend(traits);
        if !parser.eat(TokenKind::Comma) && !parser.eat(TokenKind::Semicolon) {
            return Ok(DeviceClause::UsesAllocators(allocators, arrays));
        }
    }
}

fn traits_array(parser: &mut Parser) -> PResult<VarId> {
    let name = parser.identifier()?;
    find_traits(&mut parser.sema, name.symbol, name.loc)
}
