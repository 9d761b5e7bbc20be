//! The declarative directives.

use super::argument::{named_variable, variable_list};
use super::declare_simd::declare_simd;
use super::device::declare::{device_declarative, device_type};
use super::header::{directive_header, each_clause};
use super::induction::declare_induction;
use super::reduction::declare_reduction;
use super::variant::{begin_declare_variant, declare_variant};
use crate::ast::{FunctionId, VarId};
use crate::openmp::check::declarative::{
    Waiting, apply_allocate, apply_requires, end_of, find_parameter, make_threadprivate,
};
use crate::openmp::check::groupprivate::make_groupprivate;
use crate::openmp::check::variant::end_declare_variant;
use crate::openmp::table::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::sema::Parameters;
use crate::source::Loc;

/// A declarative directive, from after its name to its end.
pub fn declarative(parser: &mut Parser, name: DirectiveName, loc: Loc) -> PResult<()> {
    use DirectiveName::*;
    match name {
        Threadprivate => threadprivate(parser),
        Allocate => allocate_directive(parser, loc),
        Requires => requires(parser, loc),
        DeclareReduction => declare_reduction(parser, loc),
        DeclareInduction => declare_induction(parser, loc),
        Groupprivate => groupprivate(parser, loc),
        DeclareSimd | DeclareVariant => {
            let position = parser.position();
            parser.omp.wait_for_function(Waiting {
                name,
                loc,
                position,
            });
            parser.skip_to_closer();
            Ok(())
        }
        Assumes => directive_header(parser, vec![name], loc).map(drop),
        BeginAssumes => {
            parser.omp.begin(name, loc);
            directive_header(parser, vec![name], loc).map(drop)
        }
        BeginDeclareVariant => {
            parser.omp.begin(name, loc);
            begin_declare_variant(parser, loc)
        }
        EndAssumes => end_of(&mut parser.sema, &mut parser.omp, BeginAssumes, name, loc),
        EndDeclareVariant => {
            end_declare_variant(&mut parser.omp);
            end_of(
                &mut parser.sema,
                &mut parser.omp,
                BeginDeclareVariant,
                name,
                loc,
            )
        }
        _ => device_declarative(parser, name, loc),
    }
}

/// Reads the directives that stand before the declaration of a function.
pub fn apply_to_function(
    parser: &mut Parser,
    function: FunctionId,
    parameters: Option<&Parameters>,
) {
    let variables = parameters.map_or(&[][..], |parameters| &parameters.variables);
    let resume = parser.position();
    for Waiting {
        name,
        loc,
        position,
    } in parser.omp.take_waiting()
    {
        parser.seek(position);
        // An error has been reported, and the declaration itself is sound.
        let _ = match name {
            DirectiveName::DeclareSimd => parser.scoped(|parser| {
                if let Some(parameters) = parameters {
                    parser.sema.restore_scope(&parameters.scope);
                }
                declare_simd(parser, function, variables, loc)
            }),
            _ => declare_variant(parser, function, variables, loc),
        };
    }
    parser.seek(resume);
}

/// The position among `parameters` of the one that is named at the cursor.
pub fn parameter_position(parser: &mut Parser, parameters: &[VarId]) -> PResult<(usize, Loc)> {
    let name = parser.identifier()?;
    find_parameter(&mut parser.sema, parameters, name.symbol, name.loc)
}

/// `threadprivate(list)`
fn threadprivate(parser: &mut Parser) -> PResult<()> {
    let list = parser.in_parentheses(|it| it.comma_separated(named_variable))?;
    make_threadprivate(&mut parser.sema, &list)
}

/// `groupprivate(list) [device_type(type)]`. The copies exist on every device, whatever the type.
fn groupprivate(parser: &mut Parser, loc: Loc) -> PResult<()> {
    let list = parser.in_parentheses(|it| it.comma_separated(named_variable))?;
    each_clause(
        parser,
        &[DirectiveName::Groupprivate],
        loc,
        |parser, _, _| parser.in_parentheses(device_type).map(drop),
    )?;
    (list.into_iter()).try_for_each(|it| make_groupprivate(&mut parser.sema, &mut parser.omp, it))
}

/// `allocate(list) [allocator(a)] [align(n)]`
fn allocate_directive(parser: &mut Parser, loc: Loc) -> PResult<()> {
    let list = parser.in_parentheses(variable_list)?;
    let header = directive_header(parser, vec![DirectiveName::Allocate], loc)?;
    apply_allocate(&mut parser.sema, list, &header)
}

fn requires(parser: &mut Parser, loc: Loc) -> PResult<()> {
    let header = directive_header(parser, vec![DirectiveName::Requires], loc)?;
    apply_requires(&mut parser.sema, &mut parser.omp, &header)
}
