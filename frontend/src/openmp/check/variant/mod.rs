//! Choices by context: `declare variant`, `dispatch` and `metadirective`.
//!
//! The context changes only where a construct or a function begins or ends. At each such point,
//! the calls that were parsed since the last one are redirected.

pub mod copies;
pub mod dispatch;
pub mod selector;

use rustc_hash::FxHashMap;

use self::dispatch::{Dispatch, device_pointer};
use self::selector::{Context, Selector, add_condition, candidates};
use super::Checker;
use super::declare_simd::Mention;
use crate::ast::arena::Id;
use crate::ast::directive::ByDevice;
use crate::ast::{Expr, ExprId, ExprKind, FunctionFlags, FunctionId, VarId};
use crate::diagnostic::Checked;
use crate::openmp::table::DirectiveName;
use crate::sema::{Declaration, Entity, Sema, StorageClass};
use crate::source::Loc;
use crate::symbol::Symbol;

#[derive(Debug, Default)]
pub struct Variants {
    by_base: FxHashMap<FunctionId, Vec<Variant>>,
    /// How many of the unit's expressions have been searched for calls.
    searched: usize,
    /// The selectors of the `begin declare variant` directives around the cursor.
    open: Vec<Selector>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub function: FunctionId,
    pub selector: Selector,
    /// The positions of the arguments that `dispatch` turns into device pointers.
    pub device_pointers: Vec<usize>,
}

/// The context of the cursor. With no device to compile for, both are the host's.
pub fn current_contexts(sema: &Sema, omp: &Checker) -> ByDevice<Context> {
    use DirectiveName::Target;
    let function = sema.current_function();
    let mut variants = omp.variants.by_base.values().flatten();
    let own = variants.find(|it| Some(it.function) == function);
    let mut constructs = own
        .map(|it| it.selector.constructs.clone())
        .unwrap_or_default();
    constructs.extend(omp.regions.iter().flat_map(|region| &region.leaves));
    constructs.drain(..constructs.iter().rposition(|&it| it == Target).unwrap_or(0));
    let host = Context {
        constructs,
        is_on_device: false,
    };
    let mut device = host.clone();
    if sema.options.offload_target.is_some() && function.is_some() {
        device.is_on_device = true;
        if device.constructs.first() != Some(&Target) {
            device.constructs.insert(0, Target);
        }
    }
    ByDevice { host, device }
}

/// Adds a variant that fits its base. `adjustment` is where it has `adjust_args`.
pub fn check_variant(
    sema: &mut Sema,
    omp: &mut Checker,
    base: FunctionId,
    variant: Variant,
    adjustment: Option<Loc>,
    loc: Loc,
) -> Checked {
    let is_for = |construct| variant.selector.constructs.contains(&construct);
    if let Some(loc) = adjustment.filter(|_| !is_for(DirectiveName::Dispatch)) {
        let message = "'adjust_args' needs a selector with 'construct={dispatch}'";
        return Err(sema.fail(loc, message));
    }
    let unit = &sema.unit;
    let (function, ty) = (&unit[variant.function], unit[base].ty);
    if unit.types.compatible(function.ty, ty) {
        add_variant(sema, omp, base, variant);
    } else if !is_for(DirectiveName::Simd) {
        // Only a variant for vectors may differ, and none is ever called.
        let (name, ty) = (sema.quote(function.name), sema.display(ty));
        let message = format!("{name} cannot be a variant: its type is not '{ty}'");
        return Err(sema.fail(loc, message));
    }
    Ok(())
}

fn add_variant(sema: &mut Sema, omp: &mut Checker, base: FunctionId, variant: Variant) {
    select_variants(sema, omp);
    sema.unit[variant.function].flags |= FunctionFlags::REFERENCED;
    omp.variants.by_base.entry(base).or_default().push(variant);
}

pub fn find_variant(
    sema: &mut Sema,
    base: FunctionId,
    name: Symbol,
    loc: Loc,
) -> Checked<FunctionId> {
    let problem = match sema.lookup(name) {
        Some(Entity::Function(function)) if function == base => "it is the base function itself",
        Some(Entity::Function(function)) => return Ok(function),
        _ => "it is not a function that has been declared",
    };
    let message = format!("{} cannot be a variant: {problem}", sema.quote(name));
    Err(sema.fail(loc, message))
}

pub fn check_pointer_parameters(
    sema: &mut Sema,
    parameters: &[VarId],
    listed: &[Mention],
) -> Checked<Vec<usize>> {
    for &(position, loc) in listed {
        let (unit, parameter) = (&sema.unit, parameters[position]);
        if !unit.types.is_pointer(unit[parameter].ty) {
            let name = sema.variable_name(parameter);
            return Err(sema.fail(
                loc,
                format!("'{name}' in 'need_device_ptr' is not a pointer"),
            ));
        }
    }
    Ok(listed.iter().map(|&(position, _)| position).collect())
}

/// Makes the definitions that follow variants for a selector.
pub fn open_variants(sema: &mut Sema, omp: &mut Checker, mut selector: Selector) {
    if let Some(outer) = omp.variants.open.last().cloned() {
        selector.inherit(&outer);
        add_condition(sema, &mut selector, outer.condition);
    }
    omp.variants.open.push(selector);
}

pub fn end_declare_variant(omp: &mut Checker) {
    omp.variants.open.pop();
}

pub fn open_variants_can_match(sema: &Sema, omp: &Checker) -> bool {
    let has_device = sema.options.offload_target.is_some();
    let can_match = |it: &Selector| it.holds_on(false) || it.holds_on(has_device);
    omp.variants.open.last().is_none_or(can_match)
}

/// Declares a function that is about to be defined. Inside `begin declare variant`, the
/// definition is a variant, under a name of its own, of the function that it names.
pub fn declare_definition(
    sema: &mut Sema,
    omp: &mut Checker,
    declaration: &mut Declaration,
) -> FunctionId {
    let Some(selector) = omp.variants.open.last().cloned() else {
        return sema.declare_function(declaration);
    };
    declaration.is_definition = false;
    let base = sema.declare_function(declaration);
    let count = omp.variants.by_base.get(&base).map_or(0, Vec::len);
    let name = format!("{}.variant.{count}", sema.names.name(declaration.name));
    declaration.name = sema.names.intern(name);
    (declaration.is_definition, declaration.storage) = (true, Some(StorageClass::Static));
    let function = sema.declare_function(declaration);
    let device_pointers = Vec::new();
    add_variant(
        sema,
        omp,
        base,
        Variant {
            function,
            selector,
            device_pointers,
        },
    );
    function
}

/// Redirects the calls that have been parsed since the context last changed.
pub fn select_variants(sema: &mut Sema, omp: &mut Checker) {
    let count = sema.unit.exprs.len();
    let first = std::mem::replace(&mut omp.variants.searched, count);
    if omp.variants.by_base.is_empty() {
        return;
    }
    let contexts = current_contexts(sema, omp);
    for call in (first..count).map(ExprId::from_index) {
        redirect(sema, omp, call, &contexts, None);
    }
    omp.variants.searched = sema.unit.exprs.len();
}

/// Makes a call go to the best variant of its function.
pub fn redirect(
    sema: &mut Sema,
    omp: &Checker,
    call: ExprId,
    contexts: &ByDevice<Context>,
    dispatch: Option<&Dispatch>,
) {
    let unit = &sema.unit;
    let ExprKind::Call { callee, .. } = unit[call].kind else {
        return;
    };
    let Some(base) = unit.direct_callee(callee) else {
        return;
    };
    let Some(all) = omp.variants.by_base.get(&base) else {
        return;
    };
    // A variant that calls its base function means that function.
    if all
        .iter()
        .any(|it| Some(it.function) == sema.current_function())
    {
        return;
    }
    let selectors: Vec<&Selector> = all.iter().map(|it| &it.selector).collect();
    let choose = |context| -> Vec<Variant> {
        candidates(&selectors, context)
            .into_iter()
            .map(|it| all[it].clone())
            .collect()
    };
    let (on_host, on_device) = (choose(&contexts.host), choose(&contexts.device));
    let original = unit[call].clone();
    let host = variant_call(sema, &original, &on_host, dispatch);
    sema.unit[call].kind = sema.unit[host].kind.clone();
    if on_host
        .iter()
        .map(|it| it.function)
        .ne(on_device.iter().map(|it| it.function))
    {
        if on_host
            .iter()
            .chain(&on_device)
            .any(|it| it.selector.condition.is_some())
        {
            let message =
                "a call cannot choose its variant both by device and by a run-time condition";
            return sema.error(original.loc, message);
        }
        let chosen = ByDevice {
            host: on_host,
            device: on_device,
        };
        let functions = chosen.map(|variants| variants.first().map_or(base, |it| it.function));
        sema.unit.directives.variants.insert(call, functions);
    }
}

/// A call of the first variant whose condition holds, or else the original call.
fn variant_call(
    sema: &mut Sema,
    original: &Expr,
    variants: &[Variant],
    dispatch: Option<&Dispatch>,
) -> ExprId {
    let Expr { ty, loc, .. } = *original;
    let mut rest = sema.unit.exprs.push(original.clone());
    for variant in variants.iter().rev() {
        let mut call = original.clone();
        if let ExprKind::Call { callee, arguments } = &mut call.kind {
            let function = sema.function_designator(variant.function, loc);
            let pointer = sema.unit[*callee].ty;
            *callee = sema.expr(ExprKind::AddressOf(function), pointer, loc);
            for &position in &variant.device_pointers {
                if let (Some(argument), Some(dispatch)) = (arguments.get_mut(position), dispatch) {
                    *argument = device_pointer(sema, *argument, dispatch);
                }
            }
        }
        let then = sema.unit.exprs.push(call);
        rest = match variant.selector.condition {
            Some(condition) => sema.expr(
                ExprKind::Conditional {
                    condition,
                    then,
                    otherwise: rest,
                },
                ty,
                loc,
            ),
            None => then,
        };
    }
    rest
}
