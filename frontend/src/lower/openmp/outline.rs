//! Carries values into an outlined body, and builds that body.

use cranelift_codegen::ir::{InstructionData, Type, Value};
use forklift_codegen::loops::{Loops, Steps};
use forklift_codegen::{Body, Inlining, Outlined};

use super::Result;
use crate::lower::place::{Base, Site};
use crate::lower::{Address, FunctionLowerer, Operand, Place};

/// Data that holds values of one function, and can be rewritten to hold those of another.
pub(super) trait Carry {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value));
}

/// Implements [`Carry`] for a structure, given the fields that hold values.
macro_rules! carry {
    ($name:ty: $($field:ident),+) => {
        impl $crate::lower::openmp::outline::Carry for $name {
            fn each_value(&mut self, visit: &mut dyn FnMut(&mut cranelift_codegen::ir::Value)) {
                $($crate::lower::openmp::outline::Carry::each_value(&mut self.$field, visit);)+
            }
        }
    };
}
pub(super) use carry;

impl Carry for Value {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        visit(self);
    }
}

impl Carry for Steps {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        self.values_mut().for_each(visit);
    }
}

impl Carry for Loops {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        self.values_mut().for_each(visit);
    }
}

impl<T: Carry> Carry for Option<T> {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        self.iter_mut().for_each(|item| item.each_value(visit));
    }
}

impl<T: Carry> Carry for Vec<T> {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        self.iter_mut().for_each(|item| item.each_value(visit));
    }
}

impl<A: Carry, B: Carry> Carry for (A, B) {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        self.0.each_value(visit);
        self.1.each_value(visit);
    }
}

/// It must have come from [`FunctionLowerer::portable`].
impl Carry for Address {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        if let Base::Value(pointer) = &mut self.base {
            visit(pointer);
        }
    }
}

impl Carry for Place {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        if let Site::Memory(address) = &mut self.site {
            address.each_value(visit);
        }
    }
}

impl Carry for Operand {
    fn each_value(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        match self {
            Self::Void => {}
            Self::Scalar(value) => visit(value),
            Self::Complex(real, imaginary) => [real, imaginary].into_iter().for_each(visit),
            Self::Memory(address) => address.each_value(visit),
        }
    }
}

/// Data on its way into an outlined body.
pub(super) struct Parcel<T> {
    contents: T,
    /// For each value of the contents, its type and bits if the body can make it for itself.
    constants: Vec<Option<(Type, u64)>>,
    /// The other values.
    pub captures: Vec<Value>,
}

/// SSA variables that have been moved to memory, for the length of a construct.
#[derive(Default)]
#[must_use]
pub(in crate::lower) struct Loans(Vec<(Place, Place)>);

impl<'u> FunctionLowerer<'_, 'u> {
    /// The same address, in a form that does not name this function's frame.
    pub(super) fn portable(&mut self, address: Address) -> Address {
        match address.base {
            Base::Data(_) => address,
            _ => Address::of(self.pointer(address)),
        }
    }

    /// A portable place in memory that stands for `place` until the loans are repaid.
    pub(super) fn lend(&mut self, place: Place, loans: &mut Loans) -> Place {
        let address = self.memory_of(place);
        if place.address().is_none() {
            loans.0.push((place, Place::in_memory(address, place.ty)));
        }
        Place::in_memory(self.portable(address), place.ty)
    }

    pub(super) fn repay(&mut self, loans: Loans) {
        for (variable, memory) in loans.0 {
            self.assign(variable, memory);
        }
    }

    pub(super) fn pack<T: Carry>(&self, mut contents: T) -> Parcel<T> {
        let (mut constants, mut captures) = (Vec::new(), Vec::new());
        contents.each_value(&mut |&mut value| {
            let bits = self.constant_bits(value);
            constants.push(bits.map(|bits| (self.type_of(value), bits)));
            captures.extend(bits.is_none().then_some(value));
        });
        Parcel {
            contents,
            constants,
            captures,
        }
    }

    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        let dfg = &self.builder.func.dfg;
        match dfg.insts[dfg.value_def(dfg.resolve_aliases(value)).inst()?] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
            InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
            _ => None,
        }
    }

    /// Defines a body that was given the parcel's captures. `lower` gets the parcel's contents.
    pub(super) fn outline<T: Carry>(
        &mut self,
        outlined: Outlined,
        parcel: Parcel<T>,
        lower: impl FnOnce(&mut FunctionLowerer<'_, 'u>, T, &Body) -> Result,
    ) {
        let (id, source, loc) = (outlined.id(), self.source, self.loc);
        self.parent.build_function(id, source, loc, |this| {
            // Its hints say that what it shares lies outside its frame.
            this.hints.inlining = Inlining::Never;
            let body = this.omp().enter(outlined)?;
            let contents = this.unpack(parcel, body.captures());
            this.openmp.captures = body.captures().to_vec();
            this.scoped(|this| lower(this, contents, &body))?;
            this.unwind_all();
            this.omp().leave(body)
        });
    }

    fn unpack<T: Carry>(&mut self, mut parcel: Parcel<T>, captures: &[Value]) -> T {
        let (mut constants, mut captures) = (parcel.constants.into_iter(), captures.iter());
        parcel.contents.each_value(&mut |value| {
            *value = match constants.next().flatten() {
                Some((ty, bits)) => self.constant(ty, bits.into()),
                None => *captures.next().expect("a body gets all that was captured"),
            };
        });
        parcel.contents
    }
}
