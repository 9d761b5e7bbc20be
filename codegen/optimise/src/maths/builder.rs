//! Values whose operators append CLIF, so that a routine reads as its formula.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{
    AbiParam, Block, Function, InstBuilder, MemFlagsData, Opcode, Type, Value, types,
};

pub struct Builder {
    function: RefCell<Function>,
    block: Block,
    pub ty: Type,
}

/// A float of the builder's type.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub builder: &'a Builder,
    value: Value,
}

/// The bits of one.
#[derive(Clone, Copy)]
pub struct Bits<'a>(&'a Builder, Value);

/// The result of a comparison.
#[derive(Clone, Copy)]
pub struct Test<'a>(&'a Builder, Value);

/// A [`Real`] or a constant.
pub trait Operand<'a>: Copy {
    fn real(self, builder: &'a Builder) -> Real<'a>;
}

impl<'a> Operand<'a> for Real<'a> {
    fn real(self, _: &'a Builder) -> Real<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn real(self, builder: &'a Builder) -> Real<'a> {
        builder.make(|cursor| match builder.ty {
            types::F32 => cursor.ins().f32const(self as f32),
            _ => cursor.ins().f64const(self),
        })
    }
}

impl Builder {
    pub fn new(ty: Type, arity: usize) -> Self {
        let mut function = Function::new();
        function.signature.params = vec![AbiParam::new(ty); arity];
        function.signature.returns = vec![AbiParam::new(ty)];
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        for _ in 0..arity {
            function.dfg.append_block_param(block, ty);
        }
        Self {
            function: RefCell::new(function),
            block,
            ty,
        }
    }

    pub fn argument(&self, index: usize) -> Real<'_> {
        self.make(|cursor| cursor.func.dfg.block_params(self.block)[index])
    }

    pub fn finish(&self, result: Real) -> Function {
        self.append(|cursor| cursor.ins().return_(&[result.value]));
        self.function.replace(Function::new())
    }

    /// Whichever is meant for the builder's type.
    pub fn pick<T>(&self, single: T, double: T) -> T {
        if self.ty == types::F32 {
            single
        } else {
            double
        }
    }

    /// The bits of the significand that are stored.
    pub fn fraction_bits(&self) -> i32 {
        self.pick(23, 52)
    }

    /// The bias of the exponent, which is also its greatest value.
    pub fn bias(&self) -> i32 {
        self.pick(127, 1023)
    }

    pub fn bits_of(&self, number: f64) -> u64 {
        self.pick((number as f32).to_bits().into(), number.to_bits())
    }

    fn append<T>(&self, write: impl FnOnce(&mut FuncCursor) -> T) -> T {
        write(&mut FuncCursor::new(&mut self.function.borrow_mut()).at_bottom(self.block))
    }

    fn make(&self, write: impl FnOnce(&mut FuncCursor) -> Value) -> Real<'_> {
        Real {
            builder: self,
            value: self.append(write),
        }
    }

    fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        self.append(|cursor| {
            let ty = cursor.func.dfg.value_type(a);
            let (inst, dfg) = cursor.ins().Binary(opcode, ty, a, b);
            dfg.first_result(inst)
        })
    }
}

/// 2 to the power of `exponent`, exactly.
pub fn two_to(exponent: i32) -> f64 {
    assert!(exponent.abs() < 1023, "the power is a normal number");
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

macro_rules! unary_methods {
    ($($method:ident => $instruction:ident),*) => {$(
        pub fn $method(self) -> Self {
            self.builder.make(|cursor| cursor.ins().$instruction(self.value))
        }
    )*};
}

macro_rules! comparisons {
    ($($method:ident => $condition:ident),*) => {$(
        pub fn $method(self, other: impl Operand<'a>) -> Test<'a> {
            let (a, b) = (self.value, other.real(self.builder).value);
            let test = |cursor: &mut FuncCursor| cursor.ins().fcmp(FloatCC::$condition, a, b);
            Test(self.builder, self.builder.append(test))
        }
    )*};
}

impl<'a> Real<'a> {
    unary_methods!(abs => fabs, sqrt => sqrt);
    unary_methods!(floor => floor, ceil => ceil, trunc => trunc, nearest => nearest);
    comparisons!(below => LessThan, at_most => LessThanOrEqual, above => GreaterThan);
    comparisons!(at_least => GreaterThanOrEqual, equals => Equal, differs => NotEqual);

    pub fn is_nan(self) -> Test<'a> {
        self.differs(self)
    }

    pub fn is_finite(self) -> Test<'a> {
        self.abs().below(f64::INFINITY)
    }

    /// Another value of the same builder.
    pub fn constant(self, number: f64) -> Self {
        number.real(self.builder)
    }

    /// These three leave a NaN as it is.
    pub fn min(self, bound: impl Operand<'a>) -> Self {
        self.above(bound).select(bound, self)
    }

    pub fn max(self, bound: impl Operand<'a>) -> Self {
        self.below(bound).select(bound, self)
    }

    pub fn within(self, bound: f64) -> Self {
        self.min(bound).max(-bound)
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        let sign = self.builder.bits_of(-0.0);
        ((self.bits() & (sign - 1)) | (other.bits() & sign)).real()
    }

    /// The nearest integer to a value that is far below 2 to the number of fraction bits. Unlike
    /// [`Self::nearest`] it needs nothing beyond SSE2.
    pub fn round_small(self) -> Self {
        let shifter = 1.5 * two_to(self.builder.fraction_bits());
        (self + shifter) - shifter
    }

    /// The polynomial with these coefficients, lowest first, by Horner's rule.
    pub fn polynomial(self, coefficients: impl DoubleEndedIterator<Item = f64>) -> Self {
        let coefficients = coefficients.rev().map(|it| self.constant(it));
        let sum = coefficients.reduce(|sum, coefficient| sum * self + coefficient);
        sum.expect("a polynomial has a coefficient")
    }

    /// The same by Estrin's scheme, which takes a few more products and has a much shorter chain.
    pub fn shallow_polynomial(self, coefficients: impl Iterator<Item = f64>) -> Self {
        let mut terms: Vec<Self> = coefficients.map(|it| self.constant(it)).collect();
        let mut power = self;
        loop {
            let join = |pair: &[Self]| pair.get(1).map_or(pair[0], |&high| high * power + pair[0]);
            terms = terms.chunks(2).map(join).collect();
            if let [sum] = terms[..] {
                return sum;
            }
            power = power * power;
        }
    }

    pub fn bits(self) -> Bits<'a> {
        let (builder, flags) = (self.builder, MemFlagsData::new());
        let ty = builder.ty.as_int();
        Bits(
            builder,
            builder.append(|it| it.ins().bitcast(ty, flags, self.value)),
        )
    }
}

impl<'a> Bits<'a> {
    pub fn real(self) -> Real<'a> {
        (self.0).make(|cursor| cursor.ins().bitcast(self.0.ty, MemFlagsData::new(), self.1))
    }

    fn with(self, opcode: Opcode, constant: u64) -> Self {
        let ty = self.0.ty.as_int();
        let bits = constant & (u64::MAX >> (64 - ty.bits()));
        let constant = self.0.append(|cursor| cursor.ins().iconst(ty, bits as i64));
        Self(self.0, self.0.binary(opcode, self.1, constant))
    }
}

impl<'a> Test<'a> {
    pub fn select(self, holds: impl Operand<'a>, fails: impl Operand<'a>) -> Real<'a> {
        let (a, b) = (holds.real(self.0).value, fails.real(self.0).value);
        self.0.make(|cursor| cursor.ins().select(self.1, a, b))
    }
}

macro_rules! real_operators {
    ($($trait:ident $method:ident => $opcode:ident),*) => {$(
        impl<'a, T: Operand<'a>> $trait<T> for Real<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let other = other.real(self.builder).value;
                let value = self.builder.binary(Opcode::$opcode, self.value, other);
                Self { value, ..self }
            }
        }

        impl<'a> $trait<Real<'a>> for f64 {
            type Output = Real<'a>;
            fn $method(self, other: Real<'a>) -> Real<'a> {
                other.constant(self).$method(other)
            }
        }
    )*};
}
real_operators!(Add add => Fadd, Sub sub => Fsub, Mul mul => Fmul, Div div => Fdiv);

impl Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.builder.make(|cursor| cursor.ins().fneg(self.value))
    }
}

macro_rules! integer_operators {
    ($type:ident: $($trait:ident $method:ident => $opcode:ident),*) => {$(
        impl $trait for $type<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.binary(Opcode::$opcode, self.1, other.1))
            }
        }
    )*};
    ($type:ident with $constant:ty: $($trait:ident $method:ident => $opcode:ident),*) => {$(
        impl $trait<$constant> for $type<'_> {
            type Output = Self;
            fn $method(self, constant: $constant) -> Self {
                self.with(Opcode::$opcode, constant as u64)
            }
        }
    )*};
}
integer_operators!(Test: BitAnd bitand => Band, BitOr bitor => Bor, BitXor bitxor => Bxor);
integer_operators!(Bits: BitOr bitor => Bor, Sub sub => Isub);
integer_operators!(Bits with u64: Add add => Iadd, BitAnd bitand => Band, BitOr bitor => Bor);
integer_operators!(Bits with i32: Shl shl => Ishl, Shr shr => Ushr);
