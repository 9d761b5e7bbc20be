//! Calls of x86 intrinsics: from C's operands to those of a formula, and back.
//!
//! [`crate::intrinsics`] describes the formulas.

mod evaluate;
mod term;

use cranelift_codegen::ir::types::{I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::Access;
use smallvec::SmallVec;

use self::term::Term;
use super::call::Argument;
use super::{FunctionLowerer, Operand};
use crate::ast::{ExprId, FunctionId};
use crate::intrinsics::{Intrinsic, Kind, Signature, Width};
use crate::target::Target;
use crate::types::TypeId;

/// No value, one, or the two halves of a 256-bit vector.
type Results = SmallVec<[Value; 2]>;

pub(super) fn call(
    lowerer: &mut FunctionLowerer,
    intrinsic: Intrinsic,
    operands: &[ExprId],
    ty: TypeId,
) -> Operand {
    let signature = intrinsic.signature();
    let operands = operands.iter().zip(&signature.parameters);
    let terms: Vec<_> = operands
        .map(|(&it, &kind)| operand(lowerer, it, kind))
        .collect();
    if lowerer.is_dead() {
        return lowerer.zero_of(ty);
    }
    if let Some(problem) = problem(lowerer, intrinsic, &signature, &terms) {
        lowerer.error(problem);
        return lowerer.zero_of(ty);
    }
    let results = match (signature.parameters.last(), terms.last()) {
        (Some(&Kind::Immediate { bits }), Some(&Term::Value(immediate))) => {
            for_each_immediate(lowerer, intrinsic, &signature, terms, immediate, bits)
        }
        _ => evaluate_halves(lowerer, intrinsic, &signature, &terms),
    };
    result(lowerer, &results, signature.result, ty)
}

/// With AVX, gcc passes a 256-bit vector in a register that Cranelift does not have.
pub(super) fn check_abi(
    lowerer: &mut FunctionLowerer,
    callee: FunctionId,
    result: TypeId,
    arguments: &[Argument],
) {
    let (types, callee) = (lowerer.types, &lowerer.unit[callee]);
    let is_wide = |ty| types.is_vector(ty) && types.size_of(ty) == Some(32);
    if callee.body.is_none()
        && arguments
            .iter()
            .map(|it| it.ty)
            .chain([result])
            .any(is_wide)
        && lowerer.extensions.has("avx")
    {
        let name = lowerer.parent.names.name(callee.name);
        let message =
            format!("256-bit vectors are passed in memory, so forkcc must compile '{name}' too");
        lowerer
            .parent
            .diagnostics
            .warning("psabi", lowerer.loc, message);
    }
}

fn problem(
    lowerer: &FunctionLowerer,
    intrinsic: Intrinsic,
    signature: &Signature,
    terms: &[Term],
) -> Option<String> {
    let name = intrinsic.name();
    if let Some(extension) = intrinsic.missing_extension(lowerer.extensions) {
        return Some(format!(
            "'{name}' needs -m{extension}, or the attribute 'target(\"{extension}\")'"
        ));
    }
    match (*signature.parameters.last()?, *terms.last()?) {
        (Kind::Immediate { bits }, Term::Number(value)) if !(0..1 << bits).contains(&value) => {
            let largest = (1 << bits) - 1;
            Some(format!(
                "the last argument of '{name}' must be from 0 to {largest}"
            ))
        }
        _ => None,
    }
}

fn operand(lowerer: &mut FunctionLowerer, expr: ExprId, kind: Kind) -> Term {
    if let (Kind::Immediate { bits }, Some(value)) = (kind, lowerer.unit.int_value(expr)) {
        let is_signed_byte = bits == 8 && (-128..0).contains(&value);
        return Term::Number(if is_signed_byte { value + 256 } else { value });
    }
    match (lowerer.value(expr), kind) {
        (Operand::Memory(address), Kind::Vector(_, Width::Mmx)) => {
            let (bits, zero) = (lowerer.read(I64, address, Access::ANY), lowerer.zero(I64X2));
            Term::Value(lowerer.builder.ins().insertlane(zero, bits, 0))
        }
        (Operand::Memory(address), _) => Term::Halves([0, 16].map(|offset| {
            let half = lowerer.read(I64X2, address.plus(offset), Access::ANY);
            lowerer.bitcast(half, kind.clif_type())
        })),
        (value, _) => Term::Value(value.scalar()),
    }
}

fn result(lowerer: &mut FunctionLowerer, results: &[Value], kind: Kind, ty: TypeId) -> Operand {
    match (results, kind) {
        ([], _) => Operand::Void,
        (&[vector], Kind::Vector(_, Width::Mmx)) => {
            let vector = lowerer.bitcast(vector, I64X2);
            let bits = lowerer.builder.ins().extractlane(vector, 0);
            let address = lowerer.new_temporary(ty);
            lowerer.write(bits, address, Access::ANY);
            Operand::Memory(address)
        }
        (&[value], _) => Operand::Scalar(lowerer.bitcast(value, lowerer.scalar_type(ty))),
        _ => {
            let address = lowerer.new_storage(32, Target::MAX_ALIGN);
            for (offset, &half) in [0, 16].into_iter().zip(results) {
                let half = lowerer.bitcast(half, I64X2);
                lowerer.write(half, address.plus(offset), Access::ANY);
            }
            Operand::Memory(address)
        }
    }
}

fn evaluate_halves(
    lowerer: &mut FunctionLowerer,
    intrinsic: Intrinsic,
    signature: &Signature,
    terms: &[Term],
) -> Results {
    let kinds = || signature.parameters.iter().copied();
    let is_halved = signature.result.is_halved() || kinds().any(Kind::is_halved);
    let evaluate_half = |half: usize| {
        let select = |(&term, kind): (&Term, Kind)| match term {
            Term::Halves(halves) if kind.is_halved() => Term::Value(halves[half]),
            _ => term,
        };
        let terms: Vec<_> = terms.iter().zip(kinds()).map(select).collect();
        match evaluate::intrinsic(lowerer, intrinsic, &terms, half) {
            Term::Value(value) => Some(value),
            _ => None,
        }
    };
    (0..=usize::from(is_halved))
        .filter_map(evaluate_half)
        .collect()
}

/// gcc takes an immediate that only inlining or unrolling makes a constant. It becomes a switch
/// over all values, of which the optimiser then keeps one arm.
fn for_each_immediate(
    lowerer: &mut FunctionLowerer,
    intrinsic: Intrinsic,
    signature: &Signature,
    mut terms: Vec<Term>,
    immediate: Value,
    bits: u32,
) -> Results {
    let arms: Vec<_> = (0..1 << bits)
        .map(|_| lowerer.builder.create_block())
        .collect();
    let end = lowerer.builder.create_block();
    let index = lowerer.builder.ins().band_imm_u(immediate, (1 << bits) - 1);
    lowerer.jump_table(index, &arms, arms[0]);
    let mut results = Results::new();
    for (value, arm) in (0..).zip(arms) {
        lowerer.start_block(arm);
        terms.pop();
        terms.push(Term::Number(value));
        results = evaluate_halves(lowerer, intrinsic, signature, &terms);
        lowerer.jump(end, &results);
    }
    for result in &mut results {
        let ty = lowerer.type_of(*result);
        *result = lowerer.builder.append_block_param(end, ty);
    }
    lowerer.start_block(end);
    lowerer.builder.ensure_inserted_block();
    results
}
