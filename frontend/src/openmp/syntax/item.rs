//! List items that stand for storage: lvalues, array sections and shaped pointers.

use super::argument::{integer_argument, positive_argument};
use crate::ast::ExprId;
use crate::openmp::check::item::{UnknownLength, check_list_item, give_shape, make_section};
use crate::openmp::header::item::{ListItem, Section};
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;
use crate::types::TypeId;

pub fn list_items(parser: &mut Parser) -> PResult<Vec<ListItem>> {
    parser.comma_separated(list_item)
}

pub fn list_item(parser: &mut Parser) -> PResult<ListItem> {
    item_with(parser, UnknownLength::Refused)
}

/// An item of `map`, where `p[:]` stands for whatever is mapped at `p` already.
pub fn map_item(parser: &mut Parser) -> PResult<ListItem> {
    item_with(parser, UnknownLength::Zero)
}

fn item_with(parser: &mut Parser, unknown: UnknownLength) -> PResult<ListItem> {
    let (start, loc) = (parser.position(), parser.peek().loc);
    let mut sections = Vec::new();
    let mut place = item_base(parser)?;
    while !parser.sema.unit[place].ty.is_error() {
        let token = parser.peek();
        place = match token.kind {
            TokenKind::LBracket => {
                let section = array_section(parser, place, unknown)?;
                sections.push(section);
                section.element
            }
            TokenKind::Dot | TokenKind::Arrow => {
                if parser.bump().kind == TokenKind::Arrow {
                    place = parser.sema.deref(place, token.loc);
                }
                let member = parser.identifier()?;
                parser.sema.member(place, member.symbol, member.loc)
            }
            _ => break,
        };
    }
    let item = ListItem {
        loc,
        text: parser.spelling_of(start..parser.position()),
        place,
        sections,
    };
    check_list_item(&mut parser.sema, item)
}

/// The expression before the first section, or the whole item if it has none.
fn item_base(parser: &mut Parser) -> PResult<ExprId> {
    if at_shape(parser, 0) {
        return shaped_pointer(parser);
    }
    if parser.at(TokenKind::LParen) && at_shape(parser, 1) {
        return parser.in_parentheses(shaped_pointer);
    }
    let Some(length) = distance_to_section(parser) else {
        return parser.conditional_expression();
    };
    if length == 0 || !(parser.at(TokenKind::Identifier) || parser.at(TokenKind::LParen)) {
        return Err(parser.expected("an array or pointer before the array section"));
    }
    let start = parser.position();
    let tokens = parser.tokens(start..start + length).to_vec();
    parser.seek(start + length);
    parser.with_tokens(tokens, |parser| {
        let base = parser.unary_expression()?;
        if !parser.at(TokenKind::Eof) {
            return Err(parser.expected("an array section"));
        }
        Ok(base)
    })
}

fn distance_to_section(parser: &Parser) -> Option<usize> {
    use TokenKind::{Colon, Comma, LBracket};
    let mut distance = 0;
    loop {
        distance = parser.scan_ahead(distance, |kind| matches!(kind, LBracket | Comma | Colon));
        if parser.peek_nth(distance).kind != LBracket {
            return None;
        }
        if parser.colon_follows(distance + 1) {
            return Some(distance);
        }
        distance = parser.scan_ahead(distance + 1, |_| false) + 1;
    }
}

fn at_shape(parser: &Parser, ahead: usize) -> bool {
    parser.peek_nth(ahead).kind == TokenKind::LParen
        && parser.peek_nth(ahead + 1).kind == TokenKind::LBracket
}

/// `([n][m]...) pointer`: the array of that shape at which the pointer points.
fn shaped_pointer(parser: &mut Parser) -> PResult<ExprId> {
    let loc = parser.bump().loc;
    let mut sizes = Vec::new();
    while parser.eat(TokenKind::LBracket) {
        sizes.push(positive_argument(parser, "a shape's size", TypeId::LONG)?);
        parser.expect(TokenKind::RBracket)?;
    }
    parser.expect(TokenKind::RParen)?;
    let operand = parser.unary_expression()?;
    give_shape(&mut parser.sema, operand, &sizes, loc)
}

/// `[index]` or `[[lower] : [length] [: [stride]]]`
fn array_section(parser: &mut Parser, base: ExprId, unknown: UnknownLength) -> PResult<Section> {
    let loc = parser.bump().loc;
    let lower = section_bound(parser)?;
    let length = if parser.eat(TokenKind::Colon) {
        section_bound(parser)?
    } else if lower.is_some() {
        Some(parser.sema.int(1, TypeId::LONG, loc))
    } else {
        return Err(parser.expected("a subscript"));
    };
    let stride = match parser.eat(TokenKind::Colon) {
        true => section_bound(parser)?,
        false => None,
    };
    parser.expect(TokenKind::RBracket)?;

    make_section(
        &mut parser.sema,
        base,
        [lower, length, stride],
        unknown,
        loc,
    )
}

fn section_bound(parser: &mut Parser) -> PResult<Option<ExprId>> {
    let is_given = !parser.at(TokenKind::Colon) && !parser.at(TokenKind::RBracket);
    (is_given.then(|| integer_argument(parser, TypeId::LONG))).transpose()
}
