//! The clauses of loop transformations: `counts`, `looprange` and `apply`.

use super::argument::{constant_argument, positive_constant};
use super::header::{directive_header, directive_name};
use crate::openmp::header::Header;
use crate::openmp::header::clause::{Apply, Argument};
use crate::openmp::table::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;

/// `count, ...`, of which one is `omp_fill`.
pub fn counts_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let counts = parser.comma_separated(|parser| {
        if parser.eat_word("omp_fill") {
            return Ok(None);
        }
        let count = u64::try_from(constant_argument(parser, "counts")?);
        count
            .map(Some)
            .map_err(|_| parser.fail(loc, "'counts' cannot be negative"))
    })?;
    if counts.iter().filter(|count| count.is_none()).count() != 1 {
        return Err(parser.fail(loc, "'counts' needs 'omp_fill' exactly once"));
    }
    Ok(Argument::Counts(counts))
}

/// `first, count`
pub fn looprange_argument(parser: &mut Parser) -> PResult<Argument> {
    let first = positive_constant(parser, "looprange")?;
    parser.expect(TokenKind::Comma)?;
    let count = positive_constant(parser, "looprange")?;
    Ok(Argument::Looprange { first, count })
}

/// The names of the groups of loops that a transformation generates, outermost first.
fn groups(directive: DirectiveName) -> &'static [(&'static str, usize)] {
    match directive {
        DirectiveName::Tile => &[("grid", 0), ("intratile", 1)],
        DirectiveName::Stripe => &[("offsets", 0), ("grid", 1)],
        DirectiveName::Fuse => &[("fused", 0)],
        DirectiveName::Interchange => &[("interchanged", 0)],
        DirectiveName::Reverse => &[("reversed", 0)],
        DirectiveName::Split => &[("split", 0)],
        _ => &[("unrolled", 0)],
    }
}

/// `[group [(position, ...)] :] directive, ...`
pub fn apply_argument(parser: &mut Parser, on: DirectiveName) -> PResult<Apply> {
    let (mut group, mut positions) = (0, None);
    if parser.colon_follows(0) || groups(on).len() > 1 {
        group = parser.one_of(&format!("group of loops for '{on}'"), groups(on))?;
        let list = |it: &mut Parser| it.comma_separated(|it| positive_constant(it, "apply"));
        positions = parser.in_optional_parentheses(list)?;
        parser.expect(TokenKind::Colon)?;
    }
    let directives = parser.comma_separated(|it| it.nested(applied_directive))?;
    Ok(Apply {
        group,
        positions,
        directives,
    })
}

/// A directive that ends at the next comma.
fn applied_directive(parser: &mut Parser) -> PResult<Header> {
    let (start, loc) = (parser.position(), parser.peek().loc);
    let end = start + parser.scan_ahead(0, |kind| kind == TokenKind::Comma);
    let tokens = parser.tokens(start..end).to_vec();
    parser.seek(end);
    parser.with_tokens(tokens, |parser| {
        let leaves = directive_name(parser)?;
        if !leaves[0].transforms_loops() && leaves[0] != DirectiveName::Nothing {
            return Err(parser.fail(loc, "'apply' takes only loop transformations and 'nothing'"));
        }
        directive_header(parser, leaves, loc)
    })
}
