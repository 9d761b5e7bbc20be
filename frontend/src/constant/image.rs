//! Turns a constant initialiser into bytes and relocations.

use super::{Evaluator, Value};
use crate::ast::{
    Chunk, ExprId, ExprKind, Initializer, Part, Relocation, StaticData, UnaryOp, Unit,
};
use crate::types::BitField;

/// A longer run of zeros ends a chunk.
const MAX_GAP: u64 = 64;

/// The image of an object of `size` bytes, or the first part of it that is not constant.
pub fn static_data(
    unit: &Unit,
    size: u64,
    initializer: &Initializer,
) -> Result<StaticData, ExprId> {
    let mut image = Image {
        evaluator: Evaluator::deep(unit),
        data: StaticData {
            size,
            ..StaticData::default()
        },
        end: 0,
    };
    image.initializer(0, initializer)?;
    image.data.relocations.sort_by_key(|it| it.offset);
    Ok(image.data)
}

/// Parts come in ascending order, except where one overrides a piece of the one before.
struct Image<'a> {
    evaluator: Evaluator<'a>,
    data: StaticData,
    /// Nothing has been written at or after this offset.
    end: u64,
}

impl Image<'_> {
    fn initializer(&mut self, offset: u64, initializer: &Initializer) -> Result<(), ExprId> {
        match initializer {
            &Initializer::Value(value) => self.value(offset, value)?,
            Initializer::Parts(parts) => {
                for &Part {
                    offset: at,
                    bits,
                    value,
                } in parts
                {
                    match bits {
                        Some(bits) => self.bit_field(offset + at, bits, value)?,
                        None => self.value(offset + at, value)?,
                    }
                }
            }
            Initializer::Data(data) => {
                for chunk in &data.chunks {
                    self.write(offset + chunk.offset, &chunk.bytes);
                }
                for &relocation in &data.relocations {
                    self.relocate(Relocation {
                        offset: offset + relocation.offset,
                        ..relocation
                    });
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, offset: u64, value: ExprId) -> Result<(), ExprId> {
        let unit = self.evaluator.unit;
        let ty = unit[value].ty;
        let size = unit.types.size_of(ty).ok_or(value)?;
        self.erase(offset, size);
        if !unit.types.is_scalar(ty) {
            return self.aggregate(offset, size, value);
        }
        let size = size as usize;
        match self.evaluator.value(value).ok_or(value)? {
            Value::Int(bits) => self.write(offset, &bits.to_le_bytes()[..size]),
            Value::Real(real) => self.write(offset, &real.bits().to_le_bytes()[..size]),
            Value::Complex(real, imaginary) => {
                let half = size / 2;
                self.write(offset, &real.bits().to_le_bytes()[..half]);
                self.write(
                    offset + half as u64,
                    &imaginary.bits().to_le_bytes()[..half],
                );
            }
            Value::Address(target, addend) => self.relocate(Relocation {
                offset,
                target,
                addend,
            }),
        }
        Ok(())
    }

    fn aggregate(&mut self, offset: u64, size: u64, value: ExprId) -> Result<(), ExprId> {
        let unit = self.evaluator.unit;
        let initializer = match unit[value].kind {
            ExprKind::Error => return Ok(()),
            ExprKind::Convert(same_bits) => return self.value(offset, same_bits),
            ExprKind::Unary(UnaryOp::Splat, lane) => {
                let step = unit.types.size_of(unit[lane].ty).ok_or(value)? as usize;
                let mut lanes = (offset..offset + size).step_by(step);
                return lanes.try_for_each(|offset| self.value(offset, lane));
            }
            ExprKind::Load(place) => match unit[place].kind {
                ExprKind::String(string) => {
                    self.write(offset, &unit[string].bytes[..size as usize]);
                    return Ok(());
                }
                ExprKind::Temporary(var) => unit[var].initializer.as_ref(),
                ExprKind::Var(var) => (self.evaluator.fixed_initializer(var))
                    .filter(|it| matches!(it, Initializer::Data(data) if data.size == size)),
                _ => None,
            },
            _ => None,
        };
        self.initializer(offset, initializer.ok_or(value)?)
    }

    fn bit_field(&mut self, offset: u64, bits: BitField, value: ExprId) -> Result<(), ExprId> {
        let Some(Value::Int(value)) = self.evaluator.value(value) else {
            return Err(value);
        };
        let bytes = self.bytes(offset, bits.bytes.into());
        for bit in 0..usize::from(bits.width) {
            let at = bit + usize::from(bits.shift);
            let byte = &mut bytes[at / 8];
            *byte = *byte & !(1 << (at % 8)) | ((value >> bit) as u8 & 1) << (at % 8);
        }
        Ok(())
    }

    /// Takes back whatever an earlier part wrote to a range.
    fn erase(&mut self, offset: u64, size: u64) {
        if offset < self.end {
            let size = size.min(self.end - offset);
            self.bytes(offset, size as usize).fill(0);
            let range = offset..offset + size;
            (self.data.relocations).retain(|it| !range.contains(&it.offset));
        }
    }

    /// Writes to a range that is still zero.
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().any(|&byte| byte != 0) {
            self.bytes(offset, bytes.len()).copy_from_slice(bytes);
        }
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.end = self.end.max(relocation.offset + 8);
        self.data.relocations.push(relocation);
    }

    /// Makes the last chunk cover a range, and returns that range.
    fn bytes(&mut self, offset: u64, length: usize) -> &mut [u8] {
        self.end = self.end.max(offset + length as u64);
        let chunks = &mut self.data.chunks;
        let later = chunks.split_off(chunks.partition_point(|chunk| chunk.offset <= offset));
        if (chunks.last()).is_none_or(|it| it.offset + it.bytes.len() as u64 + MAX_GAP < offset) {
            let bytes = Vec::new();
            chunks.push(Chunk { offset, bytes });
        }
        let last = chunks.len() - 1;
        let chunk = &mut chunks[last];
        for next in later {
            chunk.bytes.resize((next.offset - chunk.offset) as usize, 0);
            chunk.bytes.extend(next.bytes);
        }
        let start = (offset - chunk.offset) as usize;
        if chunk.bytes.len() < start + length {
            chunk.bytes.resize(start + length, 0);
        }
        &mut chunk.bytes[start..start + length]
    }
}
