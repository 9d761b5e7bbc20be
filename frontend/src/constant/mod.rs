//! Values known at compile time.
//!
//! [`fold`] looks at one operator whose operands are literals, and keeps the tree folded as it is
//! built. [`evaluate`] serves the places where C demands a constant. Like gcc and clang, it goes
//! beyond the standard: it follows addresses, and reads `const` variables.

mod address;
mod image;
mod int;
pub mod math;
mod object_size;
mod real;
pub mod spelling;

use std::cmp::Ordering;

use crate::ast::{
    Address, BinaryOp, Bits, Builtin, Expr, ExprId, ExprKind, Initializer, UnaryOp, Unit,
};
use crate::types::{FloatFormat, TypeId, TypeKind};

pub use image::static_data;
pub use int::IntType;
pub use object_size::{SizeKind, object_size};
pub use real::Real;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// An integer, or a pointer made from one, extended as its type says.
    Int(i128),
    Real(Real),
    Complex(Real, Real),
    /// An address that the linker knows, plus an offset. Its type may be a 64-bit integer.
    Address(Address, i64),
}

/// The literal that `expr` amounts to, if its operands are literals and it raises no
/// floating-point exception that the program could test for.
pub fn fold(unit: &Unit, expr: &Expr) -> Option<ExprKind> {
    let evaluator = Evaluator {
        unit,
        is_deep: false,
    };
    match evaluator.operator(expr)? {
        Value::Int(value) => Some(ExprKind::Int(Bits::new(value as u128))),
        Value::Real(value) => Some(ExprKind::Float(Bits::new(value.bits()))),
        Value::Complex(..) | Value::Address(..) => None,
    }
}

/// The value of a constant expression of scalar type.
pub fn evaluate(unit: &Unit, expr: ExprId) -> Option<Value> {
    Evaluator::deep(unit).value(expr)
}

/// Whether a condition holds, if it is a literal.
pub fn literal_truth(unit: &Unit, expr: ExprId) -> Option<bool> {
    let evaluator = Evaluator {
        unit,
        is_deep: false,
    };
    evaluator.truth(expr)
}

#[derive(Clone, Copy)]
struct Evaluator<'a> {
    unit: &'a Unit,
    /// Whether operands may be more than literals.
    is_deep: bool,
}

impl<'a> Evaluator<'a> {
    fn deep(unit: &'a Unit) -> Self {
        Self {
            unit,
            is_deep: true,
        }
    }

    fn format(self, ty: TypeId) -> Option<FloatFormat> {
        Some(self.unit.types.format(self.unit.types.float_kind(ty)?))
    }

    fn int_type(self, ty: TypeId) -> IntType {
        IntType::of(&self.unit.types, ty)
    }

    fn value(self, expr: ExprId) -> Option<Value> {
        let expr = &self.unit[expr];
        match expr.kind {
            ExprKind::Int(bits) => Some(Value::Int(bits.get() as i128)),
            ExprKind::Float(bits) => {
                Some(Value::Real(Real::new(self.format(expr.ty)?, bits.get())))
            }
            _ if !self.is_deep => None,
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Load(place) => self.load(place),
            ExprKind::Call {
                callee,
                ref arguments,
            } => self.call(callee, arguments, expr.ty),
            // A length in the type of a cast.
            ExprKind::Bind { var, body } => match self.unit[var].initializer {
                Some(Initializer::Value(length)) => self.value(body).filter(|it| {
                    matches!(it, Value::Address(..)) && !self.unit.has_side_effects(length)
                }),
                _ => None,
            },
            _ => self.operator(expr),
        }
    }

    fn truth(self, expr: ExprId) -> Option<bool> {
        self.is_nonzero(self.value(expr)?)
    }

    fn is_nonzero(self, value: Value) -> Option<bool> {
        match value {
            Value::Int(value) => Some(value != 0),
            Value::Real(value) => Some(!value.is_zero()),
            Value::Complex(real, imaginary) => Some(!real.is_zero() || !imaginary.is_zero()),
            Value::Address(base, _) => (!self.is_weak(base)).then_some(true),
        }
    }

    fn operator(self, expr: &Expr) -> Option<Value> {
        let boolean = |holds: bool| Some(Value::Int(holds.into()));
        match expr.kind {
            ExprKind::Convert(operand) => {
                self.convert(self.value(operand)?, self.unit[operand].ty, expr.ty)
            }
            ExprKind::Unary(UnaryOp::Not, operand) => boolean(!self.truth(operand)?),
            ExprKind::Unary(op, operand) => self.unary(op, self.value(operand)?, expr.ty),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::And(left, right) => boolean(self.truth(left)? && self.truth(right)?),
            ExprKind::Or(left, right) => boolean(self.truth(left)? || self.truth(right)?),
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => self.value(if self.truth(condition)? {
                then
            } else {
                otherwise
            }),
            ExprKind::Builtin(builtin, ref operands) => self.builtin(builtin, operands),
            _ => None,
        }
    }

    fn convert(self, value: Value, from: TypeId, to: TypeId) -> Option<Value> {
        let types = &self.unit.types;
        if types.is_bool(to) {
            return Some(Value::Int(self.is_nonzero(value)?.into()));
        }
        if types.is_integer(to) || types.is_pointer(to) {
            let to = self.int_type(to);
            return match value {
                Value::Int(value) => Some(Value::Int(to.wrap(value))),
                Value::Real(real) | Value::Complex(real, _) => Some(Value::Int(real.to_int(to))),
                Value::Address(..) => (to.bits == 64).then_some(value),
            };
        }
        let format = self.format(to)?;
        let zero = Real::new(format, 0);
        let (real, imaginary) = match value {
            Value::Int(value) => (Real::from_int(value, types.is_signed(from), format), zero),
            Value::Real(real) => (real.convert(format), zero),
            Value::Complex(real, imaginary) => (real.convert(format), imaginary.convert(format)),
            Value::Address(..) => return None,
        };
        Some(match types.kind(to) {
            TypeKind::Complex(_) => Value::Complex(real, imaginary),
            _ => Value::Real(real),
        })
    }

    fn unary(self, op: UnaryOp, operand: Value, ty: TypeId) -> Option<Value> {
        Some(match (op, operand) {
            (UnaryOp::Negate, Value::Int(a)) => {
                Value::Int(self.int_type(ty).wrap(a.wrapping_neg()))
            }
            (UnaryOp::Complement, Value::Int(a)) => Value::Int(self.int_type(ty).wrap(!a)),
            (UnaryOp::Negate, Value::Real(a)) => Value::Real(-a),
            (UnaryOp::Negate, Value::Complex(a, b)) => Value::Complex(-a, -b),
            (UnaryOp::Conjugate, Value::Complex(a, b)) => Value::Complex(a, -b),
            (UnaryOp::Real, Value::Complex(a, _)) => Value::Real(a),
            (UnaryOp::Imaginary, Value::Complex(_, b)) => Value::Real(b),
            _ => return None,
        })
    }

    fn binary(self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Value> {
        let ty = self.unit[left].ty;
        match (self.value(left)?, self.value(right)?) {
            (a, b) if self.unit.types.is_pointer(ty) && !op.is_comparison() => {
                self.pointer_arithmetic(op, a, b, ty)
            }
            (Value::Int(a), Value::Int(b)) => self.int_type(ty).apply(op, a, b).map(Value::Int),
            (Value::Real(a), Value::Real(b)) if op.is_comparison() => {
                Some(Value::Int(holds(op, a.compare(b)).into()))
            }
            (Value::Real(a), Value::Real(b)) => {
                let (result, raises) = a.apply(op, b)?;
                (self.is_deep || !raises).then_some(Value::Real(result))
            }
            (Value::Complex(a, b), Value::Complex(c, d)) => {
                let is_real = |expr: ExprId| {
                    matches!(self.unit[expr].kind, ExprKind::Convert(from)
                        if self.unit.types.is_real(self.unit[from].ty))
                };
                let left = (a, (!is_real(left)).then_some(b));
                real::complex(op, left, (c, (!is_real(right)).then_some(d)))
            }
            (a, b) => self.address_arithmetic(op, a, b),
        }
    }

    fn builtin(self, builtin: Builtin, operands: &[ExprId]) -> Option<Value> {
        let &first = operands.first()?;
        let bits = self.unit.types.bits(self.unit[first].ty);
        let second = || self.value(*operands.get(1)?);
        Some(match (builtin, self.value(first)?) {
            (Builtin::Expect, value) => second().and(Some(value))?,
            (Builtin::CountOnes, Value::Int(a)) => Value::Int(a.count_ones().into()),
            (Builtin::CountLeadingZeros, Value::Int(a)) => {
                Value::Int((a.leading_zeros() - (128 - bits)).into())
            }
            (Builtin::CountTrailingZeros, Value::Int(a)) => {
                Value::Int(a.trailing_zeros().min(bits).into())
            }
            (Builtin::SwapBytes, Value::Int(a)) => {
                Value::Int(((a as u128).swap_bytes() >> (128 - bits)) as i128)
            }
            (Builtin::FloatAbs, Value::Real(a)) => Value::Real(a.with_sign(false)),
            (Builtin::SignBit, Value::Real(a)) => Value::Int(a.is_negative().into()),
            (Builtin::CopySign | Builtin::Complex, Value::Real(a)) => match second()? {
                Value::Real(b) if builtin == Builtin::Complex => Value::Complex(a, b),
                Value::Real(b) => Value::Real(a.with_sign(b.is_negative())),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Whether a comparison holds between operands that are so ordered, or unordered.
pub fn holds(op: BinaryOp, order: Option<Ordering>) -> bool {
    order.map_or(op == BinaryOp::NotEqual, |order| match op {
        BinaryOp::Equal => order.is_eq(),
        BinaryOp::NotEqual => order.is_ne(),
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        _ => order.is_ge(),
    })
}
