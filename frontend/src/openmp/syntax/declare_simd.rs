//! The clauses of `declare simd`.

use super::argument::{constant_argument, positive_constant};
use super::data::linear_argument;
use super::declarative::parameter_position;
use super::header::each_clause;
use crate::ast::VarId;
use crate::openmp::check::declare_simd::{Mention, check_simd_parameters};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

pub fn declare_simd(parser: &mut Parser, parameters: &[VarId], loc: Loc) -> PResult<()> {
    let mut listed: Vec<(ClauseName, Mention)> = Vec::new();
    let mut steps = Vec::new();
    each_clause(
        parser,
        &[DirectiveName::DeclareSimd],
        loc,
        |parser, name, _| {
            if matches!(name, ClauseName::Inbranch | ClauseName::Notinbranch) {
                return Ok(());
            }
            let (list, step) = parser.in_parentheses(|it| simd_argument(it, name, parameters))?;
            listed.extend(list.into_iter().map(|mention| (name, mention)));
            steps.extend(step);
            Ok(())
        },
    )?;
    check_simd_parameters(&mut parser.sema, parameters, &listed, steps)
}

/// The parameters that a clause lists, and the one that is its step.
fn simd_argument(
    parser: &mut Parser,
    clause: ClauseName,
    parameters: &[VarId],
) -> PResult<(Vec<Mention>, Option<Mention>)> {
    let list =
        |parser: &mut Parser| parser.comma_separated(|it| parameter_position(it, parameters));
    match clause {
        ClauseName::Simdlen => positive_constant(parser, "simdlen").map(|_| (Vec::new(), None)),
        ClauseName::Linear => {
            let (list, step) = linear_argument(parser, list, |parser| {
                let next = parser.peek().word();
                match parameters
                    .iter()
                    .any(|&it| next.is_some() && parser.sema.unit[it].name == next)
                {
                    true => parameter_position(parser, parameters).map(Some),
                    false => constant_argument(parser, "linear").map(|_| None),
                }
            })?;
            Ok((list, step.flatten()))
        }
        _ => {
            let list = list(parser)?;
            if clause == ClauseName::Aligned && parser.eat(TokenKind::Colon) {
                positive_constant(parser, "aligned")?;
            }
            Ok((list, None))
        }
    }
}
