//! Loads and stores, in whichever memory an address turns out to be.

use cranelift_codegen::ir::SourceLoc;
use spirv::{MemoryAccess, Op, Scope, StorageClass};

use super::code::Code;
use super::integer::Integers;
use super::interface::{Input, Interface, global_variable};
use crate::intrinsic::Intrinsic;
use crate::module::{Id, Type};
use crate::spaces::{Extent, Home, Object, Reach, SCRATCH_ALIGN, Space, Spaces};

pub struct Memory<'a> {
    pub code: &'a Code,
    interface: &'a Interface<'a>,
    spaces: &'a Spaces,
    /// The variable of each array.
    arrays: Vec<Id>,
    /// Where the invocation's and the group's scratch memory start.
    scratch: Option<[Id; 2]>,
}

/// One access, before it is known which memory it is in.
pub struct Request {
    pub address: Id,
    pub reach: Reach,
    pub bits: u32,
    pub is_aligned: bool,
    pub is_volatile: bool,
    pub location: SourceLoc,
}

/// Where an access is.
#[derive(Clone, Copy)]
pub struct Place {
    /// The array and its space, or none for global memory.
    array: Option<(Id, Space)>,
    /// A byte's offset in that array, or its global address.
    position: Id,
    is_volatile: bool,
}

impl Place {
    pub fn space(self) -> Option<Space> {
        self.array.map(|array| array.1)
    }
}

impl<'a> Memory<'a> {
    /// Declares the arrays, and finds the scratch memory. This goes at the kernel's start.
    pub fn new(code: &'a Code, interface: &'a Interface<'a>, spaces: &'a Spaces) -> Self {
        let arrays = spaces.arrays.iter().map(|array| {
            let ty = code.ty(Type::Array(code.int_type(32), array.size / 4));
            match array.space {
                Space::Private => code.variable(ty),
                Space::Team => global_variable(code, StorageClass::Workgroup, ty),
            }
        });
        let scratch = (spaces.scratch != [0; 2]).then(|| {
            let [per_invocation, per_group] = spaces.scratch.map(|size| code.long(size));
            let times =
                |query, size| code.binary(Op::IMul, code.resize(interface.query(query), 64), size);
            let add = |a, b| code.binary(Op::IAdd, a, b);
            let stride = add(per_group, times(Intrinsic::GroupSize, per_invocation));
            let group = add(
                interface.input(Input::Scratch),
                times(Intrinsic::GroupId, stride),
            );
            [
                add(
                    add(group, per_group),
                    times(Intrinsic::LocalId, per_invocation),
                ),
                group,
            ]
        });
        Self {
            code,
            interface,
            spaces,
            arrays: arrays.collect(),
            scratch,
        }
    }

    pub fn address_of(&self, object: Object, offset: i64) -> Id {
        let (code, space) = (self.code, object.space());
        let (start, within) = match self.spaces.homes[&object] {
            Home::Array(_, within) => (code.long(u64::from(space.tag()) << 32), within.into()),
            Home::Scratch { offset, align } => {
                let scratch = self.scratch.expect("it is used")[space as usize];
                if align == SCRATCH_ALIGN {
                    (scratch, offset)
                } else {
                    let past = code.with_constant(Op::IAdd, scratch, offset + align - 1);
                    (code.with_constant(Op::BitwiseAnd, past, !(align - 1)), 0)
                }
            }
        };
        code.with_constant(Op::IAdd, start, u64::wrapping_add_signed(within, offset))
    }

    /// Has `access` written for each memory that a request can reach.
    pub fn dispatch(&self, request: &Request, access: &dyn Fn(Place) -> Option<Id>) -> Option<Id> {
        self.dispatch_among(&Vec::from_iter(&request.reach.arrays), request, access)
    }

    fn dispatch_among(
        &self,
        arrays: &[&usize],
        request: &Request,
        access: &dyn Fn(Place) -> Option<Id>,
    ) -> Option<Id> {
        let (code, address, is_volatile) = (self.code, request.address, request.is_volatile);
        let &[&index, ref others @ ..] = arrays else {
            let size = request.bits / 8;
            let align = if request.is_aligned { size } else { 1 };
            let extent = Extent {
                size: size.into(),
                align: align.into(),
            };
            let position = self.interface.checked(address, extent, request.location);
            return access(Place {
                array: None,
                position,
                is_volatile,
            });
        };
        let array = self.spaces.arrays[index];
        let in_array = || {
            access(Place {
                array: Some((self.arrays[index], array.space)),
                position: code.with_constant(
                    Op::ISub,
                    code.resize(address, 32),
                    array.start.into(),
                ),
                is_volatile,
            })
        };
        if others.is_empty() && !request.reach.is_global {
            return in_array();
        }
        let is_in_array = code.equals(code.split(address)[1], array.space.tag().into());
        code.choose(is_in_array, |is_in_array| match is_in_array {
            true => in_array(),
            false => self.dispatch_among(others, request, access),
        })
    }

    /// Loads a value of type `ty`, which is a word for what is narrower.
    pub fn load(&self, request: &Request, ty: Id) -> Id {
        let code = self.code;
        let loaded = self.dispatch(request, &|place| {
            self.if_aligned(request, place, |is_aligned| {
                if is_aligned {
                    return Some(self.load_aligned(place, request.bits, ty));
                }
                let bits = request.bits.max(32);
                let sum = code.variable_from(code.constant(code.int_type(bits), 0));
                self.each_byte(place, request.bits, |place, shift| {
                    let byte = code.resize(self.load_aligned(place, 8, code.int_type(32)), bits);
                    let shifted = code.binary(Op::ShiftLeftLogical, byte, shift);
                    code.set(sum, code.binary(Op::BitwiseOr, code.get(sum), shifted));
                });
                Some(code.bitcast(code.get(sum), ty))
            })
        });
        loaded.expect("every way loads")
    }

    pub fn store(&self, request: &Request, value: Id) {
        let code = self.code;
        self.dispatch(request, &|place| {
            self.if_aligned(request, place, |is_aligned| {
                match is_aligned {
                    true => self.store_aligned(place, request.bits, value),
                    false => self.each_byte(place, request.bits, |place, shift| {
                        let shifted = code.binary(Op::ShiftRightLogical, code.as_int(value), shift);
                        self.store_aligned(place, 8, Integers { code, bits: 8 }.fit(shifted));
                    }),
                }
                None
            })
        });
    }

    /// A device cannot make a misaligned access, so one that may be is tested as it runs.
    fn if_aligned(
        &self,
        request: &Request,
        place: Place,
        mut access: impl FnMut(bool) -> Option<Id>,
    ) -> Option<Id> {
        if request.is_aligned {
            return access(true);
        }
        let (code, mask) = (self.code, request.bits / 8 - 1);
        let low = code.with_constant(Op::BitwiseAnd, code.resize(place.position, 32), mask.into());
        code.choose(code.equals(low, 0), access)
    }

    /// Loops over the bytes of a value, each with its place and the number of its lowest bit.
    fn each_byte(&self, place: Place, bits: u32, body: impl FnOnce(Place, Id)) {
        let code = self.code;
        code.count(code.word(bits / 8), |index| {
            let offset = code.resize(index, code.bits(place.position));
            let position = code.binary(Op::IAdd, place.position, offset);
            body(
                Place { position, ..place },
                code.with_constant(Op::IMul, index, 8),
            );
        });
    }

    pub fn load_aligned(&self, place: Place, bits: u32, ty: Id) -> Id {
        let code = self.code;
        let load = |pointer, ty| {
            let flags = self.flags(place, MemoryAccess::MAKE_POINTER_VISIBLE);
            code.op(Op::Load, ty, &[&[pointer], &flags[..]].concat())
        };
        match (place.array, bits) {
            (None, ..32) => {
                let narrow = code.int_type(bits);
                code.resize(load(code.pointer(place.position, narrow), narrow), 32)
            }
            (None, _) => load(code.pointer(place.position, ty), ty),
            (_, 64) => {
                let halves = [0, 1].map(|half| load(self.word(place, half), code.int_type(32)));
                code.bitcast(code.join(halves), ty)
            }
            (_, 32) => load(self.word(place, 0), ty),
            _ => {
                let word = load(self.word(place, 0), ty);
                let lowered = code.binary(Op::ShiftRightLogical, word, self.shift(place));
                Integers { code, bits }.fit(lowered)
            }
        }
    }

    pub fn store_aligned(&self, place: Place, bits: u32, value: Id) {
        let code = self.code;
        let store = |pointer, value| {
            let flags = self.flags(place, MemoryAccess::MAKE_POINTER_AVAILABLE);
            code.effect(Op::Store, &[&[pointer, value], &flags[..]].concat());
        };
        match (place.space(), bits) {
            (None, _) => {
                let value = code.resize(value, bits);
                store(code.pointer(place.position, code.type_of(value)), value);
            }
            (_, 64) => {
                for (half, word) in (0..).zip(code.split(code.as_int(value))) {
                    store(self.word(place, half), word);
                }
            }
            (_, 32) => store(self.word(place, 0), value),
            (Some(Space::Private), _) => {
                let word = self.word(place, 0);
                store(word, self.insert(code.get(word), place, bits, value));
            }
            // Others may be writing the rest of the word, which flipping bits leaves alone.
            (Some(Space::Team), _) => {
                let word = self.word(place, 0);
                let relaxed = [word, code.word(Scope::Workgroup as u32), code.word(0)];
                let ones = code.word(u32::MAX);
                for (op, rest) in [(Op::AtomicAnd, ones), (Op::AtomicOr, code.word(0))] {
                    let operand = self.insert(rest, place, bits, value);
                    code.op(op, code.int_type(32), &[&relaxed[..], &[operand]].concat());
                }
            }
        }
    }

    /// A pointer to the word that holds a place, or to one `further` on.
    pub fn word(&self, place: Place, further: u64) -> Id {
        let (code, ty) = (self.code, self.code.int_type(32));
        let Some((array, _)) = place.array else {
            return code.pointer(code.with_constant(Op::BitwiseAnd, place.position, !3), ty);
        };
        let index = code.with_constant(Op::ShiftRightLogical, place.position, 2);
        code.element(array, ty, code.with_constant(Op::IAdd, index, further))
    }

    /// A pointer to a whole integer of 32 or 64 bits.
    pub fn integer(&self, place: Place, bits: u32) -> Id {
        match place.array {
            Some(_) => self.word(place, 0),
            None => (self.code).pointer(place.position, self.code.int_type(bits)),
        }
    }

    /// The number of a place's lowest bit within its word.
    pub fn shift(&self, place: Place) -> Id {
        let code = self.code;
        let byte = code.with_constant(Op::BitwiseAnd, code.resize(place.position, 32), 3);
        code.with_constant(Op::IMul, byte, 8)
    }

    /// `word`, with `value` in the part that is `place`.
    pub fn insert(&self, word: Id, place: Place, bits: u32, value: Id) -> Id {
        let operands = [word, value, self.shift(place), self.code.word(bits)];
        (self.code).op(Op::BitFieldInsert, self.code.int_type(32), &operands)
    }

    /// The memory operands of an access. `publish` makes a volatile one reach other invocations.
    fn flags(&self, place: Place, publish: MemoryAccess) -> Vec<u32> {
        let shared = MemoryAccess::NON_PRIVATE_POINTER;
        let scope = match place.space() {
            Some(Space::Private) => return Vec::new(),
            _ if !place.is_volatile => return vec![shared.bits()],
            Some(Space::Team) => Scope::Workgroup,
            None => Scope::QueueFamily,
        };
        let flags = shared | publish | MemoryAccess::VOLATILE;
        vec![flags.bits(), self.code.word(scope as u32)]
    }
}
