//! What is known about the C library's functions by their names.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use forklift_codegen::Callee;

use super::call::Argument;
use super::{FunctionLowerer, Operand, Repr, UnitLowerer};
use crate::ast::{FunctionFlags, FunctionId, Linkage};
use crate::rules::Rules;
use crate::target::Target;
use crate::types::TypeId;

/// The functions of `<math.h>` that may set `errno`, and have no other effect.
const MATH: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf",
    "erfc", "exp", "exp10", "exp2", "expm1", "fdim", "fmod", "hypot", "ldexp", "log", "log10",
    "log1p", "log2", "logb", "pow", "scalbn", "sin", "sinh", "tan", "tanh",
];

/// Those that have no effect at all.
const EXACT_MATH: &[&str] = &["ceil", "floor", "fma", "fmax", "fmin", "round", "trunc"];

impl UnitLowerer<'_> {
    /// The name of a function, if it is sure to be the library's.
    pub(super) fn library_name(&self, id: FunctionId) -> Option<&str> {
        let function = &self.unit[id];
        let is_library = self.options.builtins
            && function.linkage == Linkage::External
            && !self.symbols.is_defined_here(function);
        let name = function.symbol.asm_name.unwrap_or(function.name);
        is_library.then(|| str::from_utf8(self.names.bytes(name)).ok())?
    }

    /// What a call of a function does.
    pub(super) fn effects(&self, id: FunctionId) -> Callee {
        let has = |flag| self.unit[id].flags.contains(flag);
        let result = self.result_type(self.unit[id].ty);
        // Such a result travels through memory, or through registers that Cranelift cannot see.
        let has_hidden_result = match Repr::of(&self.unit.types, result) {
            Repr::Scalar(ty) | Repr::Complex(ty) => ty.bytes() > 8,
            Repr::Void | Repr::Memory => true,
        };
        let name = self.library_name(id).unwrap_or_default();
        let is_among = |names: &[&str]| {
            let double = name.strip_suffix('f');
            names.contains(&name) || double.is_some_and(|name| names.contains(&name))
        };
        match name {
            _ if has(FunctionFlags::NO_RETURN) => Callee::NoReturn,
            "memcpy" => Callee::Memcpy,
            "memmove" => Callee::Memmove,
            "memset" => Callee::Memset,
            "malloc" | "calloc" | "aligned_alloc" => Callee::Allocate,
            _ if has_hidden_result => Callee::Unknown,
            "sqrt" | "sqrtf" => Callee::Sqrt,
            "pow" | "powf" => Callee::Pow,
            _ if is_among(MATH) && self.math_errno => Callee::Math,
            _ if is_among(MATH) || is_among(EXACT_MATH) => Callee::Const,
            _ if has(FunctionFlags::CONST) && !self.takes_aggregate(id) => Callee::Const,
            _ if has(FunctionFlags::CONST) || has(FunctionFlags::PURE) => Callee::Pure,
            _ => Callee::Unknown,
        }
    }

    fn takes_aggregate(&self, id: FunctionId) -> bool {
        let types = &self.unit.types;
        let signature = types.signature(self.unit[id].ty);
        let mut parameters = signature.iter().flat_map(|it| &it.parameters);
        parameters.any(|&ty| Repr::of(types, ty) == Repr::Memory)
    }
}

impl FunctionLowerer<'_, '_> {
    /// Computes a call of a library function in place, if it is as good as an instruction.
    pub fn expand_library_call(
        &mut self,
        function: FunctionId,
        result: TypeId,
        arguments: &[Argument],
    ) -> Option<Operand> {
        let Repr::Scalar(ty) = self.repr(result) else {
            return None;
        };
        let operand = |argument: &Argument| match argument.value {
            Operand::Scalar(value) if self.type_of(value) == ty => Some(value),
            _ => None,
        };
        let (x, y) = match arguments {
            [x, y, z] => {
                let operands = [operand(x)?, operand(y)?, operand(z)?];
                return self.expand_fma(function, ty, operands);
            }
            [x] => (operand(x)?, None),
            [x, y] => (operand(x)?, Some(operand(y)?)),
            _ => return None,
        };
        let name = self.parent.library_name(function)?;
        let expansion = Expansion::of(name, ty)?;
        let (rules, is_optimising) = (self.rules, self.parent.is_optimising());
        let ins = self.builder.ins();
        Some(Operand::Scalar(match (expansion, y) {
            (Expansion::IntAbs, None) => ins.iabs(x),
            (Expansion::Abs, None) => ins.fabs(x),
            (Expansion::CopySign, Some(y)) => ins.fcopysign(x, y),
            // The instructions raise exceptions that the functions do not.
            _ if !is_optimising || rules.contains(Rules::TRAPPING_MATH) => return None,
            (Expansion::Sqrt, None) if !rules.contains(Rules::MATH_ERRNO) => ins.sqrt(x),
            (Expansion::Floor, None) => ins.floor(x),
            (Expansion::Ceil, None) => ins.ceil(x),
            (Expansion::Trunc, None) => ins.trunc(x),
            (Expansion::Min, Some(y)) => self.pick_number(x, y, [x, y]),
            (Expansion::Max, Some(y)) => self.pick_number(x, y, [y, x]),
            _ => return None,
        }))
    }

    fn expand_fma(
        &mut self,
        function: FunctionId,
        ty: Type,
        [x, y, z]: [Value; 3],
    ) -> Option<Operand> {
        let is_fma = matches!(
            (self.parent.library_name(function)?, ty),
            ("fma", F64) | ("fmaf", F32)
        );
        let has_instruction = self.parent.target == Target::Aarch64 || self.extensions.has("fma");
        (is_fma && has_instruction).then(|| Operand::Scalar(self.builder.ins().fma(x, y, z)))
    }

    /// `x` if `a < b` or if `y` is a NaN, and otherwise `y`. Unlike C's, Cranelift's `fmin` and
    /// `fmax` prefer a NaN.
    fn pick_number(&mut self, x: Value, y: Value, [a, b]: [Value; 2]) -> Value {
        let is_less = self.builder.ins().fcmp(FloatCC::LessThan, a, b);
        let chosen = self.builder.ins().select(is_less, x, y);
        if self.rules.contains(Rules::FINITE_MATH_ONLY) {
            return chosen;
        }
        let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, y, y);
        self.builder.ins().select(is_nan, x, chosen)
    }
}

#[derive(Clone, Copy)]
enum Expansion {
    IntAbs,
    Abs,
    CopySign,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Min,
    Max,
}

impl Expansion {
    /// `ty` is the type of the operands and the result.
    fn of(name: &str, ty: Type) -> Option<Self> {
        let double = match (name, ty) {
            ("abs", I32) | ("labs" | "llabs", I64) => return Some(Self::IntAbs),
            (_, F32) => name.strip_suffix('f')?,
            (_, F64) => name,
            _ => return None,
        };
        Some(match double {
            "fabs" => Self::Abs,
            "copysign" => Self::CopySign,
            "sqrt" => Self::Sqrt,
            "floor" => Self::Floor,
            "ceil" => Self::Ceil,
            "trunc" => Self::Trunc,
            "fmin" => Self::Min,
            "fmax" => Self::Max,
            _ => return None,
        })
    }
}
