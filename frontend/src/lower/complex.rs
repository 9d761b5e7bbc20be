//! Complex arithmetic, with the infinities of C's Annex G. Either operand may be real.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Value, types::F128};

use super::call::Argument;
use super::{FunctionLowerer, Operand};
use crate::ast::BinaryOp::{self, Add, Divide, Equal, Multiply, Subtract};
use crate::rules::Rules;
use crate::types::TypeId;

/// The real part, and the imaginary one if there is one.
fn parts(operand: Operand) -> (Value, Option<Value>) {
    match operand {
        Operand::Complex(real, imaginary) => (real, Some(imaginary)),
        _ => (operand.scalar(), None),
    }
}

impl FunctionLowerer<'_, '_> {
    pub fn complex_binary(&mut self, op: BinaryOp, ty: TypeId, x: Operand, y: Operand) -> Operand {
        let part = self.part_type(ty);
        let ((a, b), (c, d)) = (parts(x), parts(y));
        let imaginary = match (op, b, d) {
            (Multiply, Some(b), Some(d)) => return self.complex_product(ty, [a, b, c, d]),
            (Divide, _, Some(d)) => {
                let b = b.unwrap_or_else(|| self.zero(self.type_of(a)));
                return self.complex_quotient(ty, [a, b, c, d]);
            }
            (_, None, None) => self.zero(self.type_of(a)),
            (Multiply | Divide, Some(b), None) => self.real_binary(op, part, b, c),
            (Multiply, None, Some(d)) => self.real_binary(op, part, a, d),
            (Subtract, None, Some(d)) => self.negate(part, d),
            (_, Some(only), None) | (_, None, Some(only)) => only,
            (_, Some(b), Some(d)) => self.real_binary(op, part, b, d),
        };
        Operand::Complex(self.real_binary(op, part, a, c), imaginary)
    }

    pub fn compare_complex(&mut self, op: BinaryOp, ty: TypeId, x: Operand, y: Operand) -> Value {
        let part = self.part_type(ty);
        let ((a, b), (c, d)) = (parts(x), parts(y));
        let [b, d] = [b, d].map(|it| it.unwrap_or_else(|| self.zero(self.type_of(a))));
        let [real, imaginary] = [(a, c), (b, d)]
            .map(|(x, y)| self.compare(op, part, Operand::Scalar(x), Operand::Scalar(y)));
        match op {
            Equal => self.builder.ins().band(real, imaginary),
            _ => self.builder.ins().bor(real, imaginary),
        }
    }

    /// `a * b` and `c * d`, combined by `op`.
    fn two_products(&mut self, op: BinaryOp, part: TypeId, [a, b, c, d]: [Value; 4]) -> Value {
        let first = self.real_binary(Multiply, part, a, b);
        let second = self.real_binary(Multiply, part, c, d);
        self.real_binary(op, part, first, second)
    }

    /// The textbook formula, unless it gives two NaNs: those may hide an infinity.
    fn complex_product(&mut self, ty: TypeId, factors: [Value; 4]) -> Operand {
        let (part, scalar) = (self.part_type(ty), self.scalar_type(ty));
        if scalar == F128 {
            return self.complex_routine("mul", ty, factors);
        }
        let [a, b, c, d] = factors;
        let real = self.two_products(Subtract, part, [a, c, b, d]);
        let imaginary = self.two_products(Add, part, [a, d, b, c]);
        if self.rules.contains(Rules::LIMITED_RANGE) {
            return Operand::Complex(real, imaginary);
        }
        let [plain, careful, end] = [(); 3].map(|()| self.builder.create_block());
        let [x, y] = [(); 2].map(|()| self.builder.append_block_param(end, scalar));
        let has_nan = self.builder.ins().fcmp(FloatCC::Unordered, real, imaginary);
        self.branch_on(has_nan, careful, plain);
        self.start_block(careful);
        self.builder.set_cold_block(careful);
        if let Operand::Complex(real, imaginary) = self.complex_routine("mul", ty, factors) {
            self.jump(end, &[real, imaginary]);
        }
        self.start_block(plain);
        self.jump(end, &[real, imaginary]);
        self.start_block(end);
        self.builder.ensure_inserted_block();
        Operand::Complex(x, y)
    }

    fn complex_quotient(&mut self, ty: TypeId, operands: [Value; 4]) -> Operand {
        if !self.rules.contains(Rules::LIMITED_RANGE) {
            return self.complex_routine("div", ty, operands);
        }
        let (part, [a, b, c, d]) = (self.part_type(ty), operands);
        let norm = self.two_products(Add, part, [c, c, d, d]);
        let real = self.two_products(Add, part, [a, c, b, d]);
        let imaginary = self.two_products(Subtract, part, [b, c, a, d]);
        Operand::Complex(
            self.real_binary(Divide, part, real, norm),
            self.real_binary(Divide, part, imaginary, norm),
        )
    }

    fn complex_routine(&mut self, operation: &str, ty: TypeId, parts: [Value; 4]) -> Operand {
        let part = self.part_type(ty);
        let routine = format!("__{operation}{}c3", self.mode_letter(part));
        let arguments = parts.map(|value| Argument::scalar(value, part));
        self.call_library(&routine, ty, &arguments)
    }
}
