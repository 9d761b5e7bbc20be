//! Floating-point arithmetic and conversions.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::FloatCC;
use spirv::{Decoration, GlslStd450Op as Glsl, Op};

use super::code::Code;
use super::integer::Integers;
use crate::module::{Id, Type};

/// The result of an instruction whose operands and result are floats of one type. Unless it
/// `contracts`, a driver may neither fuse nor regroup it.
pub fn compute(code: &Code, opcode: Opcode, args: &[Id], contracts: bool) -> Option<Id> {
    use Opcode::*;
    let bits = code.bits(args[0]);
    let on_bits = |opcode, args: &[Id]| {
        let integers = Vec::from_iter(args.iter().map(|&arg| code.as_int(arg)));
        let result = Integers { code, bits }.compute(opcode, &integers)?;
        Some(code.bitcast(result, code.type_of(args[args.len() - 1])))
    };
    let copy_sign = |a, b| {
        let sign = code.constant(code.int_type(bits), 1 << (bits - 1));
        on_bits(Bitselect, &[sign, b, a])
    };
    let exact = |result| {
        if !contracts {
            (code.module()).decorate(result, Decoration::NoContraction, &[]);
        }
        result
    };
    // A driver may lose the sign of a zero as it rounds.
    let round = |op, a| copy_sign(code.glsl(op, &[a]), a);
    Some(match (opcode, args) {
        (Fadd, &[a, b]) => exact(code.binary(Op::FAdd, a, b)),
        (Fsub, &[a, b]) => exact(code.binary(Op::FSub, a, b)),
        (Fmul, &[a, b]) => exact(code.binary(Op::FMul, a, b)),
        (Fdiv, &[a, b]) => exact(code.binary(Op::FDiv, a, b)),
        (Fneg, &[a]) => code.unary(Op::FNegate, a),
        (Fabs, _) => code.glsl(Glsl::FAbs, args),
        (Sqrt, _) => code.glsl(Glsl::Sqrt, args),
        (Floor, &[a]) => round(Glsl::Floor, a)?,
        (Ceil, &[a]) => round(Glsl::Ceil, a)?,
        (Trunc, &[a]) => round(Glsl::Trunc, a)?,
        (Nearest, &[a]) => round(Glsl::RoundEven, a)?,
        (Fcopysign, &[a, b]) => copy_sign(a, b)?,
        // CLIF's prefer a NaN, and put -0 below +0.
        (Fmin | Fmax, &[a, b]) => {
            let (better, merge) = match opcode {
                Fmin => (Op::FOrdLessThan, Bor),
                _ => (Op::FOrdGreaterThan, Band),
            };
            let best = code.select(code.compare(better, a, b), a, b);
            let best = code.select(
                code.compare(Op::FOrdEqual, a, b),
                on_bits(merge, args)?,
                best,
            );
            code.select(is_nan(code, a), a, best)
        }
        (Band | Bor | Bxor | Bnot | Bitselect, _) => on_bits(opcode, args)?,
        _ => return None,
    })
}

pub fn compare(code: &Code, condition: FloatCC, a: Id, b: Id) -> Id {
    let unordered = || code.binary(Op::BitwiseOr, is_nan(code, a), is_nan(code, b));
    let op = match condition {
        FloatCC::Unordered => return unordered(),
        FloatCC::Ordered => return code.unary(Op::Not, unordered()),
        FloatCC::Equal => Op::FOrdEqual,
        FloatCC::NotEqual => Op::FUnordNotEqual,
        FloatCC::OrderedNotEqual => Op::FOrdNotEqual,
        FloatCC::UnorderedOrEqual => Op::FUnordEqual,
        FloatCC::LessThan => Op::FOrdLessThan,
        FloatCC::LessThanOrEqual => Op::FOrdLessThanEqual,
        FloatCC::GreaterThan => Op::FOrdGreaterThan,
        FloatCC::GreaterThanOrEqual => Op::FOrdGreaterThanEqual,
        FloatCC::UnorderedOrLessThan => Op::FUnordLessThan,
        FloatCC::UnorderedOrLessThanOrEqual => Op::FUnordLessThanEqual,
        FloatCC::UnorderedOrGreaterThan => Op::FUnordGreaterThan,
        FloatCC::UnorderedOrGreaterThanOrEqual => Op::FUnordGreaterThanEqual,
    };
    code.compare(op, a, b)
}

fn is_nan(code: &Code, value: Id) -> Id {
    code.op(Op::IsNan, code.ty(Type::Bool), &[value])
}

/// Converts to an integer, with the nearest limit for what is out of range, and 0 for a NaN.
pub fn to_integer(integers: Integers, value: Id, is_signed: bool) -> Id {
    let Integers { code, bits } = integers;
    let magnitude = bits - u32::from(is_signed);
    let float = |number: f64| match code.bits(value) {
        32 => code.constant(code.type_of(value), (number as f32).to_bits().into()),
        _ => code.constant(code.type_of(value), number.to_bits()),
    };
    let (end, greatest) = (2f64.powi(magnitude as i32), u64::MAX >> (64 - magnitude));
    let (op, start, least) = match is_signed {
        true => (Op::ConvertFToS, -end, !greatest),
        false => (Op::ConvertFToU, 0.0, 0),
    };
    let is_low = code.compare(Op::FOrdLessThan, value, float(start));
    let is_high = code.compare(Op::FOrdGreaterThanEqual, value, float(end));
    let mut result = code.op(op, code.int_type(bits.max(32)), &[value]);
    for (is_special, limit) in [
        (is_low, least),
        (is_high, greatest),
        (is_nan(code, value), 0),
    ] {
        result = code.select(is_special, code.like(result, limit), result);
    }
    integers.fit(result)
}
