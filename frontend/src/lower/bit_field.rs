//! Bit-fields, and integers of any number of bytes.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use forklift_codegen::Access;

use super::representation::int_type;
use super::{Address, FunctionLowerer};
use crate::types::{BitField, TypeId};

/// Cuts `size` bytes into powers of two, each with its offset.
fn powers_of_two(size: u64) -> impl Iterator<Item = (u64, Type)> {
    let sizes = [16, 8, 4, 2, 1].into_iter();
    let present = sizes.filter(move |part| size & part != 0);
    present.map(move |part| (size & !(2 * part - 1), int_type(part)))
}

/// The two fields, of 64 bits and of the rest, that make up one whose unit no integer holds.
fn halves(unit: Address, bits: BitField) -> [(Address, BitField); 2] {
    let half = |bytes, width| BitField {
        bytes,
        width,
        ..bits
    };
    [
        (unit, half(9, 64)),
        (unit.plus(8), half(bits.bytes - 8, bits.width - 64)),
    ]
}

fn unit_access(ty: TypeId) -> Access {
    if ty.is_volatile() {
        Access::VOLATILE
    } else {
        Access::ANY
    }
}

impl FunctionLowerer<'_, '_> {
    /// Reads exactly `size` bytes, zero-extended to the integer `ty`.
    pub fn read_bytes(&mut self, ty: Type, from: Address, size: u64, access: Access) -> Value {
        let mut whole = None;
        for (offset, part) in powers_of_two(size) {
            let part = self.read(part, from.plus(offset), access);
            let part = self.resize(part, ty, false);
            let part = self.shift_left(part, 8 * offset as u32);
            whole = Some(whole.map_or(part, |below| self.builder.ins().bor(below, part)));
        }
        whole.unwrap_or_else(|| self.zero(ty))
    }

    /// Writes exactly the low `size` bytes of an integer.
    fn write_bytes(&mut self, value: Value, to: Address, size: u64, access: Access) {
        for (offset, part) in powers_of_two(size) {
            let shifted = self.shift_right(value, 8 * offset as u32, false);
            let part = self.resize(shifted, part, false);
            self.write(part, to.plus(offset), access);
        }
    }

    pub fn load_bit_field(&mut self, unit: Address, bits: BitField, ty: TypeId) -> Value {
        if bits.bytes > 16 {
            let [low, high] = halves(unit, bits).map(|(unit, bits)| {
                let half = self.load_bit_field(unit, bits, ty);
                self.resize(half, I64, false)
            });
            return self.builder.ins().iconcat(low, high);
        }
        let size = u64::from(bits.bytes);
        let whole = self.read_bytes(int_type(size.max(4)), unit, size, unit_access(ty));
        self.extract_bits(whole, bits.shift, bits.width, ty)
    }

    /// Gives the value that the field then has.
    pub fn store_bit_field(
        &mut self,
        unit: Address,
        bits: BitField,
        ty: TypeId,
        value: Value,
    ) -> Value {
        if bits.bytes > 16 {
            for ((unit, bits), shift) in halves(unit, bits).into_iter().zip([0, 64]) {
                let half = self.shift_right(value, shift, false);
                self.store_bit_field(unit, bits, ty, half);
            }
            return self.extract_bits(value, 0, bits.width, ty);
        }
        let (size, access) = (u64::from(bits.bytes), unit_access(ty));
        let wide = int_type(size.max(I32.bytes().into()));
        let mask = (u128::MAX >> (128 - u32::from(bits.width))) << bits.shift;
        let (keep, take) = (self.constant(wide, !mask), self.constant(wide, mask));
        let old = self.read_bytes(wide, unit, size, access);
        let others = self.builder.ins().band(old, keep);
        let field = self.resize(value, wide, false);
        let field = self.shift_left(field, bits.shift.into());
        let field = self.builder.ins().band(field, take);
        let new = self.builder.ins().bor(others, field);
        self.write_bytes(new, unit, size, access);
        self.extract_bits(value, 0, bits.width, ty)
    }

    fn extract_bits(&mut self, whole: Value, shift: u8, width: u8, ty: TypeId) -> Value {
        let is_signed = self.types.is_signed(ty);
        let unused = self.type_of(whole).bits() - u32::from(width);
        let at_top = self.shift_left(whole, unused - u32::from(shift));
        let field = self.shift_right(at_top, unused, is_signed);
        self.resize(field, self.scalar_type(ty), is_signed)
    }
}
