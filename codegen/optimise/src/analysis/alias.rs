//! Alias analysis: which memory accesses may touch the same bytes.
//!
//! It draws on [origins](super::origin), constant offsets, `restrict` scopes and access classes.
//! Classes speak in one direction only: a load never reads what a store of another class wrote, but
//! a store may reuse memory of any class, as C allows for allocated memory.

use std::cell::OnceCell;

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::types::I32;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::Flow;
use super::nest::LoopData;
use super::origin::{Origin, Origins, data_hints, is_exclusive, is_made_here};
use crate::graph::{Activation, Graph, Id, Ids, Op, Scope};
use crate::hints::{Access, Callee};

/// A summary keeps this many writes apart, then merges those to one object, then gives up.
const EXACT_WRITES: usize = 16;
const MAX_WRITES: usize = 64;

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    origin: Origin,
    /// A value from which they lie at a known distance: it, their start and their end.
    span: Option<(Id, i64, i64)>,
    access: Access,
    scope: Option<Scope>,
    /// They are the whole of a variable, so they never hold another class.
    keeps_class: bool,
    may_be_errno: bool,
}

/// What a pinned node does to memory. Whether it [may trap](Op::may_trap) is a separate matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Read(Location),
    Write(Location),
    SetsErrno,
    ReadsAll,
    /// It may read and write all that has escaped, wait for another thread or never return.
    Barrier,
}

pub struct Aliases {
    origins: Origins,
    /// The objects that no address of another origin reaches.
    hidden: EntitySet<Id>,
    /// The objects that no argument reaches.
    fresh: EntitySet<Id>,
    /// The objects that not even a call can change.
    sealed: EntitySet<Id>,
    constant: EntitySet<Id>,
    /// The arguments of each block parameter.
    incoming: OnceCell<FxHashMap<Id, Ids>>,
}

/// How many bytes from the address `base` on can be read at any time.
pub fn readable_size(graph: &Graph, base: Id) -> u64 {
    match (graph[base].op, graph.pointers.get(&base)) {
        (Op::Slot(slot), _) => graph.slots[slot].size.into(),
        (_, Some(pointer)) => pointer.readable,
        _ => data_hints(graph, base).map_or(0, |hints| hints.readable),
    }
}

/// Whether the place of the access `id` can be read anywhere that its address is known.
pub fn is_always_readable(graph: &Graph, id: Id) -> bool {
    let (base, offset) = graph.split_offset(graph[id].args[0]);
    let bytes = u64::from(graph.accessed_type(id).bytes());
    u64::try_from(offset).is_ok_and(|start| start + bytes <= readable_size(graph, base))
}

impl Aliases {
    pub fn new(graph: &Graph, flow: &Flow) -> Self {
        let origins = Origins::new(graph, flow);
        let [mut fresh, mut hidden, mut sealed, mut constant] = Default::default();
        for &id in &origins.objects {
            let data = data_hints(graph, id).unwrap_or_default();
            let is_fresh = is_made_here(graph, id) || is_exclusive(graph, id) || data.internal;
            let is_hidden = is_fresh && !origins.has_escaped(id);
            let is_sealed = data.constant || (is_hidden && is_made_here(graph, id));
            for (set, holds) in [
                (&mut fresh, is_fresh),
                (&mut hidden, is_hidden),
                (&mut sealed, is_sealed),
                (&mut constant, data.constant),
            ] {
                EntitySet::extend(set, holds.then_some(id));
            }
        }
        Self {
            origins,
            hidden,
            fresh,
            sealed,
            constant,
            incoming: OnceCell::new(),
        }
    }

    /// The location of the access `id`. `seen` is its address as the analysis saw it.
    pub fn location_since(&self, graph: &Graph, id: Id, seen: Id) -> Location {
        let memory = graph[id].op.memory().expect("only an access has a place");
        let (address, ty) = (graph[id].args[0], graph.accessed_type(id));
        let (base, offset) = graph.split_offset(address);
        let origin = self.origins.of(seen);
        // A front end may reuse a stack slot for another variable.
        let is_variable = origin == Origin::Object(address) && !is_made_here(graph, address);
        Location {
            origin,
            span: (offset.checked_add(ty.bytes().into())).map(|end| (base, offset, end)),
            access: memory.access,
            scope: memory.scope,
            keeps_class: is_variable && readable_size(graph, address) == ty.bytes().into(),
            // The C library hands out this address; nobody computes it.
            may_be_errno: ty == I32
                && !graph[address].op.floats()
                && !matches!(origin, Origin::Object(_)),
        }
    }

    pub fn location(&self, graph: &Graph, id: Id) -> Location {
        self.location_since(graph, id, graph[id].args[0])
    }

    /// The location of the access `id`, to compare with those of other iterations of `data`.
    pub fn location_in(&self, graph: &Graph, data: &LoopData, id: Id) -> Location {
        let activation = graph[data.header].hints.activation;
        self.location(graph, id).across_iterations(activation)
    }

    pub fn effect(&self, graph: &Graph, id: Id) -> Effect {
        match graph[id].op {
            op if op.is_barrier() => Effect::Barrier,
            Op::Load(_) => Effect::Read(self.location(graph, id)),
            Op::Store(_) => Effect::Write(self.location(graph, id)),
            Op::Call(_, Callee::Pure) => Effect::ReadsAll,
            op @ (Op::Call(..) | Op::DomainCheck(_)) if op.has_effect() => Effect::SetsErrno,
            _ => Effect::None,
        }
    }

    /// Whether the two may share a byte. Two offsets from one value are compared as of one moment.
    pub fn overlap(&self, a: &Location, b: &Location) -> bool {
        match (a.span, b.span) {
            (Some((base, start, end)), Some((other, other_start, other_end))) if base == other => {
                start < other_end && other_start < end
            }
            _ => self.may_share_object(a, b),
        }
    }

    /// Whether a load of `read` may see a store to `written` that comes before it.
    pub fn reaches(&self, written: &Location, read: &Location) -> bool {
        let is_same_base = written.span.map(|span| span.0) == read.span.map(|span| span.0);
        // Programs pun through one pointer whatever the language says, and expect it to work.
        let is_pun = is_same_base && read.span.is_some();
        self.overlap(written, read) && (is_pun || !written.has_other_class(read))
    }

    /// As [`Self::overlap`], for accesses in any two iterations of a loop.
    pub fn may_share_object(&self, a: &Location, b: &Location) -> bool {
        let is_typed = (a.keeps_class || b.keeps_class) && a.has_other_class(b);
        !is_typed && !Scope::are_disjoint(a.scope, b.scope) && self.may_meet(a.origin, b.origin)
    }

    fn may_meet(&self, a: Origin, b: Origin) -> bool {
        use Origin::{Argument, Foreign, Near, Object};
        match (a, b) {
            (Near(object), other) | (other, Near(object)) => {
                self.may_meet(Object(object), other) || self.may_meet(Foreign, other)
            }
            (Object(a), Object(b)) => a == b,
            (Object(object), _) | (_, Object(object)) if self.constant.contains(object) => false,
            (Object(object), Argument) | (Argument, Object(object)) => !self.fresh.contains(object),
            (Object(object), Foreign) | (Foreign, Object(object)) => !self.hidden.contains(object),
            _ => true,
        }
    }

    /// Whether `effect` may change what a later load of `location` gives.
    pub fn changes(&self, effect: &Effect, location: &Location) -> bool {
        match effect {
            Effect::Write(written) => self.reaches(written, location),
            Effect::SetsErrno => location.may_be_errno,
            Effect::Barrier => !location.object().is_some_and(|id| self.sealed.contains(id)),
            Effect::None | Effect::Read(_) | Effect::ReadsAll => false,
        }
    }

    /// Whether `effect` may write to `location`, if only to give it another class.
    pub fn overwrites(&self, effect: &Effect, location: &Location) -> bool {
        match effect {
            Effect::Write(written) => self.overlap(written, location),
            _ => self.changes(effect, location),
        }
    }

    /// Whether `effect` may see an earlier store to `location`.
    pub fn observes(&self, effect: &Effect, location: &Location) -> bool {
        match effect {
            Effect::Read(read) => self.reaches(location, read),
            Effect::ReadsAll | Effect::Barrier => self.changes(&Effect::Barrier, location),
            Effect::None | Effect::Write(_) | Effect::SetsErrno => false,
        }
    }

    /// Whether `location` lies in memory that no other function or thread can reach.
    pub fn is_private(&self, location: &Location) -> bool {
        let is_private = |object| self.sealed.contains(object) && !self.constant.contains(object);
        location.object().is_some_and(is_private)
    }

    /// Whether `location` may lie in one of `objects`.
    pub fn may_lie_in(&self, location: &Location, objects: &[Id]) -> bool {
        (objects.iter()).any(|&object| self.may_meet(Origin::Object(object), location.origin))
    }

    /// The slots that the loop's values are computed from, by any way but through memory.
    pub fn slots_used(&self, graph: &Graph, data: &LoopData) -> Vec<Id> {
        let incoming = self.incoming.get_or_init(|| incoming_values(graph));
        let mut waiting: Vec<Id> = data.blocks.iter().flat_map(|&it| graph.roots(it)).collect();
        let (mut seen, mut slots) = (FxHashSet::default(), Vec::new());
        while let Some(id) = waiting.pop() {
            match graph[id].op {
                _ if graph[id].ty.is_float() || !seen.insert(id) => {}
                Op::Slot(_) => slots.push(id),
                Op::Param => waiting.extend(incoming.get(&id).into_iter().flatten()),
                Op::Load(_) => {}
                _ => waiting.extend(&graph[id].args),
            }
        }
        slots
    }

    /// A short list of effects that change all that the loop does, or `None` if there is none.
    pub fn writes(&self, graph: &Graph, data: &LoopData) -> Option<Vec<Effect>> {
        let activation = graph[data.header].hints.activation;
        let mut writes: Vec<Effect> = Vec::new();
        for id in data.nodes(graph) {
            let mut effect = self.effect(graph, id);
            match &mut effect {
                Effect::Barrier => return None,
                Effect::Write(location) => {
                    *location = location.across_iterations(activation);
                    location.span.take_if(|_| writes.len() >= EXACT_WRITES);
                }
                Effect::SetsErrno => {}
                Effect::None | Effect::Read(_) | Effect::ReadsAll => continue,
            }
            if !writes.contains(&effect) {
                writes.push(effect);
            }
            if writes.len() > MAX_WRITES {
                return None;
            }
        }
        Some(writes)
    }
}

fn incoming_values(graph: &Graph) -> FxHashMap<Id, Ids> {
    let mut incoming: FxHashMap<Id, Ids> = FxHashMap::default();
    for edge in Flow::new(graph)
        .order
        .iter()
        .flat_map(|&it| &graph[it].edges)
    {
        for (&param, &arg) in graph[edge.target].params.iter().zip(&edge.args) {
            incoming.entry(param).or_default().push(arg);
        }
    }
    incoming
}

impl Location {
    pub fn may_be_errno(&self) -> bool {
        self.may_be_errno
    }

    /// The object that this is known to lie in.
    pub fn object(&self) -> Option<Id> {
        match self.origin {
            Origin::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Whether a load of one cannot read what a store to the other wrote.
    pub fn has_other_class(&self, other: &Self) -> bool {
        self.access.excludes(other.access)
    }

    pub fn has_same_class(&self, other: &Self) -> bool {
        self.access == other.access
    }

    fn across_iterations(self, activation: Option<Activation>) -> Self {
        let scope = Scope::across_iterations(self.scope, activation);
        Self { scope, ..self }
    }
}
