//! The spellings for which Cranelift picks the best instructions, mostly on x86-64.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I32, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::{Constant, Exporter};
use crate::graph::bits::sign_bit;
use crate::graph::{Id, Op};
use crate::target::has_vector_form;

impl Exporter<'_> {
    /// `value`, by way of an instruction that costs nothing and that Cranelift does not look
    /// through. Otherwise it would redo a hoisted sum inside the loop, as part of an address.
    pub(super) fn conceal(&mut self, value: Value) -> Value {
        self.bitcast(self.cursor.func.dfg.value_type(value), value)
    }

    /// A float without its fraction, which is known to fit an `i32`. Going by way of an integer
    /// register would take twice as long.
    fn truncate(&mut self, float: Id) -> Value {
        let (ty, value) = (self.graph[float].ty, self.value(float));
        let vector = if ty == F32 { F32X4 } else { F64X2 };
        let floats = self.cursor.ins().splat(vector, value);
        let mut whole = self.cursor.ins().x86_cvtt2dq(vector.as_int(), floats);
        if ty == F64 {
            let zeros = self.write_constant(Constant(Op::Const(0), I64X2));
            let narrow = self.cursor.ins().snarrow(whole, zeros);
            whole = self.cursor.ins().swiden_low(narrow);
        }
        let floats = self.cursor.ins().fcvt_from_sint(vector, whole);
        self.cursor.ins().extractlane(floats, 0)
    }

    /// A float select as masks, which x86-64 would otherwise get as a branch.
    fn blend(&mut self, id: Id) -> Option<Value> {
        let (graph, ty) = (self.graph, self.graph[id].ty);
        let test = &graph[graph[id].args[0]];
        let vector = if ty == F32 { F32X4 } else { F64X2 };
        // A test for NaN is easy to predict.
        let Op::Fcmp(cc) = test.op else { return None };
        if graph[test.args[0]].ty != ty || test.args[0] == test.args[1] || !has_vector_form(cc) {
            return None;
        }
        let [x, y] = [0, 1].map(|index| match graph[test.args[index]].op {
            op @ Op::Const(_) => self.constant(Constant(op, vector)),
            _ => {
                let value = self.value(test.args[index]);
                self.cursor.ins().splat(vector, value)
            }
        });
        let masks = self.cursor.ins().fcmp(cc, x, y);
        let masks = self.bitcast(vector, masks);
        let mask = self.cursor.ins().extractlane(masks, 0);
        let a = self.value(graph[id].args[1]);
        if graph[graph[id].args[2]].op == Op::Const(0) {
            return Some(self.cursor.ins().band(mask, a));
        }
        let b = self.value(graph[id].args[2]);
        let difference = self.cursor.ins().bxor(a, b);
        let chosen = self.cursor.ins().band(mask, difference);
        Some(self.cursor.ins().bxor(chosen, b))
    }

    /// The one shape in which x86-64 recognises a float minimum or maximum.
    pub(super) fn select_if_less(&mut self, x: Value, y: Value, a: Value, b: Value) -> Value {
        let ty = self.cursor.func.dfg.value_type(a);
        let less = self.cursor.ins().fcmp(FloatCC::LessThan, x, y);
        if !ty.is_vector() {
            return self.cursor.ins().select(less, a, b);
        }
        let mask = self.bitcast(ty, less);
        self.cursor.ins().bitselect(mask, a, b)
    }

    /// The shape in which x86-64 recognises `pmaddwd`.
    pub(super) fn dot_pairs(&mut self, a: Value, b: Value) -> Value {
        let cursor = &mut self.cursor;
        let lows = [a, b].map(|value| cursor.ins().swiden_low(value));
        let highs = [a, b].map(|value| cursor.ins().swiden_high(value));
        let [low, high] = [lows, highs].map(|[x, y]| cursor.ins().imul(x, y));
        cursor.ins().iadd_pairwise(low, high)
    }

    /// An operand of an `fma`. A negation is written again beside it, where it costs nothing.
    fn fused_operand(&mut self, id: Id) -> Value {
        match self.graph.as_unary(Opcode::Fneg, id) {
            Some(negated) if !self.placement.hoisted.contains(id) => {
                let value = self.value(negated);
                self.cursor.ins().fneg(value)
            }
            _ => self.value(id),
        }
    }

    /// Compares a long-lived value with 1 or -1 instead. For `test x, x`, the register allocator
    /// would give a value that it has split two registers, and fill both on every way in.
    fn compare_with_zero(&mut self, cc: IntCC, args: &[Id]) -> Option<Value> {
        let (graph, tested) = (self.graph, &self.graph[args[0]]);
        let is_long_lived = tested.op == Op::Param || self.placement.uses[args[0]] > 2;
        if graph.as_int(args[1]) != Some(0) || !is_long_lived {
            return None;
        }
        let (cc, bound) = match cc {
            IntCC::Equal => (IntCC::UnsignedLessThan, 1),
            IntCC::NotEqual => (IntCC::UnsignedGreaterThanOrEqual, 1),
            IntCC::SignedGreaterThan => (IntCC::SignedGreaterThanOrEqual, 1),
            IntCC::SignedLessThanOrEqual => (IntCC::SignedLessThan, 1),
            IntCC::SignedLessThan => (IntCC::SignedLessThanOrEqual, -1),
            IntCC::SignedGreaterThanOrEqual => (IntCC::SignedGreaterThan, -1),
            _ => return None,
        };
        let value = self.value(args[0]);
        let bound = self.write_constant(Constant(Op::Const(bound), tested.ty));
        Some(self.cursor.ins().icmp(cc, value, bound))
    }

    /// Writes a node in a form of its own, where Cranelift would lower the obvious one poorly.
    pub(super) fn cheaper_form(&mut self, id: Id) -> Option<Value> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let opcode = match node.op {
            Op::Pure(opcode) => opcode,
            Op::Icmp(cc) if graph.target.is_x86 => return self.compare_with_zero(cc, &node.args),
            _ => return None,
        };
        let (ty, first) = (node.ty, node.args[0]);
        match opcode {
            _ if self.conversion_of_load(first) == Some(id) => self.values[first].expand(),
            _ if !graph.target.is_x86 || ty.lane_bits() > 64 => None,
            Opcode::FcvtFromSint if graph.is_exact(first) && graph[first].ty == I32 => {
                let float = graph.as_unary(Opcode::FcvtToSintSat, first)?;
                (graph[float].ty == ty).then(|| self.truncate(float))
            }
            Opcode::Fma => {
                let args = [0, 1, 2].map(|index| self.fused_operand(node.args[index]));
                Some(self.pure(opcode, ty, &args))
            }
            // A 32-bit operation clears the upper half by itself.
            Opcode::Sextend if graph.has_clear_sign(first) => {
                let value = self.value(first);
                Some(self.cursor.ins().uextend(ty, value))
            }
            Opcode::Select if ty == F32 || ty == F64 => self.blend(id),
            Opcode::Iadd if let Op::Slot(_) = graph[first].op => {
                let is_indexed = graph.as_int(node.args[1]).is_none();
                let base =
                    is_indexed.then(|| self.hoisted_constant(Constant(graph[first].op, ty)))?;
                let index = self.value(node.args[1]);
                Some(self.cursor.ins().iadd(base, index))
            }
            // Cranelift would build the mask anew each time.
            Opcode::Fabs | Opcode::Fneg if ty.lane_bits() >= 32 => {
                let (opcode, bits) = match opcode {
                    Opcode::Fabs => (Opcode::Band, !sign_bit(ty)),
                    _ => (Opcode::Bxor, sign_bit(ty)),
                };
                let args = [
                    self.value(first),
                    self.constant(Constant(Op::Const(bits), ty)),
                ];
                Some(self.pure(opcode, ty, &args))
            }
            Opcode::Imul if ty == I32 || ty == I64 => {
                let factor = graph
                    .as_int(node.args[1])
                    .filter(|k| matches!(k, 3 | 5 | 9))?;
                let value = self.value(first);
                let amount = self.cursor.ins().iconst(I32, i64::from(factor.ilog2()));
                let scaled = self.cursor.ins().ishl(value, amount);
                Some(self.cursor.ins().iadd(value, scaled))
            }
            // The first operand is overwritten, and only the second can come from memory.
            Opcode::Fadd | Opcode::Fmul => {
                let dies =
                    |arg: Id| self.placement.only_user[arg].is_some() && !graph.is_constant(arg);
                let keenness = |arg: Id| match graph[arg].op {
                    _ if !dies(arg) => 0,
                    Op::Param => 3,
                    Op::Load(_) => 1,
                    _ => 2,
                };
                let second = node.args[1];
                let args =
                    (keenness(second) > keenness(first)).then(|| self.values(&[second, first]))?;
                Some(self.pure(opcode, ty, &args))
            }
            _ => None,
        }
    }
}
