//! `uses_allocators`: the allocators that a target region makes for itself.

use crate::ast::directive::device::Allocator;
use crate::ast::{BinaryOp, ExprId, ExprKind, VarId};
use crate::diagnostic::Checked;
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

pub fn find_traits(sema: &mut Sema, name: Symbol, loc: Loc) -> Checked<VarId> {
    let array = sema.identifier(name, loc);
    let unit = &sema.unit;
    match unit[array].kind {
        ExprKind::Var(var) if unit.types.is_array(unit[var].ty) => Ok(var),
        _ => {
            let spelling = sema.names.name(name).into_owned();
            Err(sema.fail(loc, format!("'{spelling}' is not an array of traits")))
        }
    }
}

/// `None` for a predefined allocator, which exists in every region.
pub fn used_allocator(
    sema: &mut Sema,
    name: Symbol,
    space: Option<ExprId>,
    traits: Option<VarId>,
    loc: Loc,
) -> Checked<Option<Allocator>> {
    let allocator = sema.identifier(name, loc);
    match sema.unit[allocator].kind {
        ExprKind::Var(var) => Ok(Some(region_allocator(sema, var, space, traits, loc))),
        _ if space.is_some() || traits.is_some() => {
            let name = sema.quote(name);
            Err(sema.fail(
                loc,
                format!("the predefined allocator {name} takes no traits"),
            ))
        }
        _ => Ok(None),
    }
}

fn region_allocator(
    sema: &mut Sema,
    var: VarId,
    space: Option<ExprId>,
    traits: Option<VarId>,
    loc: Loc,
) -> Allocator {
    let zero = sema.int(0, TypeId::ULONG, loc);
    let (count, traits) = match traits {
        Some(array) => (element_count(sema, array, loc), sema.variable(array, loc)),
        None => (zero, zero),
    };
    let arguments = [
        (space.unwrap_or(zero), TypeId::ULONG),
        (count, TypeId::INT),
        (traits, TypeId::VOID_POINTER),
    ];
    let arguments = arguments.map(|(value, ty)| sema.convert(value, ty));
    let made = sema.call_routine("omp_init_allocator", TypeId::ULONG, &arguments, loc);
    let handle = sema.variable(var, loc);
    let value = sema.value(handle);
    Allocator {
        var,
        create: sema.assign(handle, made, loc),
        destroy: sema.call_routine("omp_destroy_allocator", TypeId::VOID, &[value], loc),
    }
}

fn element_count(sema: &mut Sema, array: VarId, loc: Loc) -> ExprId {
    let ty = sema.unit[array].ty;
    let element = sema.unit.types.innermost_element(ty);
    let [all, one] = [ty, element].map(|ty| sema.size_of(ty, loc));
    sema.binary(BinaryOp::Divide, all, one, loc)
}
