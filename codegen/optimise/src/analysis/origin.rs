//! Pointer provenance and escape analysis: which object each address points into.
//!
//! An *object* is a stack slot, a described data object, an allocation or the target of a described
//! pointer. An address keeps its object through in-bounds sums, selects and block parameters. Any
//! other use of it, but a comparison or an access, makes the object *escape*: from then on addresses
//! of unknown origin may reach it. No address reaches an object that has not escaped but by way of
//! that object's own, as nothing else could know where it lies.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::I64;

use super::cfg::Flow;
use crate::graph::{Graph, Id, Op};
use crate::hints::{Callee, DataHints};
use crate::target::PAGE;

/// Origins that have not settled after this many passes are all given up.
const MAX_PASSES: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The analysis has not seen the value, so it may point anywhere.
    #[default]
    Unseen,
    Object(Id),
    /// An integer sum that starts from this object. It points into that, or is [`Self::Foreign`].
    Near(Id),
    /// It existed before the call, so it points to nothing that the call made.
    Argument,
    /// Anything but an object that has not escaped.
    Foreign,
}

impl Origin {
    /// The object whose address this is computed from.
    pub fn base(self) -> Option<Id> {
        match self {
            Self::Object(object) | Self::Near(object) => Some(object),
            _ => None,
        }
    }

    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, known) | (known, Self::Unseen) => known,
            _ if self == other => self,
            _ if self.base() == other.base() => self.base().map_or(Self::Foreign, Self::Near),
            _ => Self::Foreign,
        }
    }

    /// The origin of this plus an integer that might be the distance to another object.
    fn displaced(self, graph: &Graph) -> Self {
        match self {
            Self::Object(object) if is_exclusive(graph, object) => self,
            Self::Object(object) => Self::Near(object),
            Self::Argument => Self::Foreign,
            Self::Unseen | Self::Near(_) | Self::Foreign => self,
        }
    }
}

pub fn data_hints(graph: &Graph, id: Id) -> Option<DataHints> {
    match graph[id].op {
        Op::Symbol(symbol) | Op::ThreadLocal(symbol) => graph.objects[symbol],
        _ => None,
    }
}

pub fn is_made_here(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Slot(_) | Op::Call(_, Callee::Allocate))
}

pub fn is_exclusive(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Restrict(_))
        || (graph.pointers.get(&id)).is_some_and(|pointer| pointer.exclusive)
}

fn is_object(graph: &Graph, id: Id) -> bool {
    is_made_here(graph, id)
        || matches!(graph[id].op, Op::Restrict(_))
        || data_hints(graph, id).is_some()
        || graph.pointers.contains_key(&id)
}

#[derive(Default)]
pub struct Origins {
    origins: SecondaryMap<Id, Origin>,
    escaped: EntitySet<Id>,
    /// The objects that the function uses.
    pub objects: Vec<Id>,
}

/// `value` takes its origin from `source`.
struct Link {
    value: Id,
    source: Id,
    stays_inside: bool,
}

impl Origins {
    pub fn new(graph: &Graph, flow: &Flow) -> Self {
        let used = graph.used_nodes(&flow.order);
        let mut found = Self::default();
        let links = found.seed(graph, flow, &used);
        if !(0..MAX_PASSES).any(|_| found.propagate(graph, &links)) {
            return Self::default();
        }
        found.find_escapes(graph, flow, &used);
        found
    }

    pub fn of(&self, address: Id) -> Origin {
        self.origins[address]
    }

    pub fn has_escaped(&self, object: Id) -> bool {
        self.escaped.contains(object) || self.origins[object] == Origin::Unseen
    }

    /// Sets the origins that need no others, and returns how the rest depend on them.
    fn seed(&mut self, graph: &Graph, flow: &Flow, used: &[Id]) -> Vec<Link> {
        let mut links = Vec::new();
        let mut link = |value, source, stays_inside| {
            links.push(Link {
                value,
                source,
                stays_inside,
            });
        };
        self.origins.resize(graph.node_count());
        for &id in used.iter().filter(|&&id| graph[id].ty == I64) {
            let args = &graph[id].args;
            match graph[id].op {
                _ if is_object(graph, id) => {
                    self.origins[id] = Origin::Object(id);
                    self.objects.push(id);
                }
                Op::Param => {}
                Op::Pure(Opcode::Select) => args[1..].iter().for_each(|&arg| link(id, arg, true)),
                Op::Pure(Opcode::Iadd | Opcode::Isub) => {
                    link(id, args[0], graph.moved_pointer(id).is_some());
                }
                _ => self.origins[id] = Origin::Foreign,
            }
        }
        for &param in &graph[graph.entry].params {
            if !is_object(graph, param) {
                self.origins[param] = Origin::Argument;
            }
        }
        for edge in flow.order.iter().flat_map(|&block| &graph[block].edges) {
            for (&param, &arg) in graph[edge.target].params.iter().zip(&edge.args) {
                if graph[param].ty == I64 && !is_object(graph, param) {
                    link(param, arg, true);
                }
            }
        }
        links
    }

    /// Returns whether nothing changed.
    fn propagate(&mut self, graph: &Graph, links: &[Link]) -> bool {
        let mut settled = true;
        for link in links {
            let source = self.origins[link.source];
            let inherited = match link.stays_inside {
                true => source,
                false => source.displaced(graph),
            };
            let merged = self.origins[link.value].merge(inherited);
            settled &= std::mem::replace(&mut self.origins[link.value], merged) == merged;
        }
        settled
    }

    fn find_escapes(&mut self, graph: &Graph, flow: &Flow, used: &[Id]) {
        let Self {
            origins, escaped, ..
        } = self;
        let mut flows = |value: Id, into: Origin| {
            let object = origins[value].base();
            escaped.extend(object.filter(|_| object != into.base()));
        };
        for &id in used {
            // An offset in a page is too little for another pointer to be based on a `restrict` one.
            let is_page_offset = graph
                .as_binary_imm(Opcode::Band, id)
                .is_some_and(|(of, mask)| {
                    (0..PAGE).contains(&mask)
                        && origins[of].base().is_some_and(|o| is_exclusive(graph, o))
                });
            if graph[id].op.floats() && !matches!(graph[id].op, Op::Icmp(_)) && !is_page_offset {
                (graph[id].args.iter()).for_each(|&arg| flows(arg, origins[id]));
            }
        }
        for block in flow.order.iter().map(|&block| &graph[block]) {
            for node in block.body.iter().map(|&id| &graph[id]) {
                let values = &node.args[usize::from(node.op.is_access())..];
                values.iter().for_each(|&arg| flows(arg, Origin::Foreign));
            }
            (block.operands.iter()).for_each(|&operand| flows(operand, Origin::Foreign));
            for edge in &block.edges {
                for (&param, &arg) in graph[edge.target].params.iter().zip(&edge.args) {
                    flows(arg, origins[param]);
                }
            }
        }
    }
}
