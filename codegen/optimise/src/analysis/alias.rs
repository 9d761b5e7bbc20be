//! Which memory accesses may touch the same bytes.
//!
//! An *object* is a stack slot, a described data object, an allocation or the target of a described
//! pointer. An address has an object for its origin if it is that object's address plus offsets.
//! Any other use of such an address, but a comparison, makes the object *escape*: from then on
//! addresses of unknown origin may reach it.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::{I32, I64};

use super::cfg::Flow;
use crate::graph::{Block, Graph, Id, Op};
use crate::hints::{Access, Callee, DataHints};

/// Origins that have not settled after this many passes are all given up.
const MAX_PASSES: usize = 12;
/// A summary keeps this many writes apart, then merges those to one object, then gives up.
const EXACT_WRITES: usize = 16;
const MAX_WRITES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    /// The analysis has not seen the value, so it may point anywhere.
    #[default]
    Unseen,
    Object(Id),
    /// It existed before the call, so it points to nothing that the call made.
    Argument,
    /// Anything but an object that has not escaped.
    Foreign,
}

impl Origin {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, known) | (known, Self::Unseen) => known,
            _ if self == other => self,
            _ => Self::Foreign,
        }
    }
}

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    origin: Origin,
    /// A value from which they lie at a known distance: it, their start and their end.
    span: Option<(Id, i64, i64)>,
    access: Access,
    may_be_errno: bool,
}

/// What a pinned node does to memory.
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
    origins: SecondaryMap<Id, Origin>,
    /// The objects that no address of another origin reaches.
    hidden: EntitySet<Id>,
    /// The objects that no argument reaches.
    fresh: EntitySet<Id>,
    /// The objects that not even a call can change.
    sealed: EntitySet<Id>,
    constant: EntitySet<Id>,
}

fn data_hints(graph: &Graph, id: Id) -> Option<DataHints> {
    match graph[id].op {
        Op::Symbol(symbol) | Op::ThreadLocal(symbol) => graph.objects[symbol],
        _ => None,
    }
}

fn is_made_here(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Slot(_) | Op::Call(_, Callee::Allocate))
}

/// The operands that give a floating node its origin.
fn pointer_operands(graph: &Graph, id: Id) -> &[Id] {
    let args = &graph[id].args[..];
    match graph[id].op {
        Op::Pure(Opcode::Select) => &args[1..],
        // Adding the distance between two objects moves a pointer from one to the other.
        Op::Pure(Opcode::Iadd) if graph[args[1]].op != Op::Pure(Opcode::Isub) => &args[..1],
        Op::Pure(Opcode::Isub) if is_index(graph, args[1]) => &args[..1],
        _ => &[],
    }
}

/// Whether `id` is a number that cannot be an address.
fn is_index(graph: &Graph, id: Id) -> bool {
    use Opcode::{Imul, Ishl, Sextend, Uextend};
    matches!(
        graph[id].op,
        Op::Const(_) | Op::Pure(Imul | Ishl | Sextend | Uextend)
    )
}

fn adds_unscaled(graph: &Graph, id: Id) -> bool {
    graph
        .as_binary(Opcode::Iadd, id)
        .is_some_and(|(_, offset)| !is_index(graph, offset))
}

/// How many bytes from the address `base` on can be read at any time.
pub fn readable_size(graph: &Graph, base: Id) -> u64 {
    match (graph[base].op, graph.pointers.get(&base)) {
        (Op::Slot(slot), _) => graph.slots[slot].size.into(),
        (_, Some(pointer)) => pointer.readable,
        _ => data_hints(graph, base).map_or(0, |hints| hints.readable),
    }
}

/// Whether the load `id` is safe anywhere that its address is known.
pub fn is_always_readable(graph: &Graph, id: Id) -> bool {
    let (base, offset) = graph.split_offset(graph[id].args[0]);
    let bytes = u64::from(graph.accessed_type(id).bytes());
    u64::try_from(offset).is_ok_and(|start| start + bytes <= readable_size(graph, base))
}

impl Aliases {
    pub fn new(graph: &Graph, flow: &Flow) -> Self {
        let used = graph.used_nodes(&flow.order);
        let mut aliases = Self {
            origins: SecondaryMap::new(),
            hidden: EntitySet::new(),
            fresh: EntitySet::new(),
            sealed: EntitySet::new(),
            constant: EntitySet::new(),
        };
        if aliases.find_origins(graph, flow, &used) {
            aliases.classify(graph, &used, &aliases.escaped(graph, flow, &used));
        } else {
            aliases.origins.clear();
        }
        aliases
    }

    fn find_origins(&mut self, graph: &Graph, flow: &Flow, used: &[Id]) -> bool {
        let is_object = |id| {
            is_made_here(graph, id)
                || data_hints(graph, id).is_some()
                || graph.pointers.contains_key(&id)
        };
        // Pairs of a value and one that it takes its origin from.
        let mut links = Vec::new();
        self.origins.resize(graph.node_count());
        for &id in used.iter().filter(|&&id| graph[id].ty == I64) {
            let operands = pointer_operands(graph, id);
            if is_object(id) {
                self.origins[id] = Origin::Object(id);
            } else if graph[id].op != Op::Param && operands.is_empty() {
                self.origins[id] = Origin::Foreign;
            }
            links.extend(operands.iter().map(|&operand| (id, operand)));
        }
        for &param in graph[graph.entry]
            .params
            .iter()
            .filter(|&&param| !is_object(param))
        {
            self.origins[param] = Origin::Argument;
        }
        for edge in flow.order.iter().flat_map(|&block| &graph[block].edges) {
            let pairs = graph[edge.target]
                .params
                .iter()
                .copied()
                .zip(edge.args.iter().copied());
            links.extend(pairs.filter(|&(param, _)| graph[param].ty == I64 && !is_object(param)));
        }
        (0..MAX_PASSES).any(|_| {
            let mut settled = true;
            for &(id, source) in &links {
                let inherited = match self.origins[source] {
                    // The argument may be a number, and what is added to it the pointer.
                    Origin::Argument if adds_unscaled(graph, id) => Origin::Foreign,
                    origin => origin,
                };
                let merged = self.origins[id].merge(inherited);
                settled &= std::mem::replace(&mut self.origins[id], merged) == merged;
            }
            settled
        })
    }

    fn escaped(&self, graph: &Graph, flow: &Flow, used: &[Id]) -> EntitySet<Id> {
        let mut escaped = EntitySet::new();
        let mut flows = |value: Id, into: Origin| {
            if let Origin::Object(object) = self.origins[value]
                && into != self.origins[value]
            {
                escaped.insert(object);
            }
        };
        for &id in used {
            if graph[id].op.floats() && !matches!(graph[id].op, Op::Icmp(_)) {
                graph[id]
                    .args
                    .iter()
                    .for_each(|&arg| flows(arg, self.origins[id]));
            }
        }
        for block in flow.order.iter().map(|&block| &graph[block]) {
            for node in block.body.iter().map(|&id| &graph[id]) {
                let values = &node.args[usize::from(node.op.is_plain_access())..];
                values.iter().for_each(|&arg| flows(arg, Origin::Foreign));
            }
            block
                .operands
                .iter()
                .for_each(|&operand| flows(operand, Origin::Foreign));
            for edge in &block.edges {
                for (&param, &arg) in graph[edge.target].params.iter().zip(&edge.args) {
                    flows(arg, self.origins[param]);
                }
            }
        }
        escaped
    }

    fn classify(&mut self, graph: &Graph, used: &[Id], escaped: &EntitySet<Id>) {
        for &id in used
            .iter()
            .filter(|&&id| self.origins[id] == Origin::Object(id))
        {
            let data = data_hints(graph, id).unwrap_or_default();
            let is_exclusive = graph
                .pointers
                .get(&id)
                .is_some_and(|pointer| pointer.exclusive);
            let is_fresh = is_made_here(graph, id) || is_exclusive || data.internal;
            let is_hidden = is_fresh && !escaped.contains(id);
            let is_sealed = data.constant || (is_hidden && is_made_here(graph, id));
            for (set, holds) in [
                (&mut self.fresh, is_fresh),
                (&mut self.hidden, is_hidden),
                (&mut self.sealed, is_sealed),
                (&mut self.constant, data.constant),
            ] {
                if holds {
                    set.insert(id);
                }
            }
        }
    }

    /// The location of the access `id`. `seen` is its address as the analysis saw it.
    pub fn location_since(&self, graph: &Graph, id: Id, seen: Id) -> Location {
        let (Op::Load(memory) | Op::Store(memory)) = graph[id].op else {
            unreachable!("only loads and stores have a location");
        };
        let (address, ty) = (graph[id].args[0], graph.accessed_type(id));
        let (base, offset) = graph.split_offset(address);
        let origin = self.origins[seen];
        Location {
            origin,
            span: offset
                .checked_add(ty.bytes().into())
                .map(|end| (base, offset, end)),
            access: memory.access,
            // The C library hands out this address; nobody computes it.
            may_be_errno: ty == I32
                && !graph[address].op.floats()
                && !matches!(origin, Origin::Object(_)),
        }
    }

    pub fn location(&self, graph: &Graph, id: Id) -> Location {
        self.location_since(graph, id, graph[id].args[0])
    }

    pub fn effect(&self, graph: &Graph, id: Id) -> Effect {
        match graph[id].op {
            op @ Op::Load(_) if op.is_plain_access() => Effect::Read(self.location(graph, id)),
            op if op.is_plain_access() => Effect::Write(self.location(graph, id)),
            Op::Call(_, Callee::Pure) => Effect::ReadsAll,
            op if op.is_barrier() => Effect::Barrier,
            op @ (Op::Call(..) | Op::DomainCheck(_)) if op.has_effect() => Effect::SetsErrno,
            _ => Effect::None,
        }
    }

    /// Whether writing one of these can change what is read from, or was written to, the other.
    /// Two offsets from one value are compared as of one moment.
    pub fn overlap(&self, a: &Location, b: &Location) -> bool {
        match (a.span, b.span) {
            (Some((base, start, end)), Some((other, other_start, other_end))) if base == other => {
                start < other_end && other_start < end
            }
            _ => self.may_share_object(a, b),
        }
    }

    /// As [`Self::overlap`], for accesses in any two iterations of a loop.
    pub fn may_share_object(&self, a: &Location, b: &Location) -> bool {
        use Origin::{Argument, Foreign, Object};
        match (a.origin, b.origin) {
            _ if a.access.excludes(b.access) => false,
            (Object(a), Object(b)) => a == b,
            (Object(object), _) | (_, Object(object)) if self.constant.contains(object) => false,
            (Object(object), Argument) | (Argument, Object(object)) => !self.fresh.contains(object),
            (Object(object), Foreign) | (Foreign, Object(object)) => !self.hidden.contains(object),
            _ => true,
        }
    }

    /// Whether `effect` may change `location`.
    pub fn changes(&self, effect: &Effect, location: &Location) -> bool {
        match effect {
            Effect::Write(written) => self.overlap(written, location),
            Effect::SetsErrno => location.may_be_errno,
            Effect::Barrier => {
                !matches!(location.origin, Origin::Object(object) if self.sealed.contains(object))
            }
            Effect::None | Effect::Read(_) | Effect::ReadsAll => false,
        }
    }

    /// Whether `location` lies in a stack slot that no other function or thread can reach.
    pub fn is_private(&self, location: &Location) -> bool {
        let is_private = |object| self.sealed.contains(object) && !self.constant.contains(object);
        matches!(location.origin, Origin::Object(object) if is_private(object))
    }

    /// Whether `effect` may see what `location` holds.
    pub fn observes(&self, effect: &Effect, location: &Location) -> bool {
        match effect {
            Effect::Read(read) => self.overlap(read, location),
            Effect::ReadsAll | Effect::Barrier => self.changes(&Effect::Barrier, location),
            Effect::None | Effect::Write(_) | Effect::SetsErrno => false,
        }
    }

    /// A short list of effects that change all that `blocks` do, or `None` if there is none.
    pub fn writes(&self, graph: &Graph, blocks: &[Block]) -> Option<Vec<Effect>> {
        let mut writes: Vec<Effect> = Vec::new();
        for &id in blocks.iter().flat_map(|&block| &graph[block].body) {
            let mut effect = self.effect(graph, id);
            if let Effect::Write(location) = &mut effect
                && writes.len() >= EXACT_WRITES
            {
                location.span = None;
            }
            let is_write = matches!(
                effect,
                Effect::Write(_) | Effect::SetsErrno | Effect::Barrier
            );
            if is_write && !writes.contains(&effect) {
                writes.push(effect);
            }
            if writes.len() > MAX_WRITES {
                return None;
            }
        }
        Some(writes)
    }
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

    /// Whether this lies in the function's own frame.
    pub fn is_in_slot(&self, graph: &Graph) -> bool {
        self.object()
            .is_some_and(|object| matches!(graph[object].op, Op::Slot(_)))
    }
}
