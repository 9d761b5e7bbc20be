//! The name of a directive among a clause's modifiers, as in `firstprivate(teams: x)`.
//!
//! Any clause may have one, so it is taken out before the clause's own grammar runs.

use std::ops::Range;

use super::header::eat_leaf_name;
use crate::openmp::table::{ClauseName, DirectiveName, LeafSet};
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;

pub struct DirectiveModifier {
    pub leaves: LeafSet,
    /// Its tokens with one separator, counted from the clause's opening parenthesis.
    tokens: Range<usize>,
}

/// Looks ahead from the end of a clause's name.
pub fn directive_modifier(
    parser: &mut Parser,
    leaves: &[DirectiveName],
    clause: ClauseName,
) -> Option<DirectiveModifier> {
    use TokenKind::{Colon, Comma, LParen};
    if !parser.at(LParen) || !parser.colon_follows(1) {
        return None;
    }
    let mut start = 1;
    loop {
        let end = parser.scan_ahead(start, |kind| matches!(kind, Comma | Colon));
        let is_last = parser.peek_nth(end).kind != Comma;
        if !is_variable(parser, clause, start)
            && let Some(named) = names_ahead(parser, start..end)
            && named.iter().all(|leaf| leaves.contains(leaf))
            && named.iter().any(|leaf| leaf.allows(clause))
        {
            // The colon stays if another modifier needs it.
            let tokens = if is_last && start > 1 {
                start - 1..end
            } else {
                start..end + 1
            };
            return Some(DirectiveModifier {
                leaves: LeafSet::of(&named),
                tokens,
            });
        }
        if is_last {
            return None;
        }
        start = end + 1;
    }
}

/// Some clauses have variables before their colon, as `num_teams(teams : 8)` may.
fn is_variable(parser: &Parser, clause: ClauseName, ahead: usize) -> bool {
    use ClauseName::{Aligned, Allocate, Linear, NumTeams};
    matches!(clause, Aligned | Allocate | Linear | NumTeams)
        && parser.sema.lookup(parser.peek_nth(ahead).symbol).is_some()
}

/// The leaves that these tokens spell, if they spell nothing else.
fn names_ahead(parser: &mut Parser, tokens: Range<usize>) -> Option<Vec<DirectiveName>> {
    let cursor = parser.position();
    parser.seek(cursor + tokens.start);
    let names = std::iter::from_fn(|| eat_leaf_name(parser)).collect();
    let is_whole = parser.position() == cursor + tokens.end;
    parser.seek(cursor);
    is_whole.then_some(names)
}

/// Has `argument` read the parentheses at the cursor as if the modifier were not in them.
pub fn without_modifier<T>(
    parser: &mut Parser,
    modifier: DirectiveModifier,
    argument: impl FnOnce(&mut Parser) -> PResult<T>,
) -> PResult<T> {
    let start = parser.position();
    parser.bump();
    parser.skip_to_closer();
    parser.expect(TokenKind::RParen)?;
    let mut tokens = parser.tokens(start..parser.position()).to_vec();
    tokens.drain(modifier.tokens);
    if let [_open, _close] = tokens[..] {
        tokens.clear();
    }
    parser.with_tokens(tokens, |parser| {
        let parsed = argument(parser)?;
        parser.expect_directive_end().map(|()| parsed)
    })
}
