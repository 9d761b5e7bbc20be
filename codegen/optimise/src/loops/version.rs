//! Loop versioning: a copy of a loop beside the original, for a pass to specialise.

use rustc_hash::FxHashMap;

use crate::analysis::nest::LoopData;
use crate::graph::{Block, Graph, Id, Substitution, Variable};
use crate::scalar::{ssa, tidy};

/// The copies that one pass makes.
#[derive(Default)]
pub struct Versions {
    /// For each value of a copied block: the variable that follows it in both, and that block.
    values: FxHashMap<Id, (Variable, Block)>,
    count: usize,
}

impl Versions {
    /// Copies `blocks` of the loop, and returns the copy of each. Nothing leads to them yet.
    pub fn copy(
        &mut self,
        graph: &mut Graph,
        data: &LoopData,
        blocks: &[Block],
    ) -> FxHashMap<Block, Block> {
        let copy = Substitution::iteration(graph, data.header, &[]);
        self.copy_under(graph, copy, blocks)
    }

    /// As [`Self::copy`], where `copy` gives other values for some that the loop takes from outside.
    pub fn copy_under(
        &mut self,
        graph: &mut Graph,
        mut copy: Substitution,
        blocks: &[Block],
    ) -> FxHashMap<Block, Block> {
        let copies = copy.blocks(graph, blocks);
        for &block in blocks {
            // A block that was copied before sets its variables already, and so does this copy.
            let is_new = |&id: &Id| !graph[id].ty.is_invalid() && !self.values.contains_key(&id);
            for id in graph[block].pinned().filter(is_new).collect::<Vec<_>>() {
                let (variable, twin) = (graph.variables.push(graph[id].ty), copy.value(graph, id));
                ssa::set(graph, block, variable, id);
                ssa::set(graph, copies[&block], variable, twin);
                self.values.insert(id, (variable, block));
            }
        }
        self.count += 1;
        copies
    }

    /// Lets what follows each loop take its values from whichever version ran. Returns whether
    /// there was any copy.
    pub fn finish(self, graph: &mut Graph) -> bool {
        if self.count > 0 {
            ssa::read_from_variables(graph, &self.values);
            tidy::run(graph);
        }
        self.count > 0
    }
}
