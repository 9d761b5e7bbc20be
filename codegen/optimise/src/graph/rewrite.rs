//! Changing what expressions are built on: for good, or in a copy.

use std::collections::BinaryHeap;

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::entity::packed_option::ReservedValue;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Block, BlockData, Edge, Graph, Id, Ids};
use crate::analysis::cfg::Flow;

impl Graph {
    /// Has every use of the pinned node `old` become one of `new`, once that use is resolved.
    pub fn replace(&mut self, old: Id, new: Id) {
        debug_assert_eq!(self[old].ty, self[new].ty);
        self[old].replacement = new.into();
    }

    /// What has replaced `id` itself, without regard to its operands.
    pub fn current(&mut self, id: Id) -> Id {
        let mut last = id;
        while let Some(next) = self[last].replacement.expand() {
            last = next;
        }
        if last != id {
            self[id].replacement = last.into();
        }
        last
    }

    /// Starts a round of [`Self::resolve`]. Within one, a node must be replaced before any of its
    /// uses is resolved.
    pub fn begin_round(&mut self) {
        self.round += 1;
    }

    /// `root` with all replacements made, and simplified again where they were.
    pub fn resolve(&mut self, root: Id) -> Id {
        if let Some(resolved) = self.already_resolved(root) {
            return resolved;
        }
        let mut stack: SmallVec<[Id; 16]> = smallvec![root];
        while let Some(&top) = stack.last() {
            if self.already_resolved(top).is_some() {
                stack.pop();
                continue;
            }
            let id = self.current(top);
            let waiting = stack.len();
            let mut args = Ids::new();
            for index in 0..self[id].args.len() {
                let arg = self[id].args[index];
                match self.already_resolved(arg) {
                    Some(resolved) => args.push(resolved),
                    None => stack.push(arg),
                }
            }
            if stack.len() == waiting {
                let rebuilt = self.rebuild(id, &args);
                if rebuilt != id {
                    self[id].replacement = rebuilt.into();
                }
                self[rebuilt].resolved_in = self.round;
            }
        }
        self.current(root)
    }

    fn already_resolved(&mut self, id: Id) -> Option<Id> {
        let id = self.current(id);
        (self[id].resolved_in == self.round || !self[id].op.floats()).then_some(id)
    }

    pub fn resolve_operands(&mut self, pinned: Id) {
        for index in 0..self[pinned].args.len() {
            self[pinned].args[index] = self.resolve(self[pinned].args[index]);
        }
    }

    /// Changes each value that the exit of `block` uses.
    pub fn map_exit_values(&mut self, block: Block, mut map: impl FnMut(&mut Self, Id) -> Id) {
        for index in 0..self[block].operands.len() {
            self[block].operands[index] = map(self, self[block].operands[index]);
        }
        for edge in 0..self[block].edges.len() {
            for index in 0..self[block].edges[edge].args.len() {
                self[block].edges[edge].args[index] =
                    map(self, self[block].edges[edge].args[index]);
            }
        }
    }

    /// Lets each block use something else for the nodes in `targets`. `substitute` is asked once
    /// for each block and target that it uses, later blocks first, and may decline.
    pub fn redirect_uses(
        &mut self,
        targets: impl Iterator<Item = Id>,
        mut substitute: impl FnMut(&mut Self, Block, Id) -> Option<Id>,
    ) {
        let mut is_target = EntitySet::new();
        is_target.extend(targets);
        let mut depends = is_target.clone();
        for (id, node) in self.nodes.iter().filter(|(_, node)| node.op.floats()) {
            if node.args.iter().any(|&arg| depends.contains(arg)) {
                depends.insert(id);
            }
        }
        for block in Flow::new(self).order.into_iter().rev() {
            let mut waiting: BinaryHeap<Id> = self
                .roots(block)
                .filter(|&id| depends.contains(id))
                .collect();
            let mut copies = FxHashMap::default();
            let (mut stale, mut last) = (Vec::new(), None);
            while let Some(id) = waiting.pop() {
                if last.replace(id) == Some(id) {
                    continue;
                }
                if let Some(new) = is_target
                    .contains(id)
                    .then(|| substitute(self, block, id))
                    .flatten()
                {
                    copies.insert(id, new);
                } else if self[id].op.floats() {
                    stale.push(id);
                    waiting.extend(self[id].args.iter().filter(|&&arg| depends.contains(arg)));
                }
            }
            if copies.is_empty() {
                continue;
            }
            for id in stale.into_iter().rev() {
                let args: Ids = self[id]
                    .args
                    .iter()
                    .map(|arg| *copies.get(arg).unwrap_or(arg))
                    .collect();
                copies.insert(id, self.rebuild(id, &args));
            }
            for &id in &self.blocks[block].body {
                self.nodes[id]
                    .args
                    .iter_mut()
                    .for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            }
            self[block]
                .exit_values_mut()
                .for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
        }
    }

    /// Notes that `id` stands for this many more instructions of the input.
    pub fn count_copies(&mut self, id: Id, copies: u16) {
        self[id].copies = self[id].copies.saturating_add(copies);
    }

    /// The floating node `id` with other operands.
    pub fn rebuild(&mut self, id: Id, args: &[Id]) -> Id {
        if self[id].args[..] == *args {
            return id;
        }
        self.location = self[id].location;
        let new = self.make(self[id].op, self[id].ty, args, self[id].flags);
        self.count_copies(new, self[id].copies);
        new
    }

    /// The floating nodes of the expression `root`, operands first, stopping at `known` ones.
    pub fn unknown_parts(&self, root: Id, known: impl Fn(Id) -> bool) -> Vec<Id> {
        let wanted = |id: &Id| self[*id].op.floats() && !known(*id);
        let mut waiting: BinaryHeap<Id> = Some(root).into_iter().filter(wanted).collect();
        let mut parts = Vec::new();
        while let Some(id) = waiting.pop() {
            if parts.last() != Some(&id) {
                parts.push(id);
                waiting.extend(self[id].args.iter().copied().filter(wanted));
            }
        }
        parts.reverse();
        parts
    }
}

/// Copies code with other values in the place of some nodes.
#[derive(Clone)]
pub struct Substitution {
    copies: FxHashMap<Id, Id>,
    /// No node before this one can depend on a substituted one.
    first: Id,
}

impl Substitution {
    pub fn new(old: &[Id], new: &[Id]) -> Self {
        let mut substitution = Self {
            copies: FxHashMap::default(),
            first: Id::reserved_value(),
        };
        for (&old, &new) in old.iter().zip(new) {
            substitution.insert(old, new);
        }
        substitution
    }

    pub fn insert(&mut self, old: Id, new: Id) {
        self.first = self.first.min(old);
        self.copies.insert(old, new);
    }

    fn copy_of(&self, id: Id) -> Id {
        *self.copies.get(&id).unwrap_or(&id)
    }

    pub fn value(&mut self, graph: &mut Graph, root: Id) -> Id {
        for id in graph.unknown_parts(root, |id| id < self.first || self.copies.contains_key(&id)) {
            let args: Ids = graph[id]
                .args
                .iter()
                .map(|&arg| self.copy_of(arg))
                .collect();
            self.copies.insert(id, graph.rebuild(id, &args));
        }
        self.copy_of(root)
    }

    pub fn values(&mut self, graph: &mut Graph, roots: &[Id]) -> Ids {
        roots.iter().map(|&root| self.value(graph, root)).collect()
    }

    pub fn edge(&mut self, graph: &mut Graph, edge: &Edge) -> Edge {
        Edge::new(edge.target, &self.values(graph, &edge.args))
    }

    /// Appends copies of the pinned nodes in `body` to the block `to`.
    pub fn body(&mut self, graph: &mut Graph, body: &[Id], to: Block) {
        for &id in body {
            let node = graph[id].clone();
            let args = self.values(graph, &node.args);
            graph.location = node.location;
            self.insert(id, graph.append(to, node.op, node.ty, &args));
        }
    }

    /// Copies `blocks`, among which each comes after those that dominate it. Edges between them
    /// lead to the copies. A parameter that already has a substitute is left out.
    pub fn blocks(&mut self, graph: &mut Graph, blocks: &[Block]) -> FxHashMap<Block, Block> {
        let copies: FxHashMap<_, _> = blocks.iter().map(|&old| (old, graph.new_block())).collect();
        for &block in blocks {
            let (old, copy) = (graph[block].clone(), copies[&block]);
            for &param in &old.params {
                if !self.copies.contains_key(&param) {
                    let new = graph.add_param(copy, graph[param].ty);
                    graph[new].flags = graph[param].flags;
                    self.insert(param, new);
                }
            }
            self.body(graph, &old.body, copy);
            let made = std::mem::take(&mut graph[copy]);
            graph[copy] = BlockData {
                params: made.params,
                body: made.body,
                ..old
            };
            graph.map_exit_values(copy, |graph, value| self.value(graph, value));
            for edge in &mut graph[copy].edges {
                edge.target = *copies.get(&edge.target).unwrap_or(&edge.target);
            }
        }
        copies
    }
}
