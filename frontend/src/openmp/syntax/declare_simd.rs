//! The clauses of `declare simd`.

use super::argument::{constant_argument, positive_constant};
use super::data::linear_argument;
use super::declarative::parameter_position;
use super::header::each_clause;
use crate::ast::{FunctionId, VarId};
use crate::openmp::check::declare_simd::{Listed, Mention, Modifier, simd_roles};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::target::vector_abi::SimdForm;
use crate::token::TokenKind;

pub fn declare_simd(
    parser: &mut Parser,
    function: FunctionId,
    parameters: &[VarId],
    loc: Loc,
) -> PResult<()> {
    let (mut form, mut listed) = (SimdForm::default(), Vec::new());
    let directive = [DirectiveName::DeclareSimd];
    each_clause(parser, &directive, loc, |parser, clause, _| {
        match clause {
            ClauseName::Inbranch => form.is_masked = Some(true),
            ClauseName::Notinbranch => form.is_masked = Some(false),
            ClauseName::Simdlen => {
                form.simdlen = Some(parser.in_parentheses(|it| positive_constant(it, "simdlen"))?);
            }
            _ => {
                let (list, modifier) =
                    parser.in_parentheses(|it| simd_argument(it, clause, parameters))?;
                listed.extend(list.into_iter().map(|mention| Listed {
                    clause,
                    mention,
                    modifier,
                }));
            }
        }
        Ok(())
    })?;
    let roles = simd_roles(&mut parser.sema, parameters, &listed)?;
    let form = roles.map(|roles| SimdForm { roles, ..form });
    parser.sema.unit[function].simd_forms.extend(form);
    Ok(())
}

/// `list [: modifier]`
fn simd_argument(
    parser: &mut Parser,
    clause: ClauseName,
    parameters: &[VarId],
) -> PResult<(Vec<Mention>, Option<Modifier>)> {
    let list =
        |parser: &mut Parser| parser.comma_separated(|it| parameter_position(it, parameters));
    if clause == ClauseName::Linear {
        return linear_argument(parser, list, |parser| {
            let next = parser.peek().word();
            let is_next = |&it: &VarId| next.is_some() && parser.sema.unit[it].name == next;
            match parameters.iter().any(is_next) {
                true => parameter_position(parser, parameters).map(Modifier::StepParameter),
                false => constant_argument(parser, "linear").map(Modifier::Step),
            }
        });
    }
    let list = list(parser)?;
    let has_alignment = clause == ClauseName::Aligned && parser.eat(TokenKind::Colon);
    let alignment = has_alignment.then(|| positive_constant(parser, "aligned"));
    Ok((list, alignment.transpose()?.map(Modifier::Alignment)))
}
