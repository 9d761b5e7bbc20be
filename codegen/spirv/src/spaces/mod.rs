//! Where each object lives, and which memory each access can reach.
//!
//! CLIF has one address space, and SPIR-V has three. Global memory takes a 64-bit address as it is.
//! Private and team memory are arrays of words, so their addresses are made up: a tag in the high
//! half, which no device address has, and an offset in the low half. An access tests the tag only
//! if its address cannot be traced to one array.
//!
//! An object that every access can tell from the others has an array of its own, which a driver can
//! keep in registers. The others share a *pool*. What is too large goes to global scratch memory.

mod access;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, InstructionData, StackSlot, StackSlotData, Value};

pub use access::Access;
use trace::Trace;

use crate::names::{Symbol, instructions};
use crate::prepare::Prepared;
use crate::program::Program;

/// What every invocation's and every group's scratch memory is aligned to.
pub const SCRATCH_ALIGN: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub size: u64,
    pub align: u64,
}

impl Extent {
    pub fn of_slot(slot: &StackSlotData) -> Self {
        Self {
            size: slot.size.into(),
            align: 1 << slot.align_shift,
        }
    }

    /// The room that it is given, which is whole double words.
    fn room(self) -> u64 {
        self.size.max(1).next_multiple_of(8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Private,
    Team,
}

impl Space {
    /// The high half of its addresses.
    pub const fn tag(self) -> u32 {
        match self {
            Self::Private => 0x7ff1_0000,
            Self::Team => 0x7ff2_0000,
        }
    }

    /// How many bytes may stay out of scratch memory. Drivers are slow to compile large private
    /// arrays, and Vulkan promises a group no more than 16 KiB.
    const fn capacity(self) -> u64 {
        match self {
            Self::Private => 1024,
            Self::Team => 16 * 1024,
        }
    }
}

/// Private or team memory that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Slot(StackSlot),
    Team(Symbol),
}

impl Object {
    pub fn space(self) -> Space {
        match self {
            Self::Slot(_) => Space::Private,
            Self::Team(_) => Space::Team,
        }
    }
}

/// An array of words, which covers these offsets of its space.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub space: Space,
    pub start: u32,
    pub size: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// In the array of this index, at this offset of its space.
    Array(usize, u32),
    /// In the invocation's or the group's scratch memory, at the first address from this offset on
    /// that has this alignment.
    Scratch { offset: u64, align: u64 },
}

/// The memory that an address can point into. It has at most one array of each space.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub arrays: BTreeSet<usize>,
    pub is_global: bool,
}

pub struct Spaces {
    pub arrays: Vec<Array>,
    pub homes: BTreeMap<Object, Home>,
    /// The bytes of scratch memory for an invocation and for a group, by [`Space`].
    pub scratch: [u64; 2],
    trace: Trace,
    zeros: SecondaryMap<Value, u32>,
}

impl Spaces {
    pub fn new(program: &Program, prepared: &Prepared) -> Self {
        let function = &prepared.function;
        let (objects, extents) = find_objects(program, prepared);
        let trace = Trace::new(function, &objects);
        let (pooled, exiled) = constrain(function, &trace);
        let mut spaces = Self {
            arrays: Vec::new(),
            homes: BTreeMap::new(),
            scratch: [0; 2],
            zeros: access::trailing_zeros(function, |value| objects[value].is_some()),
            trace,
        };
        for space in [Space::Private, Space::Team] {
            let mut members: Vec<_> = extents.iter().filter(|it| it.0.space() == space).collect();
            members.sort_by_key(|(_, extent)| extent.size);
            let mut used = 0;
            members.retain(|&(&object, &extent)| {
                let needed = extent.room().saturating_add(extent.align.saturating_sub(8));
                let stays = !exiled.contains(&object) && needed <= space.capacity() - used;
                match stays {
                    true => used += needed,
                    false => spaces.place_in_scratch(object, extent),
                }
                stays
            });
            let (pool, loners) = (members.into_iter()).partition(|it| pooled.contains(it.0));
            spaces.add_array(space, pool);
            for loner in loners {
                spaces.add_array(space, vec![loner]);
            }
        }
        spaces
    }

    fn place_in_scratch(&mut self, object: Object, extent: Extent) {
        let end = &mut self.scratch[object.space() as usize];
        let (offset, align) = (*end, extent.align.max(SCRATCH_ALIGN));
        self.homes.insert(object, Home::Scratch { offset, align });
        *end += extent.room().next_multiple_of(SCRATCH_ALIGN) + (align - SCRATCH_ALIGN);
    }

    fn add_array(&mut self, space: Space, members: Vec<(&Object, &Extent)>) {
        let previous = self.arrays.last().filter(|array| array.space == space);
        let start = previous.map_or(0, |array| array.start + array.size);
        let mut end = start;
        for (&object, extent) in members {
            let offset = end.next_multiple_of(extent.align.max(8) as u32);
            (self.homes).insert(object, Home::Array(self.arrays.len(), offset));
            end = offset + extent.room() as u32;
        }
        if end > start {
            let size = end - start;
            self.arrays.push(Array { space, start, size });
        }
    }

    pub fn reach(&self, address: Value) -> Reach {
        let mut reach = Reach::default();
        for object in self.trace.objects(address) {
            match self.homes[&object] {
                Home::Array(index, _) => _ = reach.arrays.insert(index),
                Home::Scratch { .. } => reach.is_global = true,
            }
        }
        reach.is_global |= self.trace.may_be_global(address);
        reach
    }

    /// Whether an access is known to be at a multiple of its size. A broken promise is reported
    /// only in global memory, so in an array it is not relied on.
    pub fn is_aligned(&self, access: &Access) -> bool {
        let zeros = self.zeros[access.address].min(access.offset.trailing_zeros());
        let is_promised = access.promises_alignment && self.reach(access.address).arrays.is_empty();
        access.is_atomic || is_promised || zeros >= access.ty.bytes().ilog2()
    }
}

/// The object that each `stack_addr` and `symbol_value` names, and the extent of each.
fn find_objects(
    program: &Program,
    Prepared {
        function, notes, ..
    }: &Prepared,
) -> (
    SecondaryMap<Value, Option<Object>>,
    BTreeMap<Object, Extent>,
) {
    let named = |inst| match function.dfg.insts[inst] {
        InstructionData::StackAddr { stack_slot, .. } => {
            let extent = Extent::of_slot(&function.sized_stack_slots[stack_slot]);
            Some((Object::Slot(stack_slot), extent))
        }
        InstructionData::UnaryGlobalValue { global_value, .. } => {
            let (symbol, _) = Symbol::of(function, global_value)?;
            let extent = match symbol {
                Symbol::Data(id) => *program.team_data.get(&id)?,
                Symbol::Shared(index) => notes.shared[index as usize],
            };
            Some((Object::Team(symbol), extent))
        }
        _ => None,
    };
    let (mut objects, mut extents) = (SecondaryMap::new(), BTreeMap::new());
    for inst in instructions(function) {
        if let Some((object, extent)) = named(inst) {
            objects[function.dfg.first_result(inst)] = Some(object);
            extents.insert(object, extent);
        }
    }
    (objects, extents)
}

/// The objects that must share their space's pool, and those that must go to scratch memory: a
/// 64-bit atomic cannot work on two words of a team's array.
fn constrain(function: &Function, trace: &Trace) -> (BTreeSet<Object>, BTreeSet<Object>) {
    let (mut pooled, mut exiled) = (BTreeSet::new(), BTreeSet::new());
    for access in instructions(function).filter_map(|inst| Access::of(function, inst)) {
        let objects = trace.objects(access.address);
        for space in [Space::Private, Space::Team] {
            let candidates = || objects.iter().copied().filter(|it| it.space() == space);
            if candidates().count() > 1 {
                pooled.extend(candidates());
            }
            if space == Space::Team && access.is_atomic && access.ty.bytes() > 4 {
                exiled.extend(candidates());
            }
        }
    }
    (pooled, exiled)
}
