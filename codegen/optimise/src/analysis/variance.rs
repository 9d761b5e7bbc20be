//! Which values depend on a given set of pinned nodes, such as those of a loop.

use cranelift_codegen::entity::packed_option::ReservedValue;
use rustc_hash::FxHashMap;

use crate::graph::{Block, Graph, Id};

pub struct Variance {
    known: FxHashMap<Id, bool>,
    /// No node before this one varies.
    first: Id,
}

impl Variance {
    pub fn of(pinned: impl IntoIterator<Item = Id>) -> Self {
        let known: FxHashMap<_, _> = pinned.into_iter().map(|id| (id, true)).collect();
        let first = known.keys().copied().min().unwrap_or(Id::reserved_value());
        Self { known, first }
    }

    pub fn in_blocks(graph: &Graph, blocks: &[Block]) -> Self {
        Self::of(blocks.iter().flat_map(|&block| graph[block].pinned()))
    }

    /// Takes a node out of the set. Nothing that uses it may have been asked about.
    pub fn remove(&mut self, pinned: Id) {
        self.known.remove(&pinned);
    }

    pub fn varies(&mut self, graph: &Graph, root: Id) -> bool {
        for id in graph.unknown_parts(root, |id| id < self.first || self.known.contains_key(&id)) {
            let varies = graph[id].args.iter().any(|&arg| self.is_known_to_vary(arg));
            self.known.insert(id, varies);
        }
        self.is_known_to_vary(root)
    }

    pub fn is_known_to_vary(&self, id: Id) -> bool {
        self.known.get(&id) == Some(&true)
    }

    /// The set, and the floating nodes of `roots` that depend on it, in the order of their ids.
    pub fn into_members(mut self, graph: &Graph, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        for root in roots {
            self.varies(graph, root);
        }
        let mut members: Vec<Id> = self
            .known
            .iter()
            .filter(|entry| *entry.1)
            .map(|entry| *entry.0)
            .collect();
        members.sort_unstable();
        members
    }
}

/// The nodes that a loop over `blocks` computes anew in each iteration.
pub fn members(graph: &Graph, blocks: &[Block]) -> Vec<Id> {
    let roots = blocks.iter().flat_map(|&block| graph.roots(block));
    Variance::in_blocks(graph, blocks).into_members(graph, roots)
}

/// How many of those nodes a copy of the loop would repeat, leaving out most address arithmetic.
pub fn size(graph: &Graph, blocks: &[Block]) -> usize {
    let values = |&block: &Block| {
        let operands = graph[block].body.iter().flat_map(|&id| {
            let is_access = graph[id].op.is_access();
            &graph[id].args[usize::from(is_access)..]
        });
        operands.copied().chain(graph[block].exit_values())
    };
    let members =
        Variance::in_blocks(graph, blocks).into_members(graph, blocks.iter().flat_map(values));
    let params: usize = blocks.iter().map(|&block| graph[block].params.len()).sum();
    members.len() - params + blocks.len() - 1
}
