//! A whole directive with the code that it applies to, and recovery from errors in it.

use super::declarative::{apply_to_function, declarative};
use super::header::{directive_header, directive_name, eat_leaf_name};
use super::metadirective::metadirective;
use super::variant::{dispatch_construct, skip_unselected_variants};
use crate::ast::{FunctionId, StmtId};
use crate::openmp::check::construct::standalone::standalone;
use crate::openmp::check::construct::{Body, begin_construct, end_construct};
use crate::openmp::check::device::declare::put_function_on_device;
use crate::openmp::check::error_at_compilation;
use crate::openmp::header::clause::Argument;
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::{Association, DirectiveName, combined_name};
use crate::parse::{PResult, Parser};
use crate::sema::{Parameters, Sema};
use crate::source::Loc;
use crate::token::TokenKind;

/// Where a directive stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    FileScope,
    /// Among the declarations and statements of a block.
    BlockItem,
    /// Where C needs exactly one statement, as after `if (...)`.
    Substatement,
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub position: Position,
    /// For a variant of a metadirective: the token after that metadirective.
    pub resume: Option<usize>,
    /// Whether it applies to everything up to an `end metadirective`.
    pub is_delimited: bool,
}

impl Placement {
    fn new(position: Position) -> Self {
        Self {
            position,
            resume: None,
            is_delimited: false,
        }
    }
}

/// A directive that applies to a statement, from that statement on.
fn construct(parser: &mut Parser, header: Header, placement: Placement) -> PResult<StmtId> {
    let begun = begin_construct(&mut parser.sema, &mut parser.omp, header);
    let body = match begun.header.has_leaf(DirectiveName::Sections) {
        true => section_blocks(parser).map(Body::Sections),
        false => associated_statement(parser, placement).map(Body::Statement),
    };
    end_construct(&mut parser.sema, &mut parser.omp, begun, body)
}

/// `{ [section] items {section items} }`
fn section_blocks(parser: &mut Parser) -> PResult<Vec<StmtId>> {
    if !parser.eat(TokenKind::LBrace) {
        return Err(parser.expected("'{' after 'sections'"));
    }
    eat_pragma(parser, DirectiveName::Section)?;
    let mut sections = vec![block_items_until(parser, DirectiveName::Section)?];
    while eat_pragma(parser, DirectiveName::Section)? {
        sections.push(block_items_until(parser, DirectiveName::Section)?);
    }
    parser.expect(TokenKind::RBrace)?;
    Ok(sections)
}

/// The rest of a directive at file scope, after `omp`.
pub fn at_file_scope(parser: &mut Parser) -> PResult<()> {
    directive(parser, Placement::new(Position::FileScope)).map(drop)
}

/// The rest of a directive in a function, after `omp`, with the statement that it applies to.
pub fn in_function(parser: &mut Parser, in_compound: bool) -> PResult<StmtId> {
    directive(
        parser,
        Placement::new(match in_compound {
            true => Position::BlockItem,
            false => Position::Substatement,
        }),
    )
}

/// The rest of OpenACC's `atomic`, which is spelled like OpenMP's.
pub fn atomic_directive(parser: &mut Parser, loc: Loc) -> PResult<StmtId> {
    let placement = Placement::new(Position::Substatement);
    let header = directive_header(parser, vec![DirectiveName::Atomic], loc)?;
    end_directive(parser, placement)?;
    construct(parser, header, placement)
}

pub fn function_declared(
    parser: &mut Parser,
    function: FunctionId,
    parameters: Option<&Parameters>,
) {
    put_function_on_device(&mut parser.sema, &parser.omp, function);
    apply_to_function(parser, function, parameters);
}

/// A directive from its name on. After an error in its own tokens, parsing goes on behind it.
pub fn directive(parser: &mut Parser, placement: Placement) -> PResult<StmtId> {
    let loc = parser.peek().loc;
    if is_switched_off(parser) {
        skip_directive(parser, placement);
        return no_directive(parser, placement, loc);
    }
    let Ok(leaves) = directive_name(parser) else {
        return recover_from_directive(parser, placement, false, loc);
    };
    let first = leaves[0];
    if matches!(
        first,
        DirectiveName::Metadirective | DirectiveName::BeginMetadirective
    ) {
        return metadirective(parser, first, placement, loc);
    }
    let has_body = matches!(first.association(), Association::Block | Association::Loop);
    let header = placed_header(parser, leaves, placement, loc);
    match header.and_then(|header| end_directive(parser, placement).map(|()| header)) {
        Ok(Some(header)) => executable(parser, header, placement),
        Ok(None) => {
            skip_unselected_variants(parser);
            no_directive(parser, placement, loc)
        }
        Err(_) => {
            let has_body = has_body && first != DirectiveName::Ordered;
            recover_from_directive(parser, placement, has_body, loc)
        }
    }
}

/// Reads a directive to its end, and gives its header unless nothing of it is left to run.
fn placed_header(
    parser: &mut Parser,
    leaves: Vec<DirectiveName>,
    placement: Placement,
    loc: Loc,
) -> PResult<Option<Header>> {
    let name = combined_name(&leaves);
    let association = leaves[0].association();
    if association == Association::Declarative {
        check_is_block_item(&mut parser.sema, &name, placement, loc)?;
        return declarative(parser, leaves[0], loc).map(|()| None);
    }
    let header = directive_header(parser, leaves, loc)?;
    match header.leaves[0] {
        DirectiveName::Nothing => return Ok(None),
        DirectiveName::EndMetadirective => {
            return Err(parser.fail(loc, "'end metadirective' has no 'begin metadirective'"));
        }
        DirectiveName::Error
            if find_argument!(header, Argument::AtExecution(true) => ()).is_none() =>
        {
            return error_at_compilation(&mut parser.sema, &header).map(|()| None);
        }
        _ => {}
    }
    if placement.position == Position::FileScope {
        return Err(parser.fail(loc, format!("'{name}' must be inside a function")));
    }
    if header.stands_alone() {
        check_is_block_item(&mut parser.sema, &name, placement, loc)?;
    }
    Ok(Some(header))
}

fn check_is_block_item(sema: &mut Sema, name: &str, placement: Placement, loc: Loc) -> PResult<()> {
    if placement.position != Position::Substatement {
        return Ok(());
    }
    let message = format!("'{name}' cannot be the whole body of another statement");
    Err(sema.fail_with_help(loc, message, "put braces around it"))
}

fn executable(parser: &mut Parser, mut header: Header, placement: Placement) -> PResult<StmtId> {
    let is_stray_scan =
        header.leaves == [DirectiveName::Scan] && parser.omp.is_outside_constructs();
    if !parser.sema.options.openmp && (is_stray_scan || !header.keep_only_simd()) {
        return no_directive(parser, placement, header.loc);
    }
    match header.leaves[0] {
        DirectiveName::Assume => associated_statement(parser, placement),
        DirectiveName::Dispatch => dispatch_construct(parser, header, placement),
        _ if header.stands_alone() => {
            let loc = header.loc;
            let statement = standalone(&mut parser.sema, &mut parser.omp, header);
            Ok(statement.unwrap_or_else(|_| parser.sema.sequence(Vec::new(), loc)))
        }
        _ => construct(parser, header, placement),
    }
}

/// Whether `-fopenmp-simd` leaves out the directive at the cursor.
fn is_switched_off(parser: &mut Parser) -> bool {
    use DirectiveName::*;
    if parser.sema.options.openmp {
        return false;
    }
    let start = parser.position();
    let mut applies = parser.at_word("ordered");
    while let Some(leaf) = eat_leaf_name(parser) {
        applies |= leaf.transforms_loops()
            || matches!(leaf, Simd | Loop | Scan | DeclareSimd | DeclareReduction);
    }
    parser.seek(start);
    !applies
}

/// Moves from the end of a directive's own tokens to what follows it.
pub fn end_directive(parser: &mut Parser, placement: Placement) -> PResult<()> {
    parser.expect_directive_end()?;
    match placement.resume {
        Some(position) => parser.seek(position),
        None => drop(parser.expect(TokenKind::PragmaEnd)?),
    }
    Ok(())
}

fn skip_directive(parser: &mut Parser, placement: Placement) {
    if let Some(position) = placement.resume {
        return parser.seek(position);
    }
    while !parser.at(TokenKind::Eof) && parser.bump().kind != TokenKind::PragmaEnd {}
}

pub fn recover_from_directive(
    parser: &mut Parser,
    placement: Placement,
    has_body: bool,
    loc: Loc,
) -> PResult<StmtId> {
    skip_directive(parser, placement);
    if placement.position == Position::FileScope || parser.at(TokenKind::RBrace) {
        return Ok(parser.sema.sequence(Vec::new(), loc));
    }
    parser.omp.enter_broken_region();
    let statement = match has_body {
        true => associated_statement(parser, placement),
        false => no_directive(parser, placement, loc),
    };
    parser.omp.leave_broken_region();
    statement
}

/// What stands in the place of a directive that has no effect at run time.
pub fn no_directive(parser: &mut Parser, placement: Placement, loc: Loc) -> PResult<StmtId> {
    if placement.position == Position::Substatement || placement.is_delimited {
        return associated_statement(parser, placement);
    }
    Ok(parser.sema.sequence(Vec::new(), loc))
}

pub fn associated_statement(parser: &mut Parser, placement: Placement) -> PResult<StmtId> {
    match placement.is_delimited {
        true => block_items_until(parser, DirectiveName::EndMetadirective),
        false => parser.structured_block(),
    }
}

/// The items of a block up to its closing brace or to a directive of this name, in a scope.
fn block_items_until(parser: &mut Parser, separator: DirectiveName) -> PResult<StmtId> {
    let loc = parser.peek().loc;
    let mut items = Vec::new();
    parser.sema.push_scope();
    while !parser.at(TokenKind::RBrace)
        && !parser.at(TokenKind::Eof)
        && !at_pragma(parser, separator)
    {
        parser.block_item(&mut items);
    }
    parser.sema.pop_scope();
    Ok(parser.sema.sequence(items, loc))
}

/// Whether a pragma with a directive of this name starts at the cursor.
fn at_pragma(parser: &mut Parser, name: DirectiveName) -> bool {
    let start = parser.position();
    let is_there = eat_pragma_name(parser) == Some(name);
    parser.seek(start);
    is_there
}

/// Takes as much of `#pragma omp name` as there is.
pub fn eat_pragma_name(parser: &mut Parser) -> Option<DirectiveName> {
    (parser.eat(TokenKind::PragmaStart) && parser.eat_word("omp")).then(|| eat_leaf_name(parser))?
}

/// Takes a whole pragma that has no clauses, if it is at the cursor.
pub fn eat_pragma(parser: &mut Parser, name: DirectiveName) -> PResult<bool> {
    if !at_pragma(parser, name) {
        return Ok(false);
    }
    eat_pragma_name(parser);
    directive_header(parser, vec![name], parser.peek().loc)?;
    parser.expect(TokenKind::PragmaEnd).map(|_| true)
}
