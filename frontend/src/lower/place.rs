//! Places and operands, and the loads and stores between them.

use cranelift_codegen::ir::{Inst, InstBuilder, MemFlagsData, StackSlot, Type, Value, types::I64};
use cranelift_frontend::Variable;
use cranelift_module::DataId;
use forklift_codegen::Access;

use super::{FunctionLowerer, Repr};
use crate::ast::MemoryOrder;
use crate::types::{BitField, Field, TypeId};

/// A computed value. Its type, which is kept beside it, decides the variant: see [`Repr`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Void,
    Scalar(Value),
    Complex(Value, Value),
    /// An aggregate, which is read only when it is used: store it before its source can change.
    Memory(Address),
}

impl Operand {
    /// The value of an operand whose type is an integer, a pointer or a real floating type.
    pub fn scalar(self) -> Value {
        match self {
            Self::Scalar(value) => value,
            _ => unreachable!("the type checker lets only a scalar get here"),
        }
    }
}

/// An object.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub ty: TypeId,
    pub site: Site,
}

/// Where an object is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Site {
    Variable(Variable),
    Memory(Address),
    /// A bit-field in the storage unit at this address.
    Bits(Address, BitField),
}

/// An address that has not been computed yet. Unless it is based on a value, it is good anywhere
/// in the function, whichever way control gets there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub base: Base,
    pub offset: i64,
    /// The memory may hold another type than it is accessed with, as in a union.
    pub is_punned: bool,
    /// Accesses there promise to be aligned.
    is_aligned: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    Value(Value),
    Slot(StackSlot),
    /// The first multiple of an alignment in a slot. The stack itself is only aligned to 16.
    AlignedSlot(StackSlot, u32),
    /// The pointer that a slot holds.
    StoredIn(StackSlot),
    Data(DataId),
}

impl Address {
    pub fn new(base: Base) -> Self {
        Self {
            base,
            offset: 0,
            is_punned: false,
            is_aligned: false,
        }
    }

    pub fn of(pointer: Value) -> Self {
        Self::new(Base::Value(pointer))
    }

    pub fn stored_in(slot: StackSlot) -> Self {
        Self::new(Base::StoredIn(slot))
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset.wrapping_add_unsigned(bytes),
            ..self
        }
    }

    pub fn punned_if(self, is_punned: bool) -> Self {
        Self {
            is_punned: self.is_punned || is_punned,
            ..self
        }
    }
}

impl Place {
    /// The object of type `ty` that `pointer` points to.
    pub fn at(pointer: Value, ty: TypeId) -> Self {
        Self::in_memory(Address::of(pointer), ty)
    }

    pub fn in_memory(address: Address, ty: TypeId) -> Self {
        Self {
            ty,
            site: Site::Memory(address),
        }
    }

    /// The object `offset` bytes into an aggregate, or the bit-field in the unit there.
    pub fn within(aggregate: Address, offset: u64, bits: Option<BitField>, ty: TypeId) -> Self {
        let address = aggregate.plus(offset);
        let site = bits.map_or(Site::Memory(address), |bits| Site::Bits(address, bits));
        Self { ty, site }
    }

    /// Where it is in memory, unless it is an SSA variable.
    pub fn address(self) -> Option<Address> {
        match self.site {
            Site::Variable(_) => None,
            Site::Memory(address) | Site::Bits(address, _) => Some(address),
        }
    }
}

impl FunctionLowerer<'_, '_> {
    /// Computes an address.
    pub fn pointer(&mut self, address: Address) -> Value {
        let base = self.base_pointer(address.base);
        match address.offset {
            0 => base,
            offset => self.builder.ins().iadd_imm_s(base, offset),
        }
    }

    fn base_pointer(&mut self, base: Base) -> Value {
        match base {
            Base::Value(pointer) => pointer,
            Base::Slot(slot) => self.builder.ins().stack_addr(I64, slot, 0),
            Base::AlignedSlot(slot, align) => {
                let align = i64::from(align);
                let start = self.builder.ins().stack_addr(I64, slot, 0);
                let beyond = self.builder.ins().iadd_imm_s(start, align - 1);
                self.builder.ins().band_imm_s(beyond, -align)
            }
            Base::StoredIn(slot) => self.builder.ins().stack_load(I64, I64, slot, 0),
            Base::Data(data) => self.data_pointer(data),
        }
    }

    /// The address of a place; for an SSA variable, that of a copy.
    pub fn memory_of(&mut self, place: Place) -> Address {
        place.address().unwrap_or_else(|| {
            let value = self.load(place);
            self.spill(value, place.ty)
        })
    }

    /// Computes the address of a place; for an SSA variable, that of a copy.
    pub fn address_of(&mut self, place: Place) -> Value {
        let address = self.memory_of(place);
        self.pointer(address)
    }

    /// An address at which an operand can be read.
    pub fn spill(&mut self, value: Operand, ty: TypeId) -> Address {
        match value {
            Operand::Memory(address) => address,
            _ => self.copy_of(value, ty),
        }
    }

    /// The address of a fresh copy of an operand.
    pub fn copy_of(&mut self, value: Operand, ty: TypeId) -> Address {
        let address = self.new_temporary(ty);
        self.store(Place::in_memory(address, ty.unqualified()), value);
        address
    }

    /// The member `field`, of type `ty`, of a structure or union.
    pub fn member(&mut self, record: Place, field: &Field, ty: TypeId) -> Place {
        let is_union = self.types.record(record.ty).is_some_and(|it| it.is_union);
        let is_packed = || {
            let align = self.types.align_of(ty);
            self.types.align_of(record.ty) < align || !field.offset.is_multiple_of(align)
        };
        let is_punned =
            is_union || self.types.may_alias(record.ty) || self.parent.is_on_gpu() && is_packed();
        let address = self.memory_of(record).punned_if(is_punned);
        Place::within(address, field.offset, field.bits, ty)
    }

    /// Reads a place, as its qualifiers demand.
    pub fn load(&mut self, place: Place) -> Operand {
        let address = match place.site {
            Site::Variable(variable) => {
                let value = self.builder.use_var(variable);
                if let Some(debug) = &mut self.debug {
                    debug.note(&self.builder, variable, value, true);
                }
                return Operand::Scalar(value);
            }
            Site::Bits(unit, bits) => {
                return Operand::Scalar(self.load_bit_field(unit, bits, place.ty));
            }
            _ if place.ty.is_atomic() => return self.atomic_load(place, MemoryOrder::SeqCst),
            Site::Memory(address) => address,
        };
        let access = self.access(address, place.ty);
        match self.repr(place.ty) {
            Repr::Void => Operand::Void,
            Repr::Scalar(ty) => {
                Operand::Scalar(self.read(ty, self.aligned_for(address, place.ty), access))
            }
            Repr::Complex(part) => Operand::Complex(
                self.read(part, address, access),
                self.read(part, address.plus(part.bytes().into()), access),
            ),
            Repr::Memory if place.ty.is_volatile() => {
                self.builder.ins().sequence_point();
                let copy = self.new_temporary(place.ty);
                self.copy(copy, address, place.ty);
                Operand::Memory(copy)
            }
            Repr::Memory => Operand::Memory(address),
        }
    }

    /// Writes a value of the place's type, as its qualifiers demand. Gives what it then holds.
    pub fn store(&mut self, place: Place, value: Operand) -> Operand {
        match (place.site, value) {
            (Site::Variable(variable), _) => {
                self.builder.def_var(variable, value.scalar());
                if let Some(debug) = &mut self.debug {
                    debug.note(&self.builder, variable, value.scalar(), false);
                }
            }
            (Site::Bits(unit, bits), _) => {
                return Operand::Scalar(self.store_bit_field(unit, bits, place.ty, value.scalar()));
            }
            (_, Operand::Void) => {}
            _ if place.ty.is_atomic() => self.atomic_store(place, value, MemoryOrder::SeqCst),
            (Site::Memory(address), Operand::Scalar(value)) => {
                let access = self.access(address, place.ty);
                self.write(value, self.aligned_for(address, place.ty), access);
            }
            (Site::Memory(address), Operand::Complex(real, imaginary)) => {
                let access = self.access(address, place.ty);
                let size = self.type_of(real).bytes().into();
                self.write(real, address, access);
                self.write(imaginary, address.plus(size), access);
            }
            (Site::Memory(address), Operand::Memory(source)) => {
                self.copy(address, source, place.ty);
                // The source may have overlapped the destination, or be about to change.
                return Operand::Memory(address);
            }
        }
        value
    }

    /// Copies one place to another of the same type, which may be any array.
    pub fn assign(&mut self, destination: Place, source: Place) {
        let value = self.load(source);
        self.store(destination, value);
    }

    /// What an access of type `ty` may touch.
    pub fn access(&self, address: Address, ty: TypeId) -> Access {
        if ty.is_volatile() {
            Access::VOLATILE
        } else if address.is_punned {
            Access::ANY
        } else {
            self.alias_class(ty)
        }
    }

    /// A GPU must test each address that may be misaligned. So there C's promise is passed on,
    /// except in a packed structure and through a cast in plain sight.
    fn aligned_for(&self, address: Address, ty: TypeId) -> Address {
        let is_aligned = self.parent.is_on_gpu()
            && matches!(address.base, Base::Value(_))
            && !(address.is_punned || self.types.may_alias(ty))
            && self.types.size_of(ty).is_some_and(|size| {
                size <= self.types.align_of(ty) && (address.offset as u64).is_multiple_of(size)
            });
        Address {
            is_aligned,
            ..address
        }
    }

    pub fn read(&mut self, ty: Type, address: Address, access: Access) -> Value {
        let (base, offset) = self.base_and_offset(address);
        let flags = self.begin_access(address, access);
        let value = self.builder.ins().load(ty, flags, base, offset);
        let inst = self.builder.func.dfg.value_def(value).unwrap_inst();
        self.end_access(inst, access);
        value
    }

    pub fn write(&mut self, value: Value, address: Address, access: Access) {
        let (base, offset) = self.base_and_offset(address);
        let flags = self.begin_access(address, access);
        let inst = self.builder.ins().store(flags, value, base, offset);
        self.end_access(inst, access);
    }

    fn base_and_offset(&mut self, address: Address) -> (Value, i32) {
        // Cranelift adds to the offset itself, for the frame and for the halves of an `i128`.
        const LIMIT: i64 = 1 << 28;
        if (-LIMIT..LIMIT).contains(&address.offset) {
            (self.base_pointer(address.base), address.offset as i32)
        } else {
            (self.pointer(address), 0)
        }
    }

    /// Cranelift has no volatile flag, but neither merges nor deletes across a sequence point.
    fn begin_access(&mut self, address: Address, access: Access) -> MemFlagsData {
        if access == Access::VOLATILE {
            self.builder.ins().sequence_point();
            return MemFlagsData::new();
        }
        match address.is_aligned {
            true => MemFlagsData::trusted(),
            false => MemFlagsData::new().with_notrap(),
        }
    }

    fn end_access(&mut self, inst: Inst, access: Access) {
        if access == Access::VOLATILE {
            self.builder.ins().sequence_point();
        }
        if access != Access::ANY && self.parent.is_optimising() {
            self.hints.access(inst, access);
        }
    }
}
