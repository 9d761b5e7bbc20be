//! `induction`: the variable is last-private, and each iteration starts by working out its value
//! from the first value, the step and the iteration's number.

use super::Chain;
use crate::ast::directive::{LoopNest, Sharing};
use crate::ast::{BinaryOp, ExprId, FunctionId, StmtId, StmtKind, VarId};
use crate::diagnostic::Checked;
use crate::openmp::header::item::{Attribute, Inductor};
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::types::TypeId;

pub fn add_inductions(
    sema: &mut Sema,
    chain: &mut Chain,
    nest: &mut LoopNest,
    sharing: &mut Sharing,
) -> Checked {
    let (loc, outermost) = (chain.header.loc, chain.header.leaves[0]);
    let mut updates = Vec::new();
    for item in &chain.header.items {
        let Attribute::Induction(inductor, step) = item.attribute else {
            continue;
        };
        if outermost == DirectiveName::Distribute {
            // One team could copy out before another has read the first value.
            let message =
                "'induction' on 'distribute' is not supported unless combined with 'teams'";
            return Err(sema.fail(item.loc, message));
        }
        if !nest.transformations.is_empty() || nest.loops.len() > nest.collapse {
            let message = "'induction' is not supported on transformed loops or with 'ordered(n)'";
            return Err(sema.fail(item.loc, message));
        }
        let first = sema.read_variable(item.var, item.loc);
        let operands = [first, step].map(|it| sema.declare_hidden(it, &mut chain.inner_prelude));
        // Tasks may outlast the hidden variables.
        if chain.header.has_leaf(DirectiveName::Taskloop) {
            sharing.firstprivate.extend(operands);
        }
        // As a first-private one, it is not copied out before every thread has read its first value.
        if outermost == DirectiveName::For {
            sharing.firstprivate.push(item.var);
        }
        let count = *(sharing.iteration)
            .get_or_insert_with(|| sema.declare_local(None, TypeId::ULONG, loc));
        let [first, step, count] =
            [operands[0], operands[1], count].map(|it| sema.read_variable(it, item.loc));
        let value = match inductor {
            Inductor::Add => sum(sema, first, step, count),
            Inductor::Multiply => product(sema, first, step, count, &mut updates),
            Inductor::Declared {
                inductor,
                collector,
            } => {
                let all_steps = call(sema, collector, [step, count]);
                let later = call(sema, inductor, [first, all_steps]);
                let has_stepped = sema.condition(count);
                sema.conditional(has_stepped, later, first, item.loc)
            }
        };
        updates.push(sema.set(item.var, value));
    }
    nest.loops[0].before.splice(..0, updates);
    Ok(())
}

/// The type to compute in. For integers it wraps, as only the final result need fit.
fn working_type(sema: &Sema, var: ExprId) -> TypeId {
    let (types, ty) = (&sema.unit.types, sema.unit[var].ty);
    match () {
        () if types.is_pointer(ty) => TypeId::LONG,
        () if !types.is_integer(ty) => ty,
        () if types.bits(ty) > 64 => TypeId::UINT128,
        () => TypeId::ULONG,
    }
}

/// `first + step * count`
fn sum(sema: &mut Sema, first: ExprId, step: ExprId, count: ExprId) -> ExprId {
    let (ty, loc) = (working_type(sema, first), sema.unit[first].loc);
    let [step, count] = [step, count].map(|it| sema.convert(it, ty));
    let distance = sema.binary(BinaryOp::Multiply, step, count, loc);
    sema.binary(BinaryOp::Add, first, distance, loc)
}

/// `first` times `step` to the power `count`, by repeated squaring in `statements`.
fn product(
    sema: &mut Sema,
    first: ExprId,
    step: ExprId,
    count: ExprId,
    statements: &mut Vec<StmtId>,
) -> ExprId {
    let (ty, loc) = (working_type(sema, first), sema.unit[first].loc);
    let [first, step] = [first, step].map(|it| sema.convert(it, ty));
    let [result, square, rest] = [first, step, count].map(|it| sema.declare_hidden(it, statements));
    let [one, rest_value] = [sema.int(1, TypeId::INT, loc), sema.read_variable(rest, loc)];
    let square_value = sema.read_variable(square, loc);
    let mut update = |var: VarId, op, operand| {
        let old = sema.read_variable(var, loc);
        let new = sema.binary(op, old, operand, loc);
        sema.set(var, new)
    };
    let multiply = update(result, BinaryOp::Multiply, square_value);
    let advance = [
        update(square, BinaryOp::Multiply, square_value),
        update(rest, BinaryOp::ShiftRight, one),
    ];
    let low_bit = sema.binary(BinaryOp::BitAnd, rest_value, one, loc);
    let [is_odd, condition] = [low_bit, rest_value].map(|it| sema.condition(it));
    let round = vec![sema.branch(is_odd, multiply, None), advance[0], advance[1]];
    let body = sema.sequence(round, loc);
    statements.push(sema.stmt(StmtKind::While { condition, body }, loc));
    sema.read_variable(result, loc)
}

fn call(sema: &mut Sema, function: FunctionId, arguments: [ExprId; 2]) -> ExprId {
    let loc = sema.unit[arguments[0]].loc;
    let callee = sema.function_designator(function, loc);
    sema.call(callee, arguments.to_vec(), loc)
}
