//! Storage for automatic variables and temporaries, and their initialisation.

use cranelift_codegen::ir::{StackSlot, StackSlotData, StackSlotKind, Value};
use forklift_codegen::object::debug;
use forklift_codegen::scratch;

use super::place::{Base, Site};
use super::scope::Cleanup;
use super::{Address, FunctionLowerer, Operand, Place, Repr, sanitise};
use crate::ast::{Initializer, Part, StaticData, Storage, VarId};
use crate::target::Target;
use crate::types::{Qualifiers, TypeId};

/// Cranelift's limit on a whole frame.
const MAX_SLOT_SIZE: u64 = 1 << 30;

impl FunctionLowerer<'_, '_> {
    /// Lowers the declaration of a variable.
    pub fn declare(&mut self, var: VarId) {
        let variable = &self.unit[var];
        if variable.storage != Storage::Automatic {
            return;
        }
        let allocated = self.allocated_local(var);
        let allocated = self.check(allocated).flatten();
        let place = allocated.or_else(|| self.recycled_local(var));
        let place = place.unwrap_or_else(|| self.new_local(var));
        if self.types.has_variable_size(variable.ty) {
            self.mark_guard(var);
        }
        self.bind(var, place);
        if let Some(initializer) = &variable.initializer {
            self.initialise(place, initializer);
        } else if matches!(place.site, Site::Variable(_)) || self.may_be_promoted_in_loop(place) {
            // Otherwise whatever it held before would have to be kept alive up to here.
            let zero = self.zero_of(place.ty);
            self.store(place, zero);
        }
        if let Some(call) = variable.cleanup {
            self.push_cleanup(Cleanup::Call(call));
            self.mark_guard(var);
        }
    }

    fn may_be_promoted_in_loop(&self, place: Place) -> bool {
        self.parent.is_optimising()
            && self.jumps.may_repeat()
            && matches!(self.repr(place.ty), Repr::Scalar(_))
            && !place.ty.is_volatile()
            && !place.ty.is_atomic()
    }

    /// Declares a parameter. If `value` is in memory, that memory is the callee's own.
    pub fn declare_parameter(&mut self, var: VarId, value: Operand) {
        let ty = self.unit[var].ty;
        let place = match value {
            Operand::Memory(address)
                if self.unit.align_of(var) <= 8 || matches!(address.base, Base::Slot(_)) =>
            {
                Place::in_memory(address, ty)
            }
            _ => {
                let place = self.new_local(var);
                self.store(as_initialised(place), value);
                place
            }
        };
        self.bind(var, place);
    }

    /// Makes uninitialised storage that suits a variable, even a global, without binding it.
    /// Storage of variable size lasts until the current scope closes.
    pub fn new_local(&mut self, var: VarId) -> Place {
        let variable = &self.unit[var];
        if variable.is_address_taken {
            return self.new_local_in_memory(var);
        }
        let place = self.try_variable(variable.ty);
        place.unwrap_or_else(|| self.new_local_in_memory(var))
    }

    /// As [`Self::new_local`], but never an SSA variable.
    pub fn new_local_in_memory(&mut self, var: VarId) -> Place {
        let (ty, align) = (self.unit[var].ty, self.local_align(var));
        let address = match self.types.size_of(ty) {
            Some(size) => self.new_storage(size, align),
            None => {
                let size = self.size_of(ty);
                let pointer = self.new_scratch(size, align);
                self.lasting_address(pointer)
            }
        };
        sanitise::describe_local(self, var, address);
        Place::in_memory(address, ty)
    }

    /// Only through its address could a program tell that a local has less than it asks for.
    pub fn local_align(&self, var: VarId) -> u64 {
        let align = self.parent.variable_align(var);
        let variable = &self.unit[var];
        if variable.is_address_taken || variable.storage != Storage::Automatic {
            return align;
        }
        align.min(Target::MAX_ALIGN)
    }

    /// A place for a value of fixed size whose address is not needed.
    pub fn new_register(&mut self, ty: TypeId) -> Place {
        let place = self.try_variable(ty);
        place.unwrap_or_else(|| Place::in_memory(self.new_temporary(ty), ty))
    }

    fn try_variable(&mut self, ty: TypeId) -> Option<Place> {
        let Repr::Scalar(scalar) = self.repr(ty) else {
            return None;
        };
        if ty.is_volatile() || ty.is_atomic() {
            return None;
        }
        self.variable_budget = self.variable_budget.checked_sub(1)?;
        let site = Site::Variable(self.builder.declare_var(scalar));
        Some(Place { ty, site })
    }

    /// Memory in the frame for a value of fixed size.
    pub fn new_temporary(&mut self, ty: TypeId) -> Address {
        self.new_storage(self.fixed_size(ty), self.types.align_of(ty))
    }

    /// Memory in the frame. Its size is rounded up to whole words.
    pub fn new_storage(&mut self, size: u64, align: u64) -> Address {
        Address::new(if align <= Target::MAX_ALIGN {
            Base::Slot(self.new_slot(size, align))
        } else {
            let slot = self.new_slot(size.saturating_add(align), Target::MAX_ALIGN);
            Base::AlignedSlot(slot, align as u32)
        })
    }

    pub fn new_slot(&mut self, mut size: u64, align: u64) -> StackSlot {
        if size >= MAX_SLOT_SIZE {
            self.error("an object on the stack must be smaller than 1 GiB");
            size = 0;
        }
        let size = size.max(1).next_multiple_of(8) as u32;
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, align.ilog2() as u8);
        self.builder.create_sized_stack_slot(data)
    }

    /// Memory of a size known at run time, which lasts until the current scope closes.
    pub fn new_scratch(&mut self, size: Value, align: u64) -> Value {
        let scope = scratch::Scope::open(&mut self.builder, self.parent.object);
        self.push_cleanup(Cleanup::Scratch(scope));
        self.allocate_in(scope, size, align)
    }

    pub fn allocate_in(&mut self, scope: scratch::Scope, size: Value, align: u64) -> Value {
        let (builder, object) = (&mut self.builder, &mut *self.parent.object);
        let pointer = match &self.parent.sanitiser {
            Some(sanitiser) => sanitiser.allocate(scope, builder, object, size, align),
            None => scope.allocate(builder, object, size, align),
        };
        self.check(pointer).unwrap_or(size)
    }

    /// Tells the debugger where a variable is.
    pub fn describe_variable(&mut self, var: VarId, place: Place) {
        let Some(debug) = &mut self.debug else { return };
        let address = match place.site {
            Site::Variable(register) => return debug.in_register(var, register),
            Site::Memory(address) | Site::Bits(address, _) => address,
        };
        match (address.base, i32::try_from(address.offset)) {
            (Base::Slot(slot), Ok(offset)) => debug.bind(var, debug::Storage::Slot(slot, offset)),
            _ if !self.parent.optimises(self.rules) => {
                let pointer = self.pointer(address);
                if let Some(debug) = &mut self.debug {
                    debug.at_kept_address(&mut self.builder, var, pointer);
                }
            }
            (Base::Value(base), Ok(offset)) => debug.behind(var, base, offset),
            (Base::StoredIn(slot), Ok(0)) => debug.bind(var, debug::Storage::Behind(slot)),
            _ => debug.bind(var, debug::Storage::OptimisedOut),
        }
    }

    fn initialise(&mut self, place: Place, initializer: &Initializer) {
        let place = as_initialised(place);
        let address = match (initializer, place.address()) {
            (&Initializer::Value(value), _) => {
                let value = self.value(value);
                self.store(place, value);
                return;
            }
            (Initializer::Parts(parts), _)
                if let Some(vector) = self.vector_of_lanes(place.ty, parts) =>
            {
                self.store(place, vector);
                return;
            }
            (_, Some(address)) => address,
            (_, None) => self.new_temporary(place.ty),
        };
        match initializer {
            Initializer::Parts(parts) => self.initialise_parts(address, place.ty, parts),
            Initializer::Data(image) => self.initialise_from(address, place.ty, image),
            Initializer::Value(_) => {}
        }
        if place.address().is_none() {
            self.assign(place, Place::in_memory(address, place.ty));
        }
    }

    fn initialise_parts(&mut self, address: Address, ty: TypeId, parts: &[Part]) {
        let extend = |end: u64, part: &Part| {
            let adjoins = part.offset == end && part.bits.is_none();
            adjoins.then(|| end + self.fixed_size(self.unit[part.value].ty))
        };
        if parts.iter().try_fold(0, extend) != self.types.size_of(ty) {
            self.clear(address, ty);
        }
        // A part does not say whether a union lies around it.
        let address = address.punned_if(self.parent.contains_union(ty));
        for part in parts {
            let value = self.value(part.value);
            let ty = self.unit[part.value].ty;
            self.store(Place::within(address, part.offset, part.bits, ty), value);
        }
    }

    fn initialise_from(&mut self, address: Address, ty: TypeId, image: &StaticData) {
        if image.chunks.is_empty() && image.relocations.is_empty() {
            return self.clear(address, ty);
        }
        let data = self.parent.anonymous_image(image, self.loc);
        self.copy(address, Address::new(Base::Data(data)), ty);
    }
}

/// Initialising an `_Atomic` object is no atomic operation.
fn as_initialised(place: Place) -> Place {
    let qualifiers = place.ty.qualifiers() - Qualifiers::ATOMIC;
    let ty = place.ty.unqualified().with(qualifiers);
    Place { ty, ..place }
}
