//! `declare simd`, which is checked and then has no effect: calls use the scalar function.

use crate::ast::VarId;
use crate::diagnostic::Checked;
use crate::openmp::table::ClauseName;
use crate::sema::Sema;
use crate::source::Loc;

/// A parameter, by its position, where a clause names it.
pub type Mention = (usize, Loc);

/// `steps` are the parameters that are the step of a `linear` clause.
pub fn check_simd_parameters(
    sema: &mut Sema,
    parameters: &[VarId],
    listed: &[(ClauseName, Mention)],
    steps: Vec<Mention>,
) -> Checked {
    for (count, &(clause, (position, loc))) in listed.iter().enumerate() {
        let (types, ty) = (&sema.unit.types, sema.unit[parameters[position]].ty);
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
        let name = sema.variable_name(parameters[position]);
        return Err(sema.fail(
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
            let name = sema.variable_name(parameters[position]);
            Err(sema.fail(
                loc,
                format!("'{name}' must be 'uniform' to be a 'linear' step"),
            ))
        }
        None => Ok(()),
    }
}
