//! Parses the clauses of any OpenACC directive.

use forklift_codegen::offload::MapKind;

use crate::ast::{BinaryOp, StmtKind};
use crate::openacc::check::check_names_data;
use crate::openacc::check::data::add_data_items;
use crate::openacc::clauses::Clauses;
use crate::openacc::table::{Clause, Directive};
use crate::openmp::check::device::implicit::Treatment;
use crate::openmp::syntax::argument::{condition_argument, integer_argument, positive_constant};
use crate::openmp::syntax::device::clause::device_pointers;
use crate::openmp::syntax::item::list_items;
use crate::openmp::syntax::reduction::reduction_list;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;
use crate::types::TypeId;

/// The names in a `device_type` clause that stand for the host's processors.
const HOST_TYPES: &[&str] = &["host", "multicore", "cpu", "acc_device_host"];

/// Everything from the directive's name to the end of the line.
pub fn clause_list(parser: &mut Parser, directive: Directive, loc: Loc) -> PResult<Clauses> {
    let mut clauses = Clauses::default();
    match directive {
        Directive::Wait => queue_list(parser, &mut clauses)?,
        // A hint for memory that our devices do not have.
        Directive::Cache => parser.in_parentheses(|parser| {
            modifier_list(parser, &[("readonly", MapKind::empty())])?;
            list_items(parser).map(drop)
        })?,
        _ => {}
    }
    let mut types = clause_run(parser, directive, false, &mut clauses)?;
    let (mut named, mut any) = (None, None);
    while let Some(names) = types {
        let names_host = names.iter().any(|name| HOST_TYPES.contains(&&**name));
        clauses.names_host |= names_host;
        clauses.given.push((Clause::DeviceType, "device_type"));
        if matches!(
            directive,
            Directive::Init | Directive::Shutdown | Directive::Set
        ) {
            types = clause_run(parser, directive, false, &mut clauses)?;
            continue;
        }
        let mut specific = Clauses::default();
        types = clause_run(parser, directive, true, &mut specific)?;
        if names_host {
            named = Some(specific);
        } else if names == ["*"] {
            any = Some(specific);
        }
    }
    if let Some(specific) = named.or(any) {
        clauses.specialise(specific);
    }
    check_names_data(&mut parser.sema, directive, &clauses, loc)?;
    parser.expect(TokenKind::PragmaEnd)?;
    Ok(clauses)
}

/// Clauses up to the end, or up to a `device_type`, whose list it returns.
fn clause_run(
    parser: &mut Parser,
    directive: Directive,
    is_specific: bool,
    clauses: &mut Clauses,
) -> PResult<Option<Vec<String>>> {
    let allowed = directive.clauses();
    let allowed: Vec<_> = allowed
        .iter()
        .map(|&(word, it)| (word, (it, word)))
        .collect();
    while !parser.at_directive_end() {
        let loc = parser.peek().loc;
        let (clause, word) = parser.one_of(&format!("clause of '{directive}'"), &allowed)?;
        if clause == Clause::DeviceType {
            let names = parser.in_parentheses(device_types)?;
            parser.eat(TokenKind::Comma);
            return Ok(Some(names));
        }
        if is_specific && !clause.is_device_specific() {
            return Err(parser.fail(loc, format!("'{word}' cannot follow 'device_type'")));
        }
        let mut given = clauses.given.iter();
        if let Some((_, other)) = given.find(|it| it.0.excludes(clause) || clause.excludes(it.0)) {
            return Err(parser.fail(loc, format!("'{word}' cannot be given with '{other}'")));
        }
        clauses.given.push((clause, word));
        clause_arguments(parser, clause, directive, clauses, loc)?;
        parser.eat(TokenKind::Comma);
    }
    Ok(None)
}

fn device_types(parser: &mut Parser) -> PResult<Vec<String>> {
    if parser.eat(TokenKind::Star) {
        return Ok(vec!["*".to_owned()]);
    }
    parser.comma_separated(|parser| Ok(parser.word()?.0))
}

fn clause_arguments(
    parser: &mut Parser,
    clause: Clause,
    directive: Directive,
    clauses: &mut Clauses,
    loc: Loc,
) -> PResult<()> {
    use Clause::*;
    match clause {
        Auto | Finalize | IfPresent | Independent | Nohost | Seq => Ok(()),
        Async | Gang | Vector | Worker if !parser.at(TokenKind::LParen) => Ok(()),
        OnHost if !parser.at(TokenKind::LParen) => {
            clauses.on_host = Some(parser.sema.int(1, TypeId::INT, loc));
            Ok(())
        }
        Wait => queue_list(parser, clauses),
        _ => parser.in_parentheses(|it| parenthesised(it, clause, directive, clauses, loc)),
    }
}

fn parenthesised(
    parser: &mut Parser,
    clause: Clause,
    directive: Directive,
    clauses: &mut Clauses,
    loc: Loc,
) -> PResult<()> {
    use Clause::*;
    let integer = |parser: &mut Parser| integer_argument(parser, TypeId::INT);
    match clause {
        If => clauses.condition = Some(condition_argument(parser)?),
        OnHost => clauses.on_host = Some(condition_argument(parser)?),
        Default => {
            let present = Treatment::Map(MapKind::PRESENT);
            let choices = [("none", Treatment::None), ("present", present)];
            clauses.default = Some(parser.one_of("default", &choices)?);
        }
        Collapse => {
            eat_label(parser, &["force"]);
            let depth = positive_constant(parser, "the argument of 'collapse'")? as usize;
            clauses.depth = clauses.depth.max(Some(depth));
        }
        Tile => clauses.depth = clauses.depth.max(Some(hint_list(parser, clauses)?)),
        Async | Gang | Vector | Width | Worker => {
            hint_list(parser, clauses)?;
        }
        NumGangs => {
            let dimensions = parser.comma_separated(integer)?.into_iter();
            let multiply = |a, b| parser.sema.binary(BinaryOp::Multiply, a, b, loc);
            clauses.num_gangs = dimensions.reduce(multiply);
        }
        Bind => clauses.bind = Some(bound_name(parser)?),
        DefaultAsync => clauses.default_async = Some(integer(parser)?),
        DeviceNum => clauses.device_num = Some(integer(parser)?),
        Private => clauses.private.extend(list_items(parser)?),
        Firstprivate => clauses.firstprivate.extend(list_items(parser)?),
        Reduction => clauses.reductions.extend(reduction_list(parser)?),
        Deviceptr => (clauses.device_pointers).extend(device_pointers(parser, "deviceptr")?),
        _ => data_clause(parser, clause, directive, clauses)?,
    }
    Ok(())
}

/// `[([devnum: device:] [queues:] queue, ...)]`
fn queue_list(parser: &mut Parser, clauses: &mut Clauses) -> PResult<()> {
    if !parser.at(TokenKind::LParen) {
        return Ok(());
    }
    parser.in_parentheses(|parser| {
        if eat_label(parser, &["devnum"]) {
            hint_list(parser, clauses)?;
            parser.expect(TokenKind::Colon)?;
        }
        hint_list(parser, clauses).map(drop)
    })
}

/// Integers that only tune, each perhaps labelled or `*`. Returns how many there are.
fn hint_list(parser: &mut Parser, clauses: &mut Clauses) -> PResult<usize> {
    let hints = parser.comma_separated(|parser| {
        eat_label(parser, &["num", "dim", "static", "length", "queues"]);
        if parser.at(TokenKind::Star)
            && matches!(
                parser.peek_nth(1).kind,
                TokenKind::Comma | TokenKind::RParen
            )
        {
            parser.bump();
            return Ok(());
        }
        let value = integer_argument(parser, TypeId::INT)?;
        if parser.sema.unit.has_side_effects(value) {
            let loc = parser.sema.unit[value].loc;
            (clauses.prelude).push(parser.sema.stmt(StmtKind::Expr(value), loc));
        }
        Ok(())
    });
    Ok(hints?.len())
}

/// Skips `label:` for any of these labels.
fn eat_label(parser: &mut Parser, labels: &[&str]) -> bool {
    parser.peek_nth(1).kind == TokenKind::Colon
        && labels.iter().any(|label| parser.eat_word(label))
        && parser.eat(TokenKind::Colon)
}

/// `[modifier, ... :]`
fn modifier_list(parser: &mut Parser, allowed: &[(&str, MapKind)]) -> PResult<MapKind> {
    if !parser.colon_follows(0) {
        return Ok(MapKind::empty());
    }
    let flags = parser.comma_separated(|parser| parser.one_of("modifier", allowed))?;
    parser.expect(TokenKind::Colon)?;
    Ok(flags.into_iter().collect())
}

/// The arguments of a clause that lists data.
fn data_clause(
    parser: &mut Parser,
    clause: Clause,
    directive: Directive,
    clauses: &mut Clauses,
) -> PResult<()> {
    let always = ("always", MapKind::ALWAYS);
    let (zero, readonly) = (("zero", MapKind::ZERO), ("readonly", MapKind::empty()));
    let mut kind = match clause {
        Clause::Copy => MapKind::TO | MapKind::FROM | modifier_list(parser, &[always])?,
        Clause::Copyin => MapKind::TO | modifier_list(parser, &[readonly, always])?,
        Clause::Copyout => MapKind::FROM | modifier_list(parser, &[zero, always])?,
        Clause::Create => modifier_list(parser, &[zero])?,
        Clause::Present => MapKind::PRESENT,
        Clause::Device => MapKind::TO,
        Clause::Host => MapKind::FROM,
        _ => MapKind::empty(),
    };
    kind.set(MapKind::HOLD, directive.is_structured());
    let items = list_items(parser)?;
    add_data_items(&mut parser.sema, &parser.omp, clause, items, kind, clauses)
}

/// An identifier, or the same in quotes.
fn bound_name(parser: &mut Parser) -> PResult<(Symbol, Loc)> {
    let (token, start) = (parser.peek(), parser.position());
    if !parser.eat(TokenKind::String) {
        return Ok((parser.identifier()?.symbol, token.loc));
    }
    let name = parser.spelling_of(start..start + 1);
    Ok((parser.sema.names.intern(name.trim_matches('"')), token.loc))
}
