//! Conditions, as branches and as truth values. A truth value is an `i8` that is 0 or 1.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F128, I8, I128};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::{FunctionLowerer, Operand, Repr, expansion};
use crate::ast::{BinaryOp, Builtin, ExprId, ExprKind, UnaryOp};
use crate::types::TypeId;

impl FunctionLowerer<'_, '_> {
    /// Leaves the current block for `then` if the condition holds. The caller starts another.
    pub fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) {
        self.branch_expecting(condition, then, otherwise, None);
    }

    /// `likely` is the outcome that `__builtin_expect` has announced.
    fn branch_expecting(
        &mut self,
        condition: ExprId,
        then: Block,
        otherwise: Block,
        likely: Option<bool>,
    ) {
        if self.is_dead() {
            return;
        }
        let unit = self.unit;
        let condition = self.simplest_condition(condition);
        match unit[condition].kind {
            ExprKind::Int(bits) => self.jump(if bits.get() != 0 { then } else { otherwise }, &[]),
            _ if let Some(holds) = expansion::known_truth(self, condition) => {
                self.jump(if holds { then } else { otherwise }, &[]);
            }
            ExprKind::Unary(UnaryOp::Not, operand) => {
                self.branch_expecting(operand, otherwise, then, likely.map(|it| !it));
            }
            ExprKind::And(left, right) => {
                let middle = self.builder.create_block();
                self.branch_expecting(left, middle, otherwise, likely.filter(|&it| it));
                self.start_block(middle);
                self.branch_expecting(right, then, otherwise, likely);
            }
            ExprKind::Or(left, right) => {
                let middle = self.builder.create_block();
                self.branch_expecting(left, then, middle, likely.filter(|&it| !it));
                self.start_block(middle);
                self.branch_expecting(right, then, otherwise, likely);
            }
            ExprKind::Conditional {
                condition,
                then: first,
                otherwise: second,
            } => {
                let blocks = [(); 2].map(|()| self.builder.create_block());
                self.branch(condition, blocks[0], blocks[1]);
                for (block, arm) in blocks.into_iter().zip([first, second]) {
                    self.start_block(block);
                    self.branch_expecting(arm, then, otherwise, likely);
                }
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.branch_expecting(second, then, otherwise, likely);
            }
            ExprKind::Builtin(Builtin::Expect, ref operands)
                if let Some(expected) = unit.int_value(operands[1]) =>
            {
                self.branch_expecting(operands[0], then, otherwise, Some(expected != 0));
            }
            ExprKind::Binary(BinaryOp::Equal, left, right) if unit.int_value(right) == Some(0) => {
                self.branch_expecting(left, otherwise, then, likely.map(|it| !it));
            }
            _ => {
                self.set_loc(unit[condition].loc);
                let truth = self.nonzero_if(condition);
                self.branch_with_odds(truth, then, otherwise, likely);
            }
        }
    }

    /// An integer that can be branched on.
    fn nonzero_if(&mut self, condition: ExprId) -> Value {
        let expr = &self.unit[condition];
        let is_comparison = matches!(expr.kind, ExprKind::Binary(op, ..) if op.is_comparison());
        match self.repr(expr.ty) {
            Repr::Scalar(ty) if ty.is_int() && ty != I128 && !is_comparison => {
                self.scalar(condition)
            }
            _ => self.truth(condition),
        }
    }

    /// The unlikely edge gets a cold block of its own, as likely paths may share its target.
    fn branch_with_odds(&mut self, truth: Value, yes: Block, no: Block, likely: Option<bool>) {
        let Some(likely) = likely.filter(|_| self.parent.is_optimising()) else {
            return self.branch_on(truth, yes, no);
        };
        let cold = self.builder.create_block();
        self.builder.set_cold_block(cold);
        let (yes, no, unlikely) = if likely {
            (yes, cold, no)
        } else {
            (cold, no, yes)
        };
        self.branch_on(truth, yes, no);
        self.start_block(cold);
        self.jump(unlikely, &[]);
    }

    /// Strips what cannot change whether a condition holds.
    fn simplest_condition(&self, mut condition: ExprId) -> ExprId {
        let (unit, types) = (self.unit, self.types);
        loop {
            let ty = unit[condition].ty;
            condition = match unit[condition].kind {
                ExprKind::Convert(operand) if types.is_bool(ty) => operand,
                ExprKind::Convert(operand)
                    if types.is_integer(ty)
                        && types.is_integer(unit[operand].ty)
                        && types.bits(ty) >= types.bits(unit[operand].ty) =>
                {
                    operand
                }
                ExprKind::Binary(BinaryOp::NotEqual, left, right)
                    if unit.int_value(right) == Some(0) =>
                {
                    left
                }
                _ => return condition,
            };
        }
    }

    /// Evaluates a condition to a truth value.
    pub fn truth(&mut self, condition: ExprId) -> Value {
        let unit = self.unit;
        let condition = self.simplest_condition(condition);
        match unit[condition].kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let (a, b) = (self.value(left), self.value(right));
                self.compare(op, unit[left].ty, a, b)
            }
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let operand = self.simplest_condition(operand);
                let value = self.value(operand);
                self.compare_with_zero(BinaryOp::Equal, unit[operand].ty, value)
            }
            ExprKind::And(..) | ExprKind::Or(..) => self.truth_by_branching(condition),
            _ => {
                let value = self.value(condition);
                self.compare_with_zero(BinaryOp::NotEqual, unit[condition].ty, value)
            }
        }
    }

    /// Evaluates a condition to 0 or 1 of the integer type `ty`.
    pub fn truth_as(&mut self, condition: ExprId, ty: TypeId) -> Operand {
        let truth = self.truth(condition);
        Operand::Scalar(self.resize(truth, self.scalar_type(ty), false))
    }

    fn truth_by_branching(&mut self, condition: ExprId) -> Value {
        let [yes, no, end] = [(); 3].map(|()| self.builder.create_block());
        let result = self.builder.append_block_param(end, I8);
        self.branch(condition, yes, no);
        for (block, truth) in [(yes, 1), (no, 0)] {
            self.start_block(block);
            let truth = self.builder.ins().iconst(I8, truth);
            self.jump(end, &[truth]);
        }
        self.start_block(end);
        self.builder.ensure_inserted_block();
        result
    }

    pub fn compare_with_zero(&mut self, op: BinaryOp, ty: TypeId, value: Operand) -> Value {
        let zero = self.zero_of(ty);
        self.compare(op, ty, value, zero)
    }

    /// Compares two operands of type `ty` to a truth value, or two vectors to a mask.
    pub fn compare(&mut self, op: BinaryOp, ty: TypeId, left: Operand, right: Operand) -> Value {
        let (Operand::Scalar(a), Operand::Scalar(b)) = (left, right) else {
            return self.compare_complex(op, ty, left, right);
        };
        match self.type_of(a).lane_type() {
            F128 => self.compare_wide(op, ty, a, b),
            lane if lane.is_float() => self.compare_floats(float_condition(op), a, b),
            _ => {
                let condition = int_condition(op, self.types.is_signed(ty));
                self.builder.ins().icmp(condition, a, b)
            }
        }
    }
}

pub(super) fn int_condition(op: BinaryOp, is_signed: bool) -> IntCC {
    let signed = match op {
        BinaryOp::Equal => IntCC::Equal,
        BinaryOp::Less => IntCC::SignedLessThan,
        BinaryOp::LessEqual => IntCC::SignedLessThanOrEqual,
        BinaryOp::Greater => IntCC::SignedGreaterThan,
        BinaryOp::GreaterEqual => IntCC::SignedGreaterThanOrEqual,
        _ => IntCC::NotEqual,
    };
    if is_signed { signed } else { signed.unsigned() }
}

fn float_condition(op: BinaryOp) -> FloatCC {
    match op {
        BinaryOp::Equal => FloatCC::Equal,
        BinaryOp::Less => FloatCC::LessThan,
        BinaryOp::LessEqual => FloatCC::LessThanOrEqual,
        BinaryOp::Greater => FloatCC::GreaterThan,
        BinaryOp::GreaterEqual => FloatCC::GreaterThanOrEqual,
        _ => FloatCC::NotEqual,
    }
}
