//! `declare variant` and `dispatch`.

use super::argument::refuse_unsupported;
use super::declarative::parameter_position;
use super::directive::{Placement, associated_statement, eat_pragma_name};
use super::header::each_clause;
use super::selector::context_selector;
use crate::ast::{FunctionId, StmtId, VarId};
use crate::openmp::check::nesting::check_nesting;
use crate::openmp::check::variant::dispatch::dispatch_call;
use crate::openmp::check::variant::selector::Selector;
use crate::openmp::check::variant::{
    Variant, check_pointer_parameters, check_variant, find_variant, open_variants,
    open_variants_can_match,
};
use crate::openmp::header::Header;
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

/// From the statement on.
pub fn dispatch_construct(
    parser: &mut Parser,
    header: Header,
    placement: Placement,
) -> PResult<StmtId> {
    let errors = parser.sema.diagnostics.error_count();
    let is_placed = check_nesting(&mut parser.sema, &parser.omp, &header).is_ok();
    let body = associated_statement(parser, placement)?;
    if !is_placed || parser.sema.failed_since(errors) {
        return Ok(body);
    }
    Ok(dispatch_call(
        &mut parser.sema,
        &mut parser.omp,
        header,
        body,
    ))
}

/// `(variant) match(selector) [adjust_args(...)]`, before the declaration of `base`.
pub fn declare_variant(
    parser: &mut Parser,
    base: FunctionId,
    parameters: &[VarId],
    loc: Loc,
) -> PResult<()> {
    let mut variant = Variant {
        function: parser.in_parentheses(|parser| variant_function(parser, base))?,
        selector: Selector::default(),
        device_pointers: Vec::new(),
    };
    let mut adjustment = None;
    let leaves = [DirectiveName::DeclareVariant];
    each_clause(parser, &leaves, loc, |parser, name, loc| {
        match name {
            ClauseName::Match => variant.selector = parser.in_parentheses(context_selector)?,
            ClauseName::AdjustArgs => {
                adjustment = Some(loc);
                let adjusted = parser.in_parentheses(|it| adjusted_arguments(it, parameters))?;
                variant.device_pointers.extend(adjusted);
            }
            _ => return Err(parser.fail(loc, format!("'{name}' is not supported"))),
        }
        Ok(())
    })?;
    check_variant(
        &mut parser.sema,
        &mut parser.omp,
        base,
        variant,
        adjustment,
        loc,
    )
}

fn variant_function(parser: &mut Parser, base: FunctionId) -> PResult<FunctionId> {
    let name = parser.identifier()?;
    find_variant(&mut parser.sema, base, name.symbol, name.loc)
}

/// `nothing : list` or `need_device_ptr : list`. Gives the positions that need a change.
fn adjusted_arguments(parser: &mut Parser, parameters: &[VarId]) -> PResult<Vec<usize>> {
    refuse_unsupported(parser, &["need_device_addr"])?;
    let is_changed = parser.one_of(
        "adjustment",
        &[("nothing", false), ("need_device_ptr", true)],
    )?;
    parser.expect(TokenKind::Colon)?;
    let mut listed = parser.comma_separated(|it| parameter_position(it, parameters))?;
    listed.retain(|_| is_changed);
    check_pointer_parameters(&mut parser.sema, parameters, &listed)
}

pub fn begin_declare_variant(parser: &mut Parser, loc: Loc) -> PResult<()> {
    let mut selector = Selector::default();
    let parsed = each_clause(
        parser,
        &[DirectiveName::BeginDeclareVariant],
        loc,
        |parser, _, _| {
            selector = parser.in_parentheses(context_selector)?;
            Ok(())
        },
    );
    open_variants(&mut parser.sema, &mut parser.omp, selector);
    parsed
}

/// Moves to the end of a `begin declare variant` that can never match. What lies between may
/// be written for another compiler or machine, so it is not even parsed.
pub fn skip_unselected_variants(parser: &mut Parser) {
    if open_variants_can_match(&parser.sema, &parser.omp) {
        return;
    }
    let mut depth = 0usize;
    while !parser.at(TokenKind::Eof) {
        let start = parser.position();
        match eat_pragma_name(parser) {
            Some(DirectiveName::BeginDeclareVariant) => depth += 1,
            Some(DirectiveName::EndDeclareVariant) if depth == 0 => return parser.seek(start),
            Some(DirectiveName::EndDeclareVariant) => depth -= 1,
            _ => parser.seek(start + 1),
        }
    }
}
