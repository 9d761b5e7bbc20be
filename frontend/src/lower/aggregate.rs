//! Copying and clearing objects in memory.

use cranelift_codegen::ir::types::{I8, I8X16, I64X2};
use cranelift_codegen::ir::{InstBuilder, Type};
use cranelift_module::Module;
use forklift_codegen::Access;
use smallvec::SmallVec;

use super::representation::int_type;
use super::{Address, FunctionLowerer};
use crate::types::TypeId;

/// Larger objects are left to `memcpy` and `memset`.
const LARGEST_INLINE: u64 = 128;

/// One load or store of an inline copy.
struct Step {
    offset: u64,
    ty: Type,
    /// The C type of the member that it moves, if it moves just one.
    member: Option<TypeId>,
}

impl FunctionLowerer<'_, '_> {
    /// Copies an object of any type. The two may be the same, but may not overlap otherwise.
    pub fn copy(&mut self, to: Address, from: Address, ty: TypeId) {
        if let Some(steps) = self.steps(ty) {
            for step in steps {
                let [load, store] = [from, to].map(|at| self.step_access(&step, at, ty));
                let value = self.read(step.ty, from.plus(step.offset), load);
                self.write(value, to.plus(step.offset), store);
            }
        } else {
            let (to, from, size) = (self.pointer(to), self.pointer(from), self.size_of(ty));
            let config = self.parent.object.target_config();
            self.builder.call_memcpy(config, to, from, size);
            if ty.is_volatile() {
                self.builder.ins().sequence_point();
            }
        }
    }

    /// Sets every byte of an object of any type to zero, its padding too.
    pub fn clear(&mut self, address: Address, ty: TypeId) {
        let size = self.fixed_size(ty);
        let covered = |steps: &[Step]| steps.iter().map(|it| u64::from(it.ty.bytes())).sum::<u64>();
        let Some(mut steps) = self.steps(ty) else {
            let (pointer, zero, size) = (self.pointer(address), self.zero(I8), self.size_of(ty));
            let config = self.parent.object.target_config();
            return self.builder.call_memset(config, pointer, zero, size);
        };
        if covered(&steps) < size {
            let ends = steps.iter().map(|it| it.offset + u64::from(it.ty.bytes()));
            let starts = steps.iter().map(|it| it.offset);
            let gaps = [0].into_iter().chain(ends).zip(starts.chain([size]));
            let padding: Vec<_> = gaps.flat_map(|(start, end)| chunks(start, end)).collect();
            steps.extend(padding);
        }
        for step in steps {
            let (zero, access) = (self.zero(step.ty), self.step_access(&step, address, ty));
            self.write(zero, address.plus(step.offset), access);
        }
    }

    /// Member by member for the optimiser, which can then keep each in a register, unless that
    /// would take many tiny steps.
    fn steps(&mut self, ty: TypeId) -> Option<SmallVec<[Step; 8]>> {
        let size = self.types.size_of(ty)?;
        if size > LARGEST_INLINE {
            return None;
        }
        if self.parent.is_optimising()
            && let Some(scalars) = self.parent.scalars(ty)
            && scalars.len() as u64 <= size / 4 + 3
        {
            let step = |&(offset, member): &(u64, TypeId)| Step {
                offset,
                ty: self.scalar_type(member),
                member: Some(member),
            };
            return Some(scalars.iter().map(step).collect());
        }
        // What is so aligned holds wide vectors, as a rule, which the optimiser should see as such.
        let holds_vectors = self.types.align_of(ty) >= 32 || self.types.is_vector(ty);
        let retype = |step: Step| match step.ty {
            I8X16 if holds_vectors => Step { ty: I64X2, ..step },
            _ => step,
        };
        Some(chunks(0, size).map(retype).collect())
    }

    fn step_access(&self, step: &Step, object: Address, ty: TypeId) -> Access {
        match step.member {
            _ if ty.is_volatile() => Access::VOLATILE,
            Some(member) => self.access(object, member),
            None => Access::ANY,
        }
    }
}

/// The fewest steps that cover the bytes from `start` to `end`.
fn chunks(mut start: u64, end: u64) -> impl Iterator<Item = Step> {
    std::iter::from_fn(move || {
        let size = 1 << (end - start).min(16).checked_ilog2()?;
        let offset = start;
        start += size;
        Some(Step {
            offset,
            ty: if size == 16 { I8X16 } else { int_type(size) },
            member: None,
        })
    })
}
