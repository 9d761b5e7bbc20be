//! GNU vector types: 16 bytes at a time where both targets can, and otherwise lane by lane.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types::I8};
use forklift_codegen::Access;

use super::representation::int_type;
use super::{FunctionLowerer, Operand, Place};
use crate::ast::{BinaryOp, ExprKind, Part, UnaryOp};
use crate::target::Target;
use crate::types::TypeId;

impl FunctionLowerer<'_, '_> {
    fn lane_of(&self, vector: TypeId) -> TypeId {
        self.types.element(vector).unwrap_or(vector)
    }

    /// The CLIF vector that a vector type is a whole number of, or else its lane.
    fn widest_step(&self, vector: TypeId) -> Type {
        let lane = self.scalar_type(self.lane_of(vector));
        let whole = lane.by(16 / lane.bytes());
        whole
            .filter(|_| self.fixed_size(vector) >= 16)
            .unwrap_or(lane)
    }

    pub fn vector_unary(&mut self, op: UnaryOp, ty: TypeId, operand: Operand) -> Operand {
        let (lane, step) = (self.lane_of(ty), self.widest_step(ty));
        match op {
            UnaryOp::Splat => {
                let mut value = operand.scalar();
                if step.is_vector() {
                    value = self.builder.ins().splat(step, value);
                }
                self.map_vectors(ty, step, [], |_, []| value)
            }
            UnaryOp::Negate => self.map_vectors(ty, step, [operand], |f, [x]| f.negate(lane, x)),
            _ => self.map_vectors(ty, step, [operand], |f, [x]| f.builder.ins().bnot(x)),
        }
    }

    pub fn vector_binary(&mut self, op: BinaryOp, ty: TypeId, a: Operand, b: Operand) -> Operand {
        let (lane, widest) = (self.lane_of(ty), self.widest_step(ty));
        if let Operand::Scalar(count) = b
            && op.is_shift()
            && !self.type_of(count).is_vector()
        {
            return self.map_vectors(ty, widest, [a], |f, [a]| f.real_binary(op, lane, a, count));
        }
        let scalar = widest.lane_type();
        let has_instruction = match op {
            BinaryOp::Divide => scalar.is_float(),
            BinaryOp::Multiply => scalar != I8,
            BinaryOp::Remainder | BinaryOp::ShiftLeft | BinaryOp::ShiftRight => false,
            _ => true,
        };
        let step = if has_instruction { widest } else { scalar };
        self.map_vectors(ty, step, [a, b], |this, [a, b]| {
            if !op.is_comparison() {
                return this.real_binary(op, lane, a, b);
            }
            let result = this.compare(op, lane, Operand::Scalar(a), Operand::Scalar(b));
            if step.is_vector() {
                return result;
            }
            let mask = int_type(step.bytes().into());
            this.builder.ins().bmask(mask, result)
        })
    }

    /// Builds a 16-byte vector in a register, if each part of its initialiser is one lane.
    pub fn vector_of_lanes(&mut self, ty: TypeId, parts: &[Part]) -> Option<Operand> {
        let (unit, vector) = (self.unit, self.scalar_type(ty));
        let size = u64::from(vector.lane_type().bytes());
        let is_lane = |(index, part): (usize, &Part)| {
            part.offset == index as u64 * size && self.fixed_size(unit[part.value].ty) == size
        };
        if !vector.is_vector() || !parts.iter().enumerate().all(is_lane) {
            return None;
        }
        let literal = |part: &Part| match unit[part.value].kind {
            ExprKind::Int(bits) | ExprKind::Float(bits) => {
                Some((bits.get() & u128::MAX >> (128 - 8 * size)) << (8 * part.offset))
            }
            _ => None,
        };
        let mut whole = self.constant(vector, parts.iter().filter_map(literal).sum());
        for part in parts.iter().filter(|part| literal(part).is_none()) {
            let (lane, index) = (self.scalar(part.value), (part.offset / size) as u8);
            whole = self.builder.ins().insertlane(whole, lane, index);
        }
        Some(Operand::Scalar(whole))
    }

    /// Applies `compute` to each `step` of the operands, which have type `ty`. It may give integers
    /// for floats, as comparisons do.
    fn map_vectors<const N: usize>(
        &mut self,
        ty: TypeId,
        step: Type,
        operands: [Operand; N],
        compute: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Operand {
        let size = self.fixed_size(ty);
        if step.is_vector() && size == 16 {
            return Operand::Scalar(compute(self, operands.map(Operand::scalar)));
        }
        let sources = operands.map(|operand| self.spill(operand, ty));
        let result = self.new_storage(size, Target::MAX_ALIGN);
        for offset in (0..size).step_by(step.bytes() as usize) {
            let values = sources.map(|source| self.read(step, source.plus(offset), Access::ANY));
            let value = compute(self, values);
            self.write(value, result.plus(offset), Access::ANY);
        }
        self.load(Place::in_memory(result, ty.unqualified()))
    }
}
