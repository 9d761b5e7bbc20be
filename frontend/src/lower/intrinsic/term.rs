//! What a formula computes with, and its operators.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Type, Value, ValueDef};

use super::FunctionLowerer;
use crate::intrinsics::Operator;

#[derive(Clone, Copy)]
pub(super) enum Term {
    Void,
    /// A constant, which takes the type of what it meets.
    Number(i128),
    Type(Type),
    Value(Value),
    Halves([Value; 2]),
}

impl Term {
    pub fn number(self) -> i128 {
        match self {
            Self::Number(number) => number,
            _ => unreachable!("the formula has a constant here"),
        }
    }

    pub fn ty(self, lowerer: &FunctionLowerer) -> Type {
        match self {
            Self::Type(ty) => ty,
            Self::Value(value) | Self::Halves([value, _]) => lowerer.type_of(value),
            Self::Void | Self::Number(_) => I32,
        }
    }

    /// The term in its own type.
    pub fn value(self, lowerer: &mut FunctionLowerer) -> Value {
        self.convert(lowerer, self.ty(lowerer))
    }

    /// A number keeps its value, and anything else its bits. An integer is truncated or extended
    /// with zeros, and a scalar fills a vector.
    pub fn convert(self, lowerer: &mut FunctionLowerer, ty: Type) -> Value {
        let (from, lane) = (self.ty(lowerer), ty.lane_type());
        match self {
            Self::Value(value) if from.bits() == ty.bits() => lowerer.bitcast(value, ty),
            _ if ty.is_vector() => {
                let scalar = self.convert(lowerer, lane);
                match constant_bits(lowerer, scalar) {
                    Some(_) => vector(lowerer, ty, &vec![scalar; ty.lane_count() as usize]),
                    None => lowerer.builder.ins().splat(ty, scalar),
                }
            }
            Self::Value(value) => lowerer.resize(value, ty, false),
            _ => {
                let bits = match ty {
                    F32 => (self.number() as f32).to_bits().into(),
                    F64 => (self.number() as f64).to_bits().into(),
                    _ => self.number() as u128,
                };
                lowerer.constant(ty, bits)
            }
        }
    }
}

fn constant_bits(lowerer: &FunctionLowerer, scalar: Value) -> Option<u64> {
    let dfg = &lowerer.builder.func.dfg;
    let ValueDef::Result(inst, _) = dfg.value_def(scalar) else {
        return None;
    };
    match dfg.insts[inst] {
        InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
        InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
        InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
        _ => None,
    }
}

/// The vector of these lanes. Those that are constants cost no instruction.
pub(super) fn vector(lowerer: &mut FunctionLowerer, ty: Type, lanes: &[Value]) -> Value {
    let bits: Vec<_> = lanes
        .iter()
        .map(|&lane| constant_bits(lowerer, lane))
        .collect();
    let append =
        |whole: u128, lane: &Option<u64>| whole << ty.lane_bits() | u128::from(lane.unwrap_or(0));
    let mut whole = lowerer.constant(ty, bits.iter().rfold(0, append));
    for (index, &lane) in lanes.iter().enumerate() {
        if bits[index].is_none() {
            whole = lowerer.builder.ins().insertlane(whole, lane, index as u8);
        }
    }
    whole
}

/// Two terms in one type: that of the first, unless it is a number.
pub(super) fn unify(lowerer: &mut FunctionLowerer, a: Term, b: Term) -> [Value; 2] {
    let ty = match a {
        Term::Number(_) => b.ty(lowerer),
        _ => a.ty(lowerer),
    };
    [a, b].map(|term| term.convert(lowerer, ty))
}

pub(super) fn binary(lowerer: &mut FunctionLowerer, operator: Operator, a: Term, b: Term) -> Term {
    use Operator::*;
    if let (Term::Number(a), Term::Number(b)) = (a, b) {
        return Term::Number(fold(operator, a, b));
    }
    let is_float = a.ty(lowerer).lane_type().is_float();
    let by_type = |int, float| if is_float { float } else { int };
    let mut compare = |int, float| {
        let [a, b] = unify(lowerer, a, b);
        Term::Value(match is_float {
            true => lowerer.compare_floats(float, a, b),
            false => lowerer.builder.ins().icmp(int, a, b),
        })
    };
    let opcode = match operator {
        Less => return compare(IntCC::SignedLessThan, FloatCC::LessThan),
        LessEqual => return compare(IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Greater => return compare(IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        GreaterEqual => {
            return compare(IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual);
        }
        Equal => return compare(IntCC::Equal, FloatCC::Equal),
        NotEqual => return compare(IntCC::NotEqual, FloatCC::NotEqual),
        Lane => {
            let vector = a.value(lowerer);
            return Term::Value(lowerer.builder.ins().extractlane(vector, b.number() as u8));
        }
        Multiply => by_type(Opcode::Imul, Opcode::Fmul),
        Divide => by_type(Opcode::Sdiv, Opcode::Fdiv),
        Remainder => Opcode::Srem,
        Add => by_type(Opcode::Iadd, Opcode::Fadd),
        Subtract => by_type(Opcode::Isub, Opcode::Fsub),
        ShiftLeft => Opcode::Ishl,
        ShiftRight => Opcode::Ushr,
        And => Opcode::Band,
        Xor => Opcode::Bxor,
        Or => Opcode::Bor,
    };
    instruction(lowerer, opcode, &[a, b])
}

fn fold(operator: Operator, a: i128, b: i128) -> i128 {
    match operator {
        Operator::Lane => unreachable!("a number has no lanes"),
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::Remainder => a % b,
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::ShiftLeft => a << b,
        Operator::ShiftRight => a >> b,
        Operator::Less => (a < b).into(),
        Operator::LessEqual => (a <= b).into(),
        Operator::Greater => (a > b).into(),
        Operator::GreaterEqual => (a >= b).into(),
        Operator::Equal => (a == b).into(),
        Operator::NotEqual => (a != b).into(),
        Operator::And => a & b,
        Operator::Xor => a ^ b,
        Operator::Or => a | b,
    }
}

/// A CLIF instruction with one result and no immediates.
pub(super) fn instruction(lowerer: &mut FunctionLowerer, opcode: Opcode, terms: &[Term]) -> Term {
    use Opcode::{Ishl, Rotl, Rotr, Sshr, Ushr};
    let ty = terms[0].ty(lowerer);
    let (inst, dfg) = match *terms {
        [Term::Type(_), a] | [a] => {
            let a = a.value(lowerer);
            lowerer.builder.ins().Unary(opcode, ty, a)
        }
        [a, count] if matches!(opcode, Ishl | Ushr | Sshr | Rotl | Rotr) => {
            let [a, count] = [a, count].map(|term| term.value(lowerer));
            lowerer.builder.ins().Binary(opcode, ty, a, count)
        }
        [a, b] => {
            let [a, b] = unify(lowerer, a, b);
            let ty = lowerer.type_of(a);
            lowerer.builder.ins().Binary(opcode, ty, a, b)
        }
        [a, b, c] => {
            let [a, b, c] = [a, b, c].map(|term| term.convert(lowerer, ty));
            lowerer.builder.ins().Ternary(opcode, ty, a, b, c)
        }
        _ => unreachable!("no instruction has more operands"),
    };
    Term::Value(dfg.first_result(inst))
}

/// `condition ? a : b`, bit by bit if the condition is a vector.
pub(super) fn select(lowerer: &mut FunctionLowerer, condition: Value, a: Term, b: Term) -> Value {
    let [a, b] = unify(lowerer, a, b);
    if !lowerer.type_of(condition).is_vector() {
        return lowerer.builder.ins().select(condition, a, b);
    }
    let mask = lowerer.bitcast(condition, lowerer.type_of(a));
    lowerer.builder.ins().bitselect(mask, a, b)
}
