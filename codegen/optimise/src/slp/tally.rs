//! The cost model: what taking a group gains or loses, found by counting the uses of each node.

use cranelift_codegen::entity::SecondaryMap;

use super::Group;
use crate::graph::{Block, Graph, Id, Op};

pub struct Tally {
    uses: SecondaryMap<Id, u32>,
}

impl Tally {
    pub fn new(graph: &Graph, blocks: &[Block]) -> Self {
        Self {
            uses: graph.use_counts(blocks),
        }
    }

    /// Takes the groups that pay, in a block with `depth` loops around it.
    ///
    /// A scalar is saved only when all groups that use it are taken, so the search starts from all
    /// of them. If what is left of those is no gain, it starts again from none.
    pub fn choose(&mut self, graph: &Graph, depth: u8, groups: &mut [Group]) {
        let mut change = 0;
        for group in groups.iter_mut() {
            change += self.toggle(graph, depth, group);
        }
        change += self.improve(graph, depth, groups);
        if change >= 0 {
            for group in groups.iter_mut().filter(|group| group.is_taken) {
                self.toggle(graph, depth, group);
            }
            self.improve(graph, depth, groups);
        }
    }

    /// Takes or leaves each group in turn, and returns the change in cost. Ties go to the scalars.
    fn improve(&mut self, graph: &Graph, depth: u8, groups: &mut [Group]) -> i32 {
        let mut total = 0;
        for group in groups.iter_mut().rev() {
            let change = self.toggle(graph, depth, group);
            total += change;
            if change > 0 || (change == 0 && group.is_taken) {
                total += self.toggle(graph, depth, group);
            }
        }
        total
    }

    fn toggle(&mut self, graph: &Graph, depth: u8, group: &mut Group) -> i32 {
        group.is_taken = !group.is_taken;
        let vector = [group.vector];
        let (gained, lost) = match group.is_taken {
            true => (&vector[..], &group.stores[..]),
            false => (&group.stores[..], &vector[..]),
        };
        self.count(graph, depth, gained, 1) - self.count(graph, depth, lost, -1)
    }

    /// Adds or removes `stores`, and returns their cost with that of the nodes that only they use.
    fn count(&mut self, graph: &Graph, depth: u8, stores: &[Id], step: i32) -> i32 {
        let mut total = 0;
        let mut changed = stores.to_vec();
        while let Some(id) = changed.pop() {
            total += cost(graph, id, depth);
            let is_load = |id: Id| graph[id].op.is_plain_access();
            for &arg in &graph[id].args {
                let before = self.uses[arg];
                self.uses[arg] = before.saturating_add_signed(step);
                let comes_or_goes = (before == 0) != (self.uses[arg] == 0);
                if comes_or_goes && (graph[arg].op.floats() || is_load(arg)) {
                    changed.push(arg);
                }
            }
        }
        total
    }
}

/// In halves of an issue slot, each time that the block runs.
fn cost(graph: &Graph, id: Id, depth: u8) -> i32 {
    let node = &graph[id];
    let is_constant = node.args.iter().all(|&arg| graph[arg].op.is_leaf());
    let is_offset = graph.split_offset(id).0 != id && node.ty.bits() == 64;
    match node.op {
        _ if node.depth < depth || (node.op.floats() && (is_constant || is_offset)) => 0,
        // x86-64 reads a scalar as part of the operation that uses it, but no unaligned vector.
        Op::Load(_) if graph.target.is_x86 && !node.ty.is_vector() => 1,
        op => 2 * graph.target.cost(op, node.ty) as i32,
    }
}
