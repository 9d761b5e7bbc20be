//! `declare simd`, which makes a definition export vector variants. Our own calls use the scalar
//! function.

use crate::ast::VarId;
use crate::diagnostic::Checked;
use crate::openmp::table::ClauseName;
use crate::sema::Sema;
use crate::source::Loc;
use crate::target::vector_abi::{Role, Variation};

/// A parameter, by its position, where a clause names it.
pub type Mention = (usize, Loc);

/// What a clause says of one of the parameters that it lists.
pub struct Listed {
    pub clause: ClauseName,
    pub mention: Mention,
    pub modifier: Option<Modifier>,
}

/// What follows the colon of a clause.
#[derive(Clone, Copy)]
pub enum Modifier {
    Alignment(u64),
    Step(i64),
    StepParameter(Mention),
}

/// The role of each parameter; `None` if a step depends on a type of variable size.
pub fn simd_roles(
    sema: &mut Sema,
    parameters: &[VarId],
    listed: &[Listed],
) -> Checked<Option<Vec<Role>>> {
    for (count, item) in listed.iter().enumerate() {
        check_listed(sema, parameters, item, &listed[..count])?;
        if let Some(Modifier::StepParameter(step)) = item.modifier {
            check_step(sema, parameters, step, listed)?;
        }
    }
    let types = &sema.unit.types;
    let mut roles = vec![Role::default(); parameters.len()];
    for item in listed {
        let role = &mut roles[item.mention.0];
        let pointee = types.pointee(sema.unit[parameters[item.mention.0]].ty);
        let scale = pointee.filter(|&it| !types.is_void(it));
        let scale = scale.map_or(Some(1), |it| types.size_of(it).map(|size| size as i64));
        match (item.clause, item.modifier, scale) {
            (_, Some(Modifier::Alignment(align)), _) => role.align = Some(align),
            (ClauseName::Uniform, ..) => role.variation = Variation::Uniform,
            (ClauseName::Linear, _, None) => return Ok(None),
            (ClauseName::Linear, step, Some(scale)) => {
                role.variation = match step {
                    Some(Modifier::StepParameter((position, _))) => {
                        Variation::LinearBy { position, scale }
                    }
                    Some(Modifier::Step(step)) => Variation::Linear(step.wrapping_mul(scale)),
                    _ => Variation::Linear(scale),
                };
            }
            _ => {}
        }
    }
    Ok(Some(roles))
}

fn check_listed(
    sema: &mut Sema,
    parameters: &[VarId],
    item: &Listed,
    earlier: &[Listed],
) -> Checked {
    let (clause, (position, loc)) = (item.clause, item.mention);
    let (types, ty) = (&sema.unit.types, sema.unit[parameters[position]].ty);
    let is_aligned = clause == ClauseName::Aligned;
    let mut earlier = earlier.iter().filter(|it| it.mention.0 == position);
    let problem = match clause {
        _ if earlier.any(|it| (it.clause == ClauseName::Aligned) == is_aligned) => {
            "it is listed already"
        }
        ClauseName::Aligned if !types.is_pointer(ty) => "it is not a pointer",
        ClauseName::Linear if !types.is_pointer(ty) && !types.is_integer(ty) => {
            "it is neither an integer nor a pointer"
        }
        _ => return Ok(()),
    };
    let name = sema.variable_name(parameters[position]);
    let message = format!("'{name}' cannot be listed in '{clause}': {problem}");
    Err(sema.fail(loc, message))
}

fn check_step(sema: &mut Sema, parameters: &[VarId], step: Mention, listed: &[Listed]) -> Checked {
    let (position, loc) = step;
    let is_uniform = |it: &Listed| it.clause == ClauseName::Uniform && it.mention.0 == position;
    let needed = if !listed.iter().any(is_uniform) {
        "'uniform'"
    } else if !sema
        .unit
        .types
        .is_integer(sema.unit[parameters[position]].ty)
    {
        "an integer"
    } else {
        return Ok(());
    };
    let name = sema.variable_name(parameters[position]);
    Err(sema.fail(
        loc,
        format!("'{name}' must be {needed} to be a 'linear' step"),
    ))
}
