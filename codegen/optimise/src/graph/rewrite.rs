//! Replacing all uses of a value.
//!
//! There are no use lists, and floating nodes are immutable. So a replacement is only recorded on
//! the old node, as in union-find, and takes effect when a use is *resolved*: the floating nodes
//! above it are then made again, and fold. After `replace(x, 0)`, resolving `y + x` gives `y`.

use std::collections::BinaryHeap;

use cranelift_codegen::entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Block, Graph, Id, Ids};

impl Graph {
    /// Has every use of the pinned node `old` become one of `new`, once that use is resolved.
    pub fn replace(&mut self, old: Id, new: Id) {
        debug_assert_eq!(self[old].ty, self[new].ty);
        self[old].replacement = new.into();
        self.labels.share(old, new);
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

    /// Whether a replacement of `id` has been recorded.
    pub fn is_replaced(&self, id: Id) -> bool {
        self[id].replacement.is_some()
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
                    self.labels.share(id, rebuilt);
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

    /// Lets each of `blocks` use something else for the nodes in `targets`. `substitute` is asked
    /// once for each block and target that it uses, later blocks first, and may decline.
    pub fn redirect_uses(
        &mut self,
        blocks: &[Block],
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
        for &block in blocks.iter().rev() {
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
            for (&old, &new) in &copies {
                self.labels.share(old, new);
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
