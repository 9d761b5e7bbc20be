//! `metadirective`. Each variant that may be selected is parsed with its own copy of the statement.

use super::directive::{
    Placement, Position, associated_statement, directive, eat_pragma, end_directive, no_directive,
    recover_from_directive,
};
use super::header::{each_clause, eat_leaf_name, leaf_name};
use super::selector::context_selector;
use crate::ast::StmtId;
use crate::ast::directive::{ByDevice, Construct};
use crate::openmp::check::node::plain_leaf;
use crate::openmp::check::variant::copies::{begin_copies, end_copies, hide_labels};
use crate::openmp::check::variant::current_contexts;
use crate::openmp::check::variant::selector::{Context, Selector, candidates};
use crate::openmp::table::{Association, ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

/// A `when` or `otherwise` clause.
struct Alternative {
    selector: Selector,
    /// The token at which its directive starts, unless that is `nothing`.
    directive: Option<usize>,
}

/// What all the alternatives of a metadirective apply to.
#[derive(Clone, Copy)]
struct Site {
    placement: Placement,
    /// The token after the metadirective.
    next: usize,
    has_statement: bool,
    loc: Loc,
}

/// The alternatives to try in a context, best first. Only the last has no condition.
fn outcomes<'a>(
    whens: &'a [Alternative],
    otherwise: &'a Alternative,
    context: &Context,
) -> Vec<&'a Alternative> {
    let selectors: Vec<&Selector> = whens.iter().map(|it| &it.selector).collect();
    let positions = candidates(&selectors, context).into_iter();
    let mut chosen: Vec<_> = positions.map(|position| &whens[position]).collect();
    if chosen.iter().all(|it| it.selector.condition.is_some()) {
        chosen.push(otherwise);
    }
    chosen
}

/// From after the name, to the end of the statement if there is one.
pub fn metadirective(
    parser: &mut Parser,
    name: DirectiveName,
    placement: Placement,
    loc: Loc,
) -> PResult<StmtId> {
    if placement.resume.is_some() {
        parser.fail(loc, "a metadirective cannot select another");
        return recover_from_directive(parser, placement, false, loc);
    }
    let clauses = when_clauses(parser, name, loc);
    let Ok((whens, otherwise)) =
        clauses.and_then(|it| end_directive(parser, placement).map(|()| it))
    else {
        return recover_from_directive(parser, placement, false, loc);
    };
    let choices = (current_contexts(&parser.sema, &parser.omp))
        .map(|context| outcomes(&whens, &otherwise, &context));
    let next = parser.position();
    let mut all = choices.host.iter().chain(&choices.device);
    let site = Site {
        placement: Placement {
            resume: Some(next),
            is_delimited: name == DirectiveName::BeginMetadirective,
            ..placement
        },
        next,
        has_statement: all.any(|it| takes_statement(parser, it)),
        loc,
    };
    let selected = copy_for_each(parser, &choices, site);
    if site.placement.is_delimited && !eat_pragma(parser, DirectiveName::EndMetadirective)? {
        return Err(parser.fail(loc, "'begin metadirective' has no 'end metadirective'"));
    }
    selected
}

fn copy_for_each(
    parser: &mut Parser,
    choices: &ByDevice<Vec<&Alternative>>,
    site: Site,
) -> PResult<StmtId> {
    let ByDevice { host, device } = choices;
    let is_alike =
        host.len() == device.len() && host.iter().zip(device).all(|(&a, &b)| std::ptr::eq(a, b));
    let own = host.len() + if is_alike { 0 } else { device.len() };
    if site.placement.position == Position::FileScope && own > 1 {
        let message = "a metadirective outside a function must have one outcome";
        return Err(parser.fail(site.loc, message));
    }
    begin_copies(&mut parser.sema, &mut parser.omp, own, site.loc)?;
    let selected = match is_alike {
        true => first_that_holds(parser, host, site, &mut None),
        false => by_device(parser, choices, site),
    };
    end_copies(&mut parser.omp);
    selected
}

/// The `when` clauses, and what applies if none does.
fn when_clauses(
    parser: &mut Parser,
    name: DirectiveName,
    loc: Loc,
) -> PResult<(Vec<Alternative>, Alternative)> {
    let mut whens = Vec::new();
    let mut otherwise = Alternative {
        selector: Selector::default(),
        directive: None,
    };
    each_clause(parser, &[name], loc, |parser, clause, _| {
        parser.in_parentheses(|parser| {
            if clause == ClauseName::When {
                let selector = context_selector(parser)?;
                parser.expect(TokenKind::Colon)?;
                let directive = skip_variant(parser)?;
                whens.push(Alternative {
                    selector,
                    directive,
                });
            } else {
                otherwise.directive = skip_variant(parser)?;
            }
            Ok(())
        })
    })?;
    Ok((whens, otherwise))
}

/// Moves past a directive in parentheses, and gives its start.
fn skip_variant(parser: &mut Parser) -> PResult<Option<usize>> {
    let start = parser.position();
    let is_nothing = parser.at(TokenKind::RParen) || leaf_name(parser)? == DirectiveName::Nothing;
    parser.skip_to_closer();
    Ok((!is_nothing).then_some(start))
}

fn takes_statement(parser: &mut Parser, alternative: &Alternative) -> bool {
    let resume = parser.position();
    let name = alternative.directive.and_then(|start| {
        parser.seek(start);
        eat_leaf_name(parser)
    });
    let is_doacross = parser.at_word("depend") || parser.at_word("doacross");
    parser.seek(resume);
    name.is_some_and(|name| match name {
        DirectiveName::Ordered => !is_doacross,
        _ => matches!(name.association(), Association::Block | Association::Loop),
    })
}

fn by_device(
    parser: &mut Parser,
    choices: &ByDevice<Vec<&Alternative>>,
    site: Site,
) -> PResult<StmtId> {
    let mut first_copy = None;
    let construct = Construct::ByDevice(ByDevice {
        host: first_that_holds(parser, &choices.host, site, &mut first_copy)?,
        device: first_that_holds(parser, &choices.device, site, &mut first_copy)?,
    });
    Ok(plain_leaf(
        &mut parser.sema,
        &mut parser.omp,
        DirectiveName::Metadirective,
        construct,
        site.loc,
    ))
}

/// A chain of `if` statements with a copy of the statement in each arm.
fn first_that_holds(
    parser: &mut Parser,
    alternatives: &[&Alternative],
    site: Site,
    first_copy: &mut Option<StmtId>,
) -> PResult<StmtId> {
    let mut rest = None;
    for alternative in alternatives.iter().rev() {
        let errors = parser.sema.diagnostics.error_count();
        let statement = match *first_copy {
            Some(first) => parser.scoped(|parser| {
                hide_labels(&mut parser.sema, first);
                alternative_statement(parser, alternative, site)
            })?,
            None => alternative_statement(parser, alternative, site)?,
        };
        first_copy.get_or_insert(statement);
        // Another copy would only repeat the errors.
        if parser.sema.failed_since(errors) {
            return Ok(statement);
        }
        rest = Some(match alternative.selector.condition {
            Some(condition) => parser.sema.branch(condition, statement, rest),
            None => statement,
        });
    }
    Ok(rest.unwrap_or_else(|| parser.sema.sequence(Vec::new(), site.loc)))
}

fn alternative_statement(
    parser: &mut Parser,
    alternative: &Alternative,
    site: Site,
) -> PResult<StmtId> {
    let mut statements = Vec::new();
    parser.seek(alternative.directive.unwrap_or(site.next));
    statements.push(match alternative.directive {
        Some(_) => directive(parser, site.placement)?,
        None => no_directive(parser, site.placement, site.loc)?,
    });
    if parser.position() == site.next && (site.has_statement || site.placement.is_delimited) {
        statements.push(associated_statement(parser, site.placement)?);
    }
    Ok(parser.sema.sequence(statements, site.loc))
}
