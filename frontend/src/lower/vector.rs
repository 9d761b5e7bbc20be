//! GNU vector types: 16 bytes at a time where both targets can, and otherwise lane by lane.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types::I8};
use forklift_codegen::Access;

use super::representation::int_type;
use super::{FunctionLowerer, Operand, Place};
use crate::ast::{BinaryOp, UnaryOp};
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
        let result = self.new_temporary(ty);
        for offset in (0..size).step_by(step.bytes() as usize) {
            let values = sources.map(|source| self.read(step, source.plus(offset), Access::ANY));
            let value = compute(self, values);
            self.write(value, result.plus(offset), Access::ANY);
        }
        self.load(Place::in_memory(result, ty.unqualified()))
    }
}
