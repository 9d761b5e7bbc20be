//! Address constants, and reading the constant objects that they lead to.

use super::{Evaluator, Real, Value, holds};
use crate::ast::{Address, BinaryOp, ExprId, ExprKind, Initializer, StaticData, Storage, VarId};
use crate::types::{TypeId, TypeKind};

impl<'a> Evaluator<'a> {
    /// Whether the address may turn out to be null.
    pub(super) fn is_weak(self, address: Address) -> bool {
        match address {
            Address::Variable(var) => self.unit[var].symbol.is_weak,
            Address::Function(function) => self.unit[function].symbol.is_weak,
            Address::String(_) => false,
        }
    }

    /// Whether no other name is known to have the address.
    fn is_distinct(self, address: Address) -> bool {
        let symbol = match address {
            Address::Variable(var) => self.unit[var].symbol,
            Address::Function(function) => self.unit[function].symbol,
            Address::String(_) => return false,
        };
        !symbol.is_weak && symbol.alias.or(symbol.asm_name).is_none()
    }

    pub(super) fn address(self, place: ExprId) -> Option<Value> {
        let base = match self.unit[place].kind {
            ExprKind::Var(var) if self.unit[var].storage == Storage::Static => {
                Address::Variable(var)
            }
            ExprKind::Function(function) => Address::Function(function),
            ExprKind::String(string) => Address::String(string),
            ExprKind::Deref(pointer) => return self.value(pointer),
            ExprKind::Member { base, .. } => {
                return displaced(self.address(base)?, self.unit.field(place)?.offset as i64);
            }
            _ => return None,
        };
        Some(Value::Address(base, 0))
    }

    pub(super) fn pointer_arithmetic(
        self,
        op: BinaryOp,
        left: Value,
        right: Value,
        pointer: TypeId,
    ) -> Option<Value> {
        let types = &self.unit.types;
        let size = types.size_of(types.pointee(pointer)?)? as i64;
        let distance = match (op, left, right) {
            (BinaryOp::PointerAdd, _, Value::Int(count)) => {
                return displaced(left, (count as i64).wrapping_mul(size));
            }
            (BinaryOp::PointerSubtract, _, Value::Int(count)) => {
                return displaced(left, (count as i64).wrapping_mul(size).wrapping_neg());
            }
            (_, Value::Int(a), Value::Int(b)) => (a - b) as i64,
            (_, Value::Address(x, a), Value::Address(y, b)) if x == y => a.wrapping_sub(b),
            _ => return None,
        };
        Some(Value::Int(distance.checked_div(size)?.into()))
    }

    /// Comparisons of addresses, and arithmetic on those that were cast to integers.
    pub(super) fn address_arithmetic(self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        use BinaryOp::{Add, Equal, NotEqual, Subtract};
        match (op, a, b) {
            (Add, address, Value::Int(bytes)) | (Add, Value::Int(bytes), address) => {
                displaced(address, bytes as i64)
            }
            (Subtract, address, Value::Int(bytes)) => {
                displaced(address, (bytes as i64).wrapping_neg())
            }
            (Subtract, Value::Address(x, a), Value::Address(y, b)) if x == y => {
                Some(Value::Int(a.wrapping_sub(b).into()))
            }
            (_, Value::Address(x, a), Value::Address(y, b)) if x == y && op.is_comparison() => {
                Some(Value::Int(holds(op, Some(a.cmp(&b))).into()))
            }
            (Equal | NotEqual, Value::Address(x, 0), Value::Address(y, 0))
                if self.is_distinct(x) && self.is_distinct(y) =>
            {
                Some(Value::Int((op == NotEqual).into()))
            }
            (Equal | NotEqual, address, Value::Int(0))
            | (Equal | NotEqual, Value::Int(0), address) => Some(Value::Int(
                (self.is_nonzero(address)? == (op == NotEqual)).into(),
            )),
            _ => None,
        }
    }

    /// The initialiser of a variable that cannot have changed: a `const` one or a compound literal.
    pub(super) fn fixed_initializer(self, var: VarId) -> Option<&'a Initializer> {
        let variable = &self.unit[var];
        let is_literal = variable.name.is_none() && variable.storage == Storage::Static;
        let is_fixed = (variable.ty.is_const() || is_literal)
            && !variable.ty.is_volatile()
            && !variable.symbol.is_weak;
        variable.initializer.as_ref().filter(|_| is_fixed)
    }

    pub(super) fn load(self, place: ExprId) -> Option<Value> {
        let ty = self.unit[place].ty;
        let initializer = match self.unit[place].kind {
            _ if ty.is_volatile() || self.unit.bit_field(place).is_some() => return None,
            ExprKind::Var(var) => self.fixed_initializer(var),
            ExprKind::Temporary(var) => self.unit[var].initializer.as_ref(),
            _ => None,
        };
        if let Some(&Initializer::Value(value)) = initializer {
            // Only a literal: anything else could lead back to this variable.
            let shallow = Self {
                is_deep: false,
                ..self
            };
            return shallow.value(value);
        }
        let Value::Address(base, offset) = self.address(place)? else {
            return None;
        };
        let offset = u64::try_from(offset).ok()?;
        match base {
            Address::String(string) => {
                let bytes = &self.unit[string].bytes;
                self.decode(ty, offset, |at| bytes.get(at as usize).copied())
            }
            Address::Variable(var) => match self.fixed_initializer(var)? {
                Initializer::Data(data) => self.read(data, offset, ty),
                _ => None,
            },
            Address::Function(_) => None,
        }
    }

    fn read(self, data: &StaticData, offset: u64, ty: TypeId) -> Option<Value> {
        let size = self.unit.types.size_of(ty)?;
        let next = (data.relocations).partition_point(|it| it.offset + 8 <= offset);
        if let Some(relocation) = data.relocations.get(next)
            && relocation.offset < offset + size
        {
            let is_whole = relocation.offset == offset && size == 8;
            return is_whole.then_some(Value::Address(relocation.target, relocation.addend));
        }
        self.decode(ty, offset, |at| {
            let before = &data.chunks[..data.chunks.partition_point(|chunk| chunk.offset <= at)];
            let byte = before
                .last()
                .and_then(|it| it.bytes.get((at - it.offset) as usize));
            (at < data.size).then(|| byte.copied().unwrap_or(0))
        })
    }

    /// The scalar whose bytes begin at `offset`.
    fn decode(self, ty: TypeId, offset: u64, byte: impl Fn(u64) -> Option<u8>) -> Option<Value> {
        let bits = |offset: u64, size: u64| {
            (offset..offset + size).try_rfold(0, |bits, at| Some(bits << 8 | u128::from(byte(at)?)))
        };
        let real = |offset, size| Some(Real::new(self.format(ty)?, bits(offset, size)?));
        let size = self.unit.types.size_of(ty)?;
        Some(match self.unit.types.kind(ty) {
            TypeKind::Int(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) => {
                Value::Int(self.int_type(ty).wrap(bits(offset, size)? as i128))
            }
            TypeKind::Float(_) => Value::Real(real(offset, size)?),
            TypeKind::Complex(_) => {
                Value::Complex(real(offset, size / 2)?, real(offset + size / 2, size / 2)?)
            }
            _ => return None,
        })
    }
}

fn displaced(pointer: Value, bytes: i64) -> Option<Value> {
    match pointer {
        Value::Int(address) => Some(Value::Int(
            (address as u64).wrapping_add_signed(bytes).into(),
        )),
        Value::Address(base, offset) => Some(Value::Address(base, offset.wrapping_add(bytes))),
        _ => None,
    }
}
