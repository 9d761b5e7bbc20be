//! The grammar of OpenACC's directives. List items and reductions are spelled as in OpenMP.

pub mod clause;

use self::clause::clause_list;
use super::check::compute::{begin_compute, end_compute};
use super::check::data::{DeviceLeaf, data_leaf, make_visible};
use super::check::declare::declare_routine;
use super::check::declare::{declare_directive, find_function};
use super::check::loops::{begin_loop, end_loop};
use super::check::private::{Copies, declare_copies, declare_counter};
use super::check::set_directive;
use super::clauses::Clauses;
use super::table::{Compute, Directive};
use crate::ast::{StmtId, StmtKind};
use crate::openmp::syntax::directive::atomic_directive;
use crate::openmp::table::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;

/// From after the clauses of a compute construct to the end of its body.
fn compute_construct(
    parser: &mut Parser,
    kind: Compute,
    is_combined: bool,
    clauses: Clauses,
    loc: Loc,
) -> PResult<StmtId> {
    let mut begun = begin_compute(
        &mut parser.sema,
        &parser.omp,
        &mut parser.acc,
        kind,
        is_combined,
        clauses,
        loc,
    )?;
    let body = parser.scoped(|parser| {
        let mut copies = Copies::default();
        declare_copies(&mut parser.sema, &begun.filled, true, &mut copies)?;
        declare_copies(&mut parser.sema, &begun.clauses.private, false, &mut copies)?;
        copies.declarations.push(match begun.of_loop.take() {
            Some(of_loop) => loop_construct(parser, of_loop, true, loc)?,
            None => parser.structured_block()?,
        });
        Ok(parser.sema.sequence(copies.declarations, loc))
    });
    end_compute(
        &mut parser.sema,
        &mut parser.omp,
        &mut parser.acc,
        begun,
        body,
    )
}

/// `data`, `host_data`, `enter data`, `exit data` or `update`.
fn data_construct(
    parser: &mut Parser,
    directive: Directive,
    mut clauses: Clauses,
    loc: Loc,
) -> PResult<StmtId> {
    clauses.flag_items(directive);
    let (name, body) = match directive {
        Directive::EnterData => (DirectiveName::TargetEnterData, None),
        Directive::ExitData => (DirectiveName::TargetExitData, None),
        Directive::Update => (DirectiveName::TargetUpdate, None),
        _ => {
            let body = parser.scoped(|parser| {
                make_visible(&mut parser.sema, &mut parser.acc, &clauses);
                parser.structured_block()
            });
            (DirectiveName::TargetData, Some(body?))
        }
    };
    let parts = DeviceLeaf {
        body,
        ..DeviceLeaf::default()
    };
    data_leaf(&mut parser.sema, &mut parser.omp, name, clauses, parts, loc)
}

/// `[(function)] clauses`
fn routine_directive(parser: &mut Parser, loc: Loc) -> PResult<()> {
    let mut function = None;
    if parser.at(TokenKind::LParen) {
        let name = parser.in_parentheses(Parser::identifier)?;
        function = Some(find_function(&mut parser.sema, name.symbol, name.loc)?);
    }
    let clauses = clause_list(parser, Directive::Routine, loc)?;
    declare_routine(&mut parser.sema, &mut parser.acc, function, &clauses, loc);
    Ok(())
}

/// The loop after a `loop` directive, which may be combined with its compute construct.
fn loop_construct(
    parser: &mut Parser,
    clauses: Clauses,
    is_combined: bool,
    loc: Loc,
) -> PResult<StmtId> {
    if !parser.at(TokenKind::Keyword(Keyword::For)) {
        return Err(parser.expected("a 'for' loop after 'acc loop'"));
    }
    let mut begun = begin_loop(&mut parser.sema, &mut parser.acc, clauses, is_combined, loc);
    let statement = parser.scoped(|parser| {
        declare_copies(
            &mut parser.sema,
            &begun.clauses.private,
            false,
            &mut begun.copies,
        )?;
        let name = parser.peek_nth(2);
        if name.kind == TokenKind::Identifier && parser.peek_nth(3).kind == TokenKind::Eq {
            declare_counter(
                &mut parser.sema,
                name.symbol,
                name.loc,
                begun.outer,
                &mut begun.copies,
            );
        }
        parser.structured_block()
    });
    end_loop(
        &mut parser.sema,
        &mut parser.omp,
        &mut parser.acc,
        begun,
        statement,
    )
}

/// The rest of a directive at file scope, after `acc`.
pub fn at_file_scope(parser: &mut Parser) -> PResult<()> {
    let (directive, loc) = directive_name(parser)?;
    match directive {
        Directive::Routine => routine_directive(parser, loc),
        Directive::Declare => {
            let clauses = clause_list(parser, directive, loc)?;
            declare_directive(
                &mut parser.sema,
                &mut parser.omp,
                &mut parser.acc,
                clauses,
                loc,
            )
            .map(drop)
        }
        _ => Err(parser.fail(loc, format!("'{directive}' must be inside a function"))),
    }
}

/// The rest of a directive in a function, after `acc`, with the statement that it applies to.
pub fn in_function(parser: &mut Parser, in_compound: bool) -> PResult<StmtId> {
    let (directive, loc) = directive_name(parser)?;
    if directive.stands_alone() && !in_compound {
        let message = format!("'{directive}' must be an item of a block: add braces around it");
        return Err(parser.fail(loc, message));
    }
    if !directive.is_allowed_on_device() && parser.acc.is_in_compute_construct() {
        let message = format!("'{directive}' cannot be inside a compute construct");
        return Err(parser.fail(loc, message));
    }
    match directive {
        Directive::Atomic => return atomic_directive(parser, loc),
        Directive::Routine => {
            routine_directive(parser, loc)?;
            return Ok(parser.sema.stmt(StmtKind::Empty, loc));
        }
        _ => {}
    }
    let mut clauses = clause_list(parser, directive, loc)?;
    let mut items = std::mem::take(&mut clauses.prelude);
    let statement = match directive {
        Directive::Compute(kind, is_combined) => {
            compute_construct(parser, kind, is_combined, clauses, loc)?
        }
        Directive::Loop => loop_construct(parser, clauses, false, loc)?,
        // Its data lasts to the end of the block that it is in, so it must not get its own.
        Directive::Declare => {
            return declare_directive(
                &mut parser.sema,
                &mut parser.omp,
                &mut parser.acc,
                clauses,
                loc,
            );
        }
        Directive::Set => set_directive(&mut parser.sema, &clauses, loc),
        Directive::Cache | Directive::Init | Directive::Shutdown | Directive::Wait => {
            parser.sema.stmt(StmtKind::Empty, loc)
        }
        _ => data_construct(parser, directive, clauses, loc)?,
    };
    items.push(statement);
    Ok(parser.sema.sequence(items, loc))
}

fn directive_name(parser: &mut Parser) -> PResult<(Directive, Loc)> {
    let loc = parser.peek().loc;
    let directive = match parser.one_of("OpenACC directive", Directive::FIRST_WORDS)? {
        Directive::Compute(kind, _) => Directive::Compute(kind, parser.eat_word("loop")),
        moving @ (Directive::EnterData | Directive::ExitData) => {
            parser.one_of("directive", &[("data", moving)])?
        }
        directive => directive,
    };
    Ok((directive, loc))
}
