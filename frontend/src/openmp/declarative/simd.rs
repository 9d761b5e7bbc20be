//! `declare simd`, which is checked and then has no effect: calls use the scalar function.

use crate::ast::VarId;
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

/// A parameter, by its position, where a clause names it.
type Mention = (usize, Loc);

impl Parser<'_> {
    pub(super) fn declare_simd(&mut self, parameters: &[VarId], loc: Loc) -> PResult<()> {
        let mut listed: Vec<(ClauseName, Mention)> = Vec::new();
        let mut steps = Vec::new();
        self.each_clause(&[DirectiveName::DeclareSimd], loc, |parser, name, _| {
            if matches!(name, ClauseName::Inbranch | ClauseName::Notinbranch) {
                return Ok(());
            }
            let (list, step) = parser.in_parentheses(|it| it.simd_argument(name, parameters))?;
            listed.extend(list.into_iter().map(|mention| (name, mention)));
            steps.extend(step);
            Ok(())
        })?;
        for (count, &(clause, (position, loc))) in listed.iter().enumerate() {
            let (types, ty) = (
                &self.sema.unit.types,
                self.sema.unit[parameters[position]].ty,
            );
            let is_aligned = clause == ClauseName::Aligned;
            let mut earlier = listed[..count].iter().filter(|it| it.1.0 == position);
            let problem = match clause {
                _ if earlier.any(|it| (it.0 == ClauseName::Aligned) == is_aligned) => {
                    "it is listed already"
                }
                ClauseName::Aligned if !types.is_pointer(ty) => "it is not a pointer",
                ClauseName::Linear if !types.is_pointer(ty) && !types.is_integer(ty) => {
                    "it is neither an integer nor a pointer"
                }
                _ => continue,
            };
            let name = self.variable_name(parameters[position]);
            return Err(self.fail(
                loc,
                format!("'{name}' cannot be listed in '{clause}': {problem}"),
            ));
        }
        let is_uniform = |position| {
            listed
                .iter()
                .any(|it| it.0 == ClauseName::Uniform && it.1.0 == position)
        };
        match steps
            .into_iter()
            .find(|&(position, _)| !is_uniform(position))
        {
            Some((position, loc)) => {
                let name = self.variable_name(parameters[position]);
                Err(self.fail(
                    loc,
                    format!("'{name}' must be 'uniform' to be a 'linear' step"),
                ))
            }
            None => Ok(()),
        }
    }

    /// The parameters that a clause lists, and the one that is its step.
    fn simd_argument(
        &mut self,
        clause: ClauseName,
        parameters: &[VarId],
    ) -> PResult<(Vec<Mention>, Option<Mention>)> {
        let list =
            |parser: &mut Self| parser.comma_separated(|it| it.parameter_position(parameters));
        match clause {
            ClauseName::Simdlen => self
                .positive_constant("simdlen")
                .map(|_| (Vec::new(), None)),
            ClauseName::Linear => {
                let (list, step) = self.linear_argument(list, |parser| {
                    let next = parser.peek().word();
                    match parameters
                        .iter()
                        .any(|&it| next.is_some() && parser.sema.unit[it].name == next)
                    {
                        true => parser.parameter_position(parameters).map(Some),
                        false => parser.constant_argument("linear").map(|_| None),
                    }
                })?;
                Ok((list, step.flatten()))
            }
            _ => {
                let list = list(self)?;
                if clause == ClauseName::Aligned && self.eat(TokenKind::Colon) {
                    self.positive_constant("aligned")?;
                }
                Ok((list, None))
            }
        }
    }
}
