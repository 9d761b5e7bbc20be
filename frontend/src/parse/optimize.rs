//! The attribute and the pragmas that change the [`Rules`] of some functions.

use super::{PResult, Parser};
use crate::driver::is_tuning_option;
use crate::rules::{RuleChanges, Rules};
use crate::source::Loc;
use crate::token::TokenKind;

/// `(level | string) (, (level | string))*`: the arguments of `optimize`.
pub(super) fn options(parser: &mut Parser) -> PResult<RuleChanges> {
    let mut changes = RuleChanges::default();
    loop {
        let loc = parser.current.loc;
        let list = match parser.at(TokenKind::String) {
            true => String::from_utf8_lossy(&parser.string_literal()?).into_owned(),
            false => parser.small_constant()?.unwrap_or(1).to_string(),
        };
        for option in list.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            changes = changes.then(one_option(parser, option, loc));
        }
        if !parser.eat(TokenKind::Comma) {
            return Ok(changes);
        }
    }
}

/// `string (, string)*`: the arguments of `no_sanitize`.
pub(super) fn unchecked(parser: &mut Parser) -> PResult<RuleChanges> {
    let mut checks = Rules::empty();
    loop {
        let list = String::from_utf8_lossy(&parser.string_literal()?).into_owned();
        checks.extend(
            list.split(',')
                .filter_map(|name| Rules::of_sanitiser(name.trim())),
        );
        if !parser.eat(TokenKind::Comma) {
            return Ok(RuleChanges::turn(checks, false));
        }
    }
}

/// An option may lack its `-`, its `-f` or its `-O`.
fn one_option(parser: &mut Parser, option: &str, loc: Loc) -> RuleChanges {
    let level = option.trim_start_matches('-');
    let name = option.strip_prefix("-f").unwrap_or(option);
    let changes = RuleChanges::of_level(level.strip_prefix('O').unwrap_or(level))
        .or_else(|| RuleChanges::of_option(name));
    if changes.is_none() && !is_tuning_option(name) {
        let message = format!("ignoring '{option}', which cannot be set for one function");
        parser.sema.warn("attributes", loc, message);
    }
    changes.unwrap_or_default()
}

/// The rest of `#pragma STDC name (ON | OFF | DEFAULT)`.
///
/// A function has one set of rules. So a pragma in a block holds for the whole function if it
/// makes the rules stricter, and is not needed if it loosens them.
pub(super) fn standard_pragma(parser: &mut Parser) -> PResult<()> {
    let (name, switch) = (parser.identifier()?, parser.identifier()?);
    let (rules, when_strict) = match parser.sema.names.bytes(name.symbol) {
        b"FENV_ACCESS" => (Rules::ENVIRONMENT, true),
        b"FP_CONTRACT" => (Rules::CONTRACT, false),
        _ => (Rules::LIMITED_RANGE, false),
    };
    let is_strict = match parser.sema.names.bytes(switch.symbol) {
        b"ON" => when_strict,
        b"OFF" => !when_strict,
        b"DEFAULT" => false,
        _ => {
            let message = "ignoring this pragma, which needs 'ON', 'OFF' or 'DEFAULT'";
            parser.sema.warn("pragmas", switch.loc, message);
            return Ok(());
        }
    };
    let (sema, stricter) = (&mut parser.sema, RuleChanges::turn(rules, when_strict));
    match (is_strict, sema.current_function()) {
        (true, Some(_)) => sema.note_in_body(|body| body.rules = body.rules.with(stricter)),
        (true, None) => sema.pragmas.standard = sema.pragmas.standard.then(stricter),
        (false, Some(_)) => {}
        (false, None) => sema.pragmas.standard = sema.pragmas.standard.except(rules),
    }
    Ok(())
}
