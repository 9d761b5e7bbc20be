//! Scalar integers, and the flags. Those narrower than 32 bits are computed in 32.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use iced_x86::{Code, OpKind};
use regalloc2::Operand;

use super::Selector;
use crate::graph::bits::zero_extend;
use crate::graph::{Id, Op};
use crate::wide::machine::{Arg, Condition, Kind, RAX, RDX, Value};

pub(super) fn register_type(ty: Type) -> Type {
    if matches!(ty, I8 | I16) { I32 } else { ty }
}

fn whole(value: Value) -> Value {
    value.cast(register_type(value.ty))
}

fn immediate(ty: Type, value: i64) -> Arg {
    match ty {
        I64 => Arg::Immediate(OpKind::Immediate32to64, value),
        _ => Arg::Immediate(OpKind::Immediate32, value),
    }
}

/// The comparison under which a minimum or maximum is its first operand.
pub(super) fn preference(extreme: Opcode) -> IntCC {
    match extreme {
        Smin => IntCC::SignedLessThan,
        Smax => IntCC::SignedGreaterThan,
        Umin => IntCC::UnsignedLessThan,
        _ => IntCC::UnsignedGreaterThan,
    }
}

fn condition(cc: IntCC) -> Condition {
    match cc {
        IntCC::Equal => Condition::Equal,
        IntCC::NotEqual => Condition::NotEqual,
        IntCC::SignedLessThan => Condition::Less,
        IntCC::SignedGreaterThanOrEqual => Condition::GreaterOrEqual,
        IntCC::SignedGreaterThan => Condition::Greater,
        IntCC::SignedLessThanOrEqual => Condition::LessOrEqual,
        IntCC::UnsignedLessThan => Condition::Below,
        IntCC::UnsignedGreaterThanOrEqual => Condition::AboveOrEqual,
        IntCC::UnsignedGreaterThan => Condition::Above,
        IntCC::UnsignedLessThanOrEqual => Condition::BelowOrEqual,
    }
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, id: Id) -> Option<Value> {
        let node = &self.graph[id];
        let (Op::Pure(opcode) | Op::Divide(opcode)) = node.op else {
            return None;
        };
        let ty = register_type(node.ty);
        let value = match opcode {
            Iadd => {
                let address = Arg::Memory(self.address(id));
                self.define(sized!(ty, Lea_r; _m), Kind::Pure, ty, &[address])
            }
            Isub | Imul | Band | Bor | Bxor => self.arithmetic(opcode, id),
            Ishl | Ushr | Sshr | Rotl | Rotr => self.shift(opcode, id)?,
            Sdiv | Udiv | Srem | Urem => self.divide(opcode, id),
            Umulhi | Smulhi => self.high_product(opcode, id),
            Smin | Smax | Umin | Umax => {
                let [a, b] = self.operands(id);
                let condition = self.compare(preference(opcode), node.args[0], node.args[1]);
                self.choose(condition, a, b)
            }
            Select => {
                let [a, b] = [1, 2].map(|index| self.value(node.args[index]));
                let condition = self.test(node.args[0]);
                self.choose(condition, a, b)
            }
            _ => self.integer_unary(opcode, id)?,
        };
        Some(value.cast(node.ty))
    }

    fn integer_unary(&mut self, opcode: Opcode, id: Id) -> Option<Value> {
        let ([a], ty) = (self.operands(id), register_type(self.graph[id].ty));
        Some(match opcode {
            Ireduce => a,
            Sextend | Uextend => self.extend(opcode == Sextend, ty, a),
            Ineg => self.negate(a),
            Bnot => self.update(sized!(ty, Not_rm), Kind::Pure, whole(a), &[]),
            Iabs => {
                let a = self.extend(true, ty, a);
                let opposite = self.negate(a);
                let condition = self.is_negative(a);
                self.choose(condition, opposite, a)
            }
            Popcnt if a.ty == ty => self.unary(sized!(ty, Popcnt_r _rm), ty, a),
            Bswap if a.ty == ty => self.update(sized!(ty, Bswap_r), Kind::Pure, a, &[]),
            _ => return None,
        })
    }

    pub(super) fn negate(&mut self, a: Value) -> Value {
        self.update(sized!(a.ty, Neg_rm), Kind::Pure, whole(a), &[])
    }

    /// `a` in all 32 or 64 bits of `ty`.
    pub(super) fn extend(&mut self, is_signed: bool, ty: Type, a: Value) -> Value {
        let (code, written) = match (a.ty, is_signed) {
            _ if a.ty == ty => return a,
            (I8, true) => (sized!(ty, Movsx_r; _rm8), ty),
            (I16, true) => (sized!(ty, Movsx_r; _rm16), ty),
            (_, true) => (Code::Movsxd_r64_rm32, ty),
            (I8, false) => (Code::Movzx_r32_rm8, I32),
            (I16, false) => (Code::Movzx_r32_rm16, I32),
            (_, false) => (Code::Mov_r32_rm32, I32),
        };
        self.unary(code, written, a).cast(ty)
    }

    /// The constant `id`, if an instruction can hold it.
    fn small_constant(&self, id: Id) -> Option<i64> {
        (self.graph.as_int(id)).filter(|&value| i32::try_from(value).is_ok())
    }

    fn arithmetic(&mut self, opcode: Opcode, id: Id) -> Value {
        let node = &self.graph[id];
        let ty = register_type(node.ty);
        let (with_register, with_immediate) = match opcode {
            Isub => (sized!(ty, Sub_r _rm), sized!(ty, Sub_rm; _imm32)),
            Imul => (sized!(ty, Imul_r _rm), sized!(ty, Imul_r _rm; _imm32)),
            Band => (sized!(ty, And_r _rm), sized!(ty, And_rm; _imm32)),
            Bor => (sized!(ty, Or_r _rm), sized!(ty, Or_rm; _imm32)),
            _ => (sized!(ty, Xor_r _rm), sized!(ty, Xor_rm; _imm32)),
        };
        if let Some(constant) = self.small_constant(node.args[1]) {
            let (a, b) = (whole(self.value(node.args[0])), immediate(ty, constant));
            return match opcode {
                Imul => self.define(with_immediate, Kind::Pure, ty, &[Arg::Source(a), b]),
                _ => self.update(with_immediate, Kind::Pure, a, &[b]),
            };
        }
        let [a, b] = match opcode {
            Isub => self.operands(id),
            _ => self.ordered_operands(id),
        };
        self.update(
            with_register,
            Kind::Pure,
            whole(a),
            &[Arg::Source(whole(b))],
        )
    }

    /// The amount of a shift, which wraps around at the width of a lane of `ty`.
    pub(super) fn shift_amount(&mut self, ty: Type, amount: Id) -> Value {
        let (amount, mask) = (self.value(amount).cast(I32), ty.lane_bits() - 1);
        let mask = [immediate(I32, mask.into())];
        self.update(Code::And_rm32_imm32, Kind::Pure, amount, &mask)
    }

    fn shift(&mut self, opcode: Opcode, id: Id) -> Option<Value> {
        let node = &self.graph[id];
        let ([a], ty) = (self.operands(id), register_type(node.ty));
        let a = match opcode {
            Ushr | Sshr => self.extend(opcode == Sshr, ty, a),
            _ => whole(a),
        };
        if let Some(amount) = self.graph.as_int(node.args[1]) {
            let amount = amount as u8 % node.ty.bits() as u8;
            return (ty == node.ty || !matches!(opcode, Rotl | Rotr))
                .then(|| self.shift_by(opcode, a, amount));
        }
        let amount = match ty == node.ty {
            true => self.value(node.args[1]),
            false => self.shift_amount(node.ty, node.args[1]),
        };
        let code = match opcode {
            Ishl => sized!(ty, VEX_Shlx_r _rm _r),
            Ushr => sized!(ty, VEX_Shrx_r _rm _r),
            Sshr => sized!(ty, VEX_Sarx_r _rm _r),
            _ => return None,
        };
        let args = [Arg::Source(a), Arg::Use(amount.cast(ty))];
        Some(self.define(code, Kind::Pure, ty, &args))
    }

    pub(super) fn shift_by(&mut self, opcode: Opcode, a: Value, amount: u8) -> Value {
        let code = match opcode {
            Ishl => sized!(a.ty, Shl_rm; _imm8),
            Ushr => sized!(a.ty, Shr_rm; _imm8),
            Sshr => sized!(a.ty, Sar_rm; _imm8),
            Rotl => sized!(a.ty, Rol_rm; _imm8),
            _ => sized!(a.ty, Ror_rm; _imm8),
        };
        self.update(code, Kind::Pure, a, &[Arg::byte(amount)])
    }

    /// An instruction that takes `b` and fixed registers, and gives `rax` and `rdx`.
    fn double_word(&mut self, code: Code, low: Value, high: Option<Value>, b: Value) -> [Value; 2] {
        let results = [self.fresh(b.ty), self.fresh(b.ty)];
        let fixed = [
            Operand::reg_fixed_def(results[0].register, RAX),
            Operand::reg_fixed_def(results[1].register, RDX),
            Operand::reg_fixed_use(low.register, RAX),
        ];
        let high = high.map(|high| Operand::reg_fixed_use(high.register, RDX));
        let implicit = fixed.into_iter().chain(high).map(Arg::Implicit);
        let args: Vec<Arg> = [Arg::Source(b)].into_iter().chain(implicit).collect();
        self.emit(code, Kind::Pure, &args);
        results
    }

    fn divide(&mut self, opcode: Opcode, id: Id) -> Value {
        let (ty, is_signed) = (
            register_type(self.graph[id].ty),
            matches!(opcode, Sdiv | Srem),
        );
        let [a, b] = (self.operands(id)).map(|value| self.extend(is_signed, ty, value));
        let is_remainder = matches!(opcode, Srem | Urem);
        if !is_signed {
            let zero = self.constant(ty, 0);
            return self.double_word(sized!(ty, Div_rm), a, Some(zero), b)
                [usize::from(is_remainder)];
        }
        // The remainder of the least number by -1 is 0, as by 1, but the instruction would fault.
        let b = if is_remainder {
            let one = self.constant(ty, 1);
            let args = [Arg::Source(b), immediate(ty, -1)];
            self.emit(sized!(ty, Cmp_rm; _imm32), Kind::Test, &args);
            self.choose(Condition::Equal, one, b)
        } else {
            b
        };
        let sign = self.shift_by(Sshr, a, ty.bits() as u8 - 1);
        self.double_word(sized!(ty, Idiv_rm), a, Some(sign), b)[usize::from(is_remainder)]
    }

    fn high_product(&mut self, opcode: Opcode, id: Id) -> Value {
        let [a, b] = self.operands(id);
        if a.ty == I64 {
            let code = match opcode {
                Smulhi => Code::Imul_rm64,
                _ => Code::Mul_rm64,
            };
            return self.double_word(code, a, None, b)[1];
        }
        let bits = a.ty.bits() as u8;
        let [a, b] = [a, b].map(|value| self.extend(opcode == Smulhi, I64, value));
        let product = self.update(Code::Imul_r64_rm64, Kind::Pure, a, &[Arg::Source(b)]);
        self.shift_by(Ushr, product, bits)
    }

    /// `a` if the flags meet `condition`, and otherwise `b`.
    pub(super) fn choose(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let code = match a.ty {
            I64 => conditional!(Cmov, condition, _r64_rm64),
            _ => conditional!(Cmov, condition, _r32_rm32),
        };
        self.update(code, Kind::Pure, whole(b), &[Arg::Source(whole(a))])
    }

    pub(super) fn is_negative(&mut self, a: Value) -> Condition {
        let args = [Arg::Use(a), Arg::Again];
        self.emit(sized!(a.ty, Test_rm _r), Kind::Test, &args);
        Condition::Less
    }

    fn compare(&mut self, cc: IntCC, a: Id, b: Id) -> Condition {
        let (narrow, is_signed) = (self.graph[a].ty, cc != cc.unsigned());
        let (ty, a) = (register_type(narrow), self.value(a));
        let a = self.extend(is_signed, ty, a);
        if let Some(mut constant) = self.small_constant(b) {
            if !is_signed && narrow != ty {
                constant = zero_extend(narrow, constant) as i64;
            }
            let args = [Arg::Source(a), immediate(ty, constant)];
            self.emit(sized!(ty, Cmp_rm; _imm32), Kind::Test, &args);
        } else {
            let b = self.value(b);
            let args = [Arg::Use(a), Arg::Source(self.extend(is_signed, ty, b))];
            self.emit(sized!(ty, Cmp_r _rm), Kind::Test, &args);
        }
        condition(cc)
    }

    /// Sets the flags by a truth value. The very next instruction must be the one that reads them.
    pub(super) fn test(&mut self, id: Id) -> Condition {
        let node = &self.graph[id];
        let truth = match node.op {
            Op::Icmp(cc) => return self.compare(cc, node.args[0], node.args[1]),
            Op::Fcmp(cc) => match self.compare_floats(cc, id) {
                Some(condition) => return condition,
                None => self.truth_by_mask(cc, id),
            },
            _ => self.value(id),
        };
        let args = [Arg::Use(truth.cast(I8)), Arg::Again];
        self.emit(Code::Test_rm8_r8, Kind::Test, &args);
        Condition::NotEqual
    }

    /// A comparison as 0 or 1.
    pub(super) fn truth(&mut self, id: Id) -> Value {
        let condition = self.test(id);
        self.define(conditional!(Set, condition, _rm8), Kind::Pure, I8, &[])
    }
}
