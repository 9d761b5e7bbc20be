//! Integer arithmetic.
//!
//! A value narrower than 32 bits is held in a word, extended with zeros, so a device needs no
//! narrow arithmetic. The operands here are never booleans.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use spirv::{GlslStd450Op as Glsl, Op};

use super::code::Code;
use crate::module::Id;

/// Integers of a width of 8 to 64 bits.
#[derive(Clone, Copy)]
pub struct Integers<'a> {
    pub code: &'a Code,
    pub bits: u32,
}

impl Integers<'_> {
    /// Truncates any integer to this width, or extends it with zeros.
    pub fn fit(self, value: Id) -> Id {
        let held = self.code.resize(value, self.bits.max(32));
        match self.bits {
            32.. => held,
            bits => (self.code).with_constant(Op::BitwiseAnd, held, (1 << bits) - 1),
        }
    }

    /// Extends a value of this width with its sign, to fill `bits`, which are 32 or 64.
    pub fn sign_extend(self, mut value: Id, bits: u32) -> Id {
        let code = self.code;
        if self.bits < 32 {
            let spare = u64::from(32 - self.bits);
            let raised = code.with_constant(Op::ShiftLeftLogical, value, spare);
            value = code.with_constant(Op::ShiftRightArithmetic, raised, spare);
        }
        match code.bits(value) == bits {
            true => value,
            false => code.op(Op::SConvert, code.int_type(bits), &[value]),
        }
    }

    fn signed(self, value: Id) -> Id {
        self.sign_extend(value, self.bits.max(32))
    }

    pub fn compare(self, condition: IntCC, a: Id, b: Id) -> Id {
        let op = match condition {
            IntCC::Equal => Op::IEqual,
            IntCC::NotEqual => Op::INotEqual,
            IntCC::SignedLessThan => Op::SLessThan,
            IntCC::SignedLessThanOrEqual => Op::SLessThanEqual,
            IntCC::SignedGreaterThan => Op::SGreaterThan,
            IntCC::SignedGreaterThanOrEqual => Op::SGreaterThanEqual,
            IntCC::UnsignedLessThan => Op::ULessThan,
            IntCC::UnsignedLessThanOrEqual => Op::ULessThanEqual,
            IntCC::UnsignedGreaterThan => Op::UGreaterThan,
            IntCC::UnsignedGreaterThanOrEqual => Op::UGreaterThanEqual,
        };
        match condition.unsigned() == condition {
            true => self.code.compare(op, a, b),
            false => self.code.compare(op, self.signed(a), self.signed(b)),
        }
    }

    /// The result of an instruction whose first operand and result have this width.
    pub fn compute(self, opcode: Opcode, args: &[Id]) -> Option<Id> {
        use Opcode::*;
        let code = self.code;
        let wrapping = |op, a, b| self.fit(code.binary(op, a, b));
        let pick = |condition, a, b| code.select(self.compare(condition, a, b), a, b);
        Some(match (opcode, args) {
            (Iadd, &[a, b]) => wrapping(Op::IAdd, a, b),
            (Isub, &[a, b]) => wrapping(Op::ISub, a, b),
            (Imul, &[a, b]) => wrapping(Op::IMul, a, b),
            (Ineg, &[a]) => self.fit(code.unary(Op::SNegate, a)),
            (Iabs, &[a]) => self.fit(self.magnitude(a)),
            (Udiv, &[a, b]) => code.binary(Op::UDiv, a, b),
            (Urem, &[a, b]) => code.binary(Op::UMod, a, b),
            (Sdiv, &[a, b]) => wrapping(Op::SDiv, self.signed(a), self.signed(b)),
            // Vulkan leaves `OpSRem` undefined for negative operands.
            (Srem, &[a, b]) => {
                let rest = code.binary(Op::UMod, self.magnitude(a), self.magnitude(b));
                self.fit(code.select(self.is_negative(a), code.unary(Op::SNegate, rest), rest))
            }
            (Umulhi, &[a, b]) => self.high_product(a, b),
            (Smulhi, &[a, b]) => {
                let excess = |x, y| code.select(self.is_negative(x), y, code.like(y, 0));
                let excess = code.binary(Op::IAdd, excess(a, b), excess(b, a));
                wrapping(Op::ISub, self.high_product(a, b), excess)
            }
            (Smin, &[a, b]) => pick(IntCC::SignedLessThan, a, b),
            (Smax, &[a, b]) => pick(IntCC::SignedGreaterThan, a, b),
            (Umin, &[a, b]) => pick(IntCC::UnsignedLessThan, a, b),
            (Umax, &[a, b]) => pick(IntCC::UnsignedGreaterThan, a, b),
            (Band, &[a, b]) => code.binary(Op::BitwiseAnd, a, b),
            (Bor, &[a, b]) => code.binary(Op::BitwiseOr, a, b),
            (Bxor, &[a, b]) => code.binary(Op::BitwiseXor, a, b),
            (Bnot, &[a]) => self.fit(code.unary(Op::Not, a)),
            (Bitselect, &[mask, a, b]) => {
                let differing = code.binary(Op::BitwiseXor, a, b);
                code.binary(
                    Op::BitwiseXor,
                    code.binary(Op::BitwiseAnd, differing, mask),
                    b,
                )
            }
            (Ishl, &[a, b]) => wrapping(Op::ShiftLeftLogical, a, self.amount(b)),
            (Ushr, &[a, b]) => code.binary(Op::ShiftRightLogical, a, self.amount(b)),
            (Sshr, &[a, b]) => wrapping(Op::ShiftRightArithmetic, self.signed(a), self.amount(b)),
            (Rotl, &[a, b]) => self.rotate_left(a, b),
            (Rotr, &[a, b]) => self.rotate_left(a, code.unary(Op::SNegate, b)),
            (Popcnt, &[a]) if self.bits == 64 => {
                let [low, high] = code.split(a).map(|half| code.unary(Op::BitCount, half));
                self.fit(code.binary(Op::IAdd, low, high))
            }
            (Popcnt, &[a]) => code.unary(Op::BitCount, a),
            (Clz, &[a]) => self.leading_zeros(a),
            (Cls, &[a]) => {
                let flipped = code.select(self.is_negative(a), self.compute(Bnot, args)?, a);
                code.with_constant(Op::ISub, self.leading_zeros(flipped), 1)
            }
            (Ctz, &[a]) => {
                let below = code.with_constant(Op::ISub, a, 1);
                self.compute(
                    Popcnt,
                    &[wrapping(Op::BitwiseAnd, below, code.unary(Op::Not, a))],
                )?
            }
            (Bitrev, &[a]) => self.mirror(a, |word| code.unary(Op::BitReverse, word)),
            (Bswap, &[a]) => self.mirror(a, |word| {
                let words = Integers { code, bits: 32 };
                let [even, odd] = [(0x00ff_00ff, 24), (0xff00_ff00, 8)].map(|(mask, amount)| {
                    let bytes = code.with_constant(Op::BitwiseAnd, word, mask);
                    words.rotate_left(bytes, code.word(amount))
                });
                code.binary(Op::BitwiseOr, even, odd)
            }),
            _ => return None,
        })
    }

    /// The wrapped result of an instruction that reports overflow, and a boolean for that.
    pub fn with_overflow(self, opcode: Opcode, a: Id, b: Id) -> Option<[Id; 2]> {
        use Opcode::*;
        let code = self.code;
        let plain = match opcode {
            UaddOverflow | SaddOverflow => Iadd,
            UsubOverflow | SsubOverflow => Isub,
            UmulOverflow | SmulOverflow => Imul,
            _ => return None,
        };
        let result = self.compute(plain, &[a, b])?;
        let differ = |x, y| code.binary(Op::BitwiseXor, x, y);
        let both_negative = |x, y| self.is_negative(code.binary(Op::BitwiseAnd, x, y));
        let overflows = match opcode {
            UaddOverflow => code.compare(Op::ULessThan, result, a),
            UsubOverflow => code.compare(Op::ULessThan, a, b),
            SaddOverflow => both_negative(differ(result, a), differ(result, b)),
            SsubOverflow => both_negative(differ(result, a), differ(a, b)),
            UmulOverflow => code.compare(Op::INotEqual, self.high_product(a, b), code.like(a, 0)),
            _ => {
                let sign = self.compute(Sshr, &[result, code.word(self.bits - 1)])?;
                code.compare(Op::INotEqual, self.compute(Smulhi, &[a, b])?, sign)
            }
        };
        Some([result, overflows])
    }

    fn is_negative(self, value: Id) -> Id {
        (self.code).compare(Op::SLessThan, self.signed(value), self.code.like(value, 0))
    }

    fn magnitude(self, value: Id) -> Id {
        self.code.glsl(Glsl::SAbs, &[self.signed(value)])
    }

    /// CLIF takes the amount of a shift modulo the width.
    fn amount(self, value: Id) -> Id {
        let word = self.code.resize(value, 32);
        (self.code).with_constant(Op::BitwiseAnd, word, u64::from(self.bits - 1))
    }

    fn rotate_left(self, value: Id, amount: Id) -> Id {
        let code = self.code;
        let back = self.amount(code.unary(Op::SNegate, amount));
        let left = code.binary(Op::ShiftLeftLogical, value, self.amount(amount));
        let right = code.binary(Op::ShiftRightLogical, value, back);
        self.fit(code.binary(Op::BitwiseOr, left, right))
    }

    fn high_product(self, a: Id, b: Id) -> Id {
        let code = self.code;
        let product = |x, y| code.binary(Op::IMul, code.resize(x, 64), code.resize(y, 64));
        if self.bits < 64 {
            let bits = self.bits.into();
            return self.fit(code.with_constant(Op::ShiftRightLogical, product(a, b), bits));
        }
        let ([a0, a1], [b0, b1]) = (code.split(a), code.split(b));
        let add = |x, y| code.binary(Op::IAdd, x, code.resize(y, 64));
        let [middle, carry] = code.split(add(product(a1, b0), code.split(product(a0, b0))[1]));
        let [_, second_carry] = code.split(add(product(a0, b1), middle));
        add(add(product(a1, b1), carry), second_carry)
    }

    /// Vulkan finds bits only in words. It gives -1 for none.
    fn leading_zeros(self, value: Id) -> Id {
        let code = self.code;
        let within = |word, bits: u32| {
            code.binary(
                Op::ISub,
                code.word(bits - 1),
                code.glsl(Glsl::FindUMsb, &[word]),
            )
        };
        if self.bits < 64 {
            return within(value, self.bits);
        }
        let [low, high] = code.split(value);
        self.fit(code.select(code.equals(high, 0), within(low, 64), within(high, 32)))
    }

    /// Reverses a value, given how to reverse a word.
    fn mirror(self, value: Id, reverse: impl Fn(Id) -> Id) -> Id {
        let code = self.code;
        if self.bits == 64 {
            let [low, high] = code.split(value).map(reverse);
            return code.join([high, low]);
        }
        code.with_constant(
            Op::ShiftRightLogical,
            reverse(value),
            (32 - self.bits).into(),
        )
    }
}
