//! `routine bind(name)`: a device's calls of the routine go to the function of that name.

use rustc_hash::FxHashMap;

use crate::ast::directive::ByDevice;
use crate::ast::directive::device::DeviceType;
use crate::ast::{ExprKind, Function, FunctionFlags, FunctionId, Linkage};
use crate::sema::{Entity, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;

#[derive(Debug)]
pub struct Binding {
    pub function: FunctionId,
    pub name: Symbol,
    pub loc: Loc,
}

/// Runs at the end of the unit, as the named function may be declared anywhere in it.
pub fn redirect_bound_calls(sema: &mut Sema, bindings: &[Binding]) {
    let bound = bindings
        .iter()
        .filter_map(|it| Some((it.function, bound_function(sema, it)?)));
    let bound: FxHashMap<_, _> = bound.collect();
    if bound.is_empty() {
        return;
    }
    let unit = &sema.unit;
    let calls = unit.exprs.iter().filter_map(|(call, expr)| {
        let ExprKind::Call { callee, .. } = expr.kind else {
            return None;
        };
        let host = unit.direct_callee(callee)?;
        Some((
            call,
            ByDevice {
                host,
                device: *bound.get(&host)?,
            },
        ))
    });
    let calls: Vec<_> = calls.collect();
    let directives = &mut sema.unit.directives;
    directives.variants.extend(calls);
    for (routine, function) in bound {
        directives.offload.functions.remove(&routine);
        directives
            .offload
            .functions
            .insert(function, DeviceType::Any);
    }
}

/// A name that the unit does not declare is that of a function in another.
fn bound_function(sema: &mut Sema, binding: &Binding) -> Option<FunctionId> {
    let &Binding {
        function,
        name,
        loc,
    } = binding;
    let ty = sema.unit[function].ty;
    let problem = match sema.lookup(name) {
        Some(Entity::Function(bound)) if sema.unit.types.compatible(sema.unit[bound].ty, ty) => {
            sema.unit[bound].flags |= FunctionFlags::REFERENCED;
            return Some(bound);
        }
        Some(_) => format!("is not a function of type '{}'", sema.display(ty)),
        None if sema.unit[function].body.is_none() => {
            let declared = Function::new(name, ty, Linkage::External, loc);
            return Some(sema.unit.functions.push(declared));
        }
        None => "is not declared, and renaming a definition is not supported".to_owned(),
    };
    sema.error(loc, format!("{} in 'bind' {problem}", sema.quote(name)));
    None
}
