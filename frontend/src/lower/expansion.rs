//! Calls whose callee is lowered in place, because it asks about its caller's arguments.
//!
//! That is how `_FORTIFY_SOURCE` works: glibc wraps `strcpy` and its like in `always_inline`
//! functions, which use `__builtin_object_size` and `__builtin_va_arg_pack`.

use cranelift_codegen::ir::Block;

use super::call::Argument;
use super::scope::Depth;
use super::{FunctionLowerer, Operand, Place, exit};
use crate::ast::{Builtin, ExprId, ExprKind, FunctionFlags, FunctionId, Initializer, VarId};
use crate::constant::{self, SizeKind};
use crate::types::TypeId;

/// A call whose callee's body is being lowered.
pub(super) struct Expansion {
    function: FunctionId,
    /// Each parameter, and the argument that was written for it.
    written: Vec<(VarId, ExprId)>,
    /// The arguments beyond the parameters.
    pack: Vec<Argument>,
    result: Option<Place>,
    end: Block,
    depth: Depth,
}

/// Lowers a call in place, if its callee needs that.
pub(super) fn expand(
    lowerer: &mut FunctionLowerer,
    function: FunctionId,
    written: &[ExprId],
    arguments: &[Argument],
    result: TypeId,
) -> Option<Operand> {
    let unit = lowerer.unit;
    let body = unit[function].body.as_ref()?;
    let is_passed = |(&var, argument): (&VarId, &Argument)| {
        lowerer
            .types
            .compatible_unqualified(unit[var].ty, argument.ty)
    };
    let is_expanded = body.inspects_caller
        && unit[function].flags.contains(FunctionFlags::ALWAYS_INLINE)
        && !(body.calls_alloca || body.calls_setjmp || body.calls_va_start)
        && body.computed_targets.is_empty()
        && body.parameters.iter().zip(arguments).all(is_passed)
        && !is_within(lowerer, function)
        && !lowerer.parent.offload.on_device();
    let pack = arguments
        .get(body.parameters.len()..)
        .filter(|_| is_expanded)?;

    let loc = lowerer.loc;
    let place = (!lowerer.types.is_void(result)).then(|| lowerer.new_register(result));
    let end = lowerer.builder.create_block();
    lowerer.expansions.push(Expansion {
        function,
        written: body
            .parameters
            .iter()
            .copied()
            .zip(written.iter().copied())
            .collect(),
        pack: pack.to_vec(),
        result: place,
        end,
        depth: lowerer.depth(),
    });
    for (&var, argument) in body.parameters.iter().zip(arguments) {
        let value = match argument.value {
            Operand::Memory(_) => Operand::Memory(lowerer.copy_of(argument.value, argument.ty)),
            value => value,
        };
        lowerer.declare_parameter(var, value);
    }
    lowerer.with_own_labels(|lowerer| lowerer.statement(body.block));
    lowerer.expansions.pop();
    lowerer.fall_into(end);
    lowerer.builder.ensure_inserted_block();
    lowerer.set_loc(loc);
    Some(place.map_or(Operand::Void, |place| lowerer.load(place)))
}

/// Whether this is the body of `function`, where a wrapper's own name means the real function.
pub(super) fn is_within(lowerer: &FunctionLowerer, function: FunctionId) -> bool {
    lowerer.source == Some(function) || lowerer.expansions.iter().any(|it| it.function == function)
}

/// Lowers a `return` that ends an expansion; false if it is one of the function itself.
pub(super) fn leave(lowerer: &mut FunctionLowerer, value: Option<Operand>) -> bool {
    let Some(&Expansion {
        result, end, depth, ..
    }) = lowerer.expansions.last()
    else {
        return false;
    };
    if let Some((place, value)) = result.zip(value) {
        lowerer.store(place, value);
    }
    exit::go_to(lowerer, end, depth);
    true
}

/// The arguments that `expr` stands for, if it is `__builtin_va_arg_pack()`.
pub(super) fn pack<'a>(lowerer: &'a FunctionLowerer, expr: ExprId) -> Option<&'a [Argument]> {
    match lowerer.unit[expr].kind {
        ExprKind::Builtin(Builtin::ArgumentPack, _) => Some(&lowerer.expansions.last()?.pack),
        _ => None,
    }
}

pub(super) fn pack_length(lowerer: &FunctionLowerer) -> Option<usize> {
    Some(lowerer.expansions.last()?.pack.len())
}

/// `__builtin_object_size`, through the variables and parameters that never change.
pub(super) fn object_size(lowerer: &FunctionLowerer, pointer: ExprId, kind: SizeKind) -> u64 {
    let unit = lowerer.unit;
    let value_of = |var: VarId| {
        let variable = &unit[var];
        let mut written = lowerer.expansions.iter().flat_map(|it| &it.written);
        match variable.initializer {
            _ if variable.is_assigned || variable.is_address_taken || variable.ty.is_volatile() => {
                None
            }
            Some(Initializer::Value(value)) => Some(value),
            _ => written.find(|it| it.0 == var).map(|it| it.1),
        }
    };
    let size = constant::object_size(unit, lowerer.parent.names, pointer, kind, &value_of);
    size.unwrap_or(kind.unknown())
}

/// The outcome of a comparison between what only an expansion knows and a constant. The branch
/// that is not taken may call a function that exists only to make the link fail.
pub(super) fn known_truth(lowerer: &FunctionLowerer, condition: ExprId) -> Option<bool> {
    let unit = lowerer.unit;
    let known = |expr: ExprId| match unit[expr].kind {
        ExprKind::Builtin(Builtin::ArgumentPackLength, _) => Some(pack_length(lowerer)? as i128),
        ExprKind::Builtin(Builtin::ObjectSize(kind), ref pointer) => {
            Some(object_size(lowerer, pointer[0], kind).into())
        }
        _ => unit.int_value(expr),
    };
    match unit[condition].kind {
        ExprKind::Binary(op, left, right) if op.is_comparison() => {
            let order = known(left)?.cmp(&known(right)?);
            Some(constant::holds(op, Some(order)))
        }
        _ => None,
    }
}
