//! Moves out of a loop the loads, divisions and calls that give the same in every iteration, and
//! keeps in a register what it updates at a fixed address. Arithmetic floats out by itself.

use crate::hints::Callee;
use crate::optimise::analysis::alias::{Aliases, Effect, is_always_readable};
use crate::optimise::analysis::cfg::Cfg;
use crate::optimise::analysis::nest::{LoopData, Nest};
use crate::optimise::analysis::variance::Variance;
use crate::optimise::graph::{Block, Graph, Id, Op};
use crate::optimise::{ssa, tidy};

/// How many fixed addresses of one loop are considered for a register.
const MAX_CELLS: usize = 32;

/// Returns whether anything moved.
pub fn run(graph: &mut Graph) -> bool {
    let (cfg, nest) = Nest::shape(graph);
    // What is kept across a call waits in a spill slot, which is no better than where it was.
    let is_quiet = |data: &&LoopData| {
        let mut nodes = data.blocks.iter().flat_map(|&block| &graph[block].body);
        !graph[data.header].cold && !nodes.any(|&id| graph[id].op.is_barrier())
    };
    let loops: Vec<&LoopData> = nest
        .loops()
        .map(|(_, data)| data)
        .filter(is_quiet)
        .collect();
    if loops.is_empty() {
        return false;
    }
    let aliases = Aliases::new(graph, &cfg);
    let movers = loops.iter().map(|&data| Mover {
        cfg: &cfg,
        aliases: &aliases,
        data,
    });
    let (mut hoisted, mut promoted) = (false, false);
    for mover in movers.clone() {
        hoisted |= mover.hoist(graph);
    }
    for mover in movers.filter(|mover| mover.data.is_innermost) {
        promoted |= mover.promote(graph);
    }
    if promoted {
        ssa::construct(graph);
        tidy::run(graph);
    }
    hoisted || promoted
}

struct Mover<'a> {
    cfg: &'a Cfg,
    aliases: &'a Aliases,
    data: &'a LoopData,
}

impl Mover<'_> {
    fn nodes(&self, graph: &Graph) -> Vec<(Block, Id)> {
        let of_block = |&block: &Block| graph[block].body.iter().map(move |&id| (block, id));
        self.data.blocks.iter().flat_map(of_block).collect()
    }

    fn hoist(&self, graph: &mut Graph) -> bool {
        let Some(writes) = self.aliases.writes(graph, &self.data.blocks) else {
            return false;
        };
        let mut variance = Variance::in_blocks(graph, &self.data.blocks);
        let mut errno_is_free = None;
        let mut changed = false;
        for &block in &self.data.blocks {
            let always_runs = self.data.always_reaches(self.cfg, block);
            let mut moved = Vec::new();
            for &id in &graph[block].body {
                if graph[id]
                    .args
                    .iter()
                    .any(|&arg| variance.varies(graph, arg))
                {
                    continue;
                }
                let has_value = !graph[id].ty.is_invalid();
                let can_move = match graph[id].op {
                    Op::Load(_) => {
                        let location = self.aliases.location(graph, id);
                        (always_runs || is_always_readable(graph, id))
                            && !writes
                                .iter()
                                .any(|write| self.aliases.changes(write, &location))
                    }
                    _ if !always_runs => false,
                    Op::Divide(_) | Op::Call(_, Callee::Const) => has_value,
                    Op::Call(_, Callee::Pure) => has_value && writes.is_empty(),
                    op @ (Op::DomainCheck(_) | Op::Call(_, Callee::Math)) => {
                        (has_value || matches!(op, Op::DomainCheck(_)))
                            && *errno_is_free.get_or_insert_with(|| self.ignores_errno(graph))
                    }
                    _ => false,
                };
                if can_move {
                    variance.remove(id);
                    moved.push(id);
                }
            }
            if !moved.is_empty() {
                graph[block]
                    .body
                    .retain(|&id| variance.is_known_to_vary(id));
                graph[self.data.preheader].body.extend(moved);
                changed = true;
            }
        }
        changed
    }

    /// Whether it cannot be told in which order the loop's operations set `errno`.
    fn ignores_errno(&self, graph: &Graph) -> bool {
        let (mut calls, mut checks) = (0, 0);
        for (_, id) in self.nodes(graph) {
            match self.aliases.effect(graph, id) {
                Effect::Read(place) | Effect::Write(place) if place.may_be_errno() => return false,
                Effect::ReadsAll => return false,
                Effect::SetsErrno if matches!(graph[id].op, Op::DomainCheck(_)) => checks = 1,
                Effect::SetsErrno => calls += 1,
                _ => {}
            }
        }
        calls + checks <= 1
    }

    fn promote(&self, graph: &mut Graph) -> bool {
        let nodes = self.nodes(graph);
        let mut variance = Variance::in_blocks(graph, &self.data.blocks);
        let mut stores: Vec<Id> = Vec::new();
        for &(_, id) in nodes.iter().filter(|node| graph[node.1].op.is_store()) {
            let is_new = !stores.iter().any(|&other| graph.same_place(id, other));
            if is_new && stores.len() < MAX_CELLS && !variance.varies(graph, graph[id].args[0]) {
                stores.push(id);
            }
        }
        let cells: Vec<Cell> = stores
            .iter()
            .filter_map(|&id| self.cell(graph, &nodes, id))
            .collect();
        let mut exits = Vec::new();
        if cells.iter().any(|cell| cell.sinks) {
            let split = self
                .data
                .exits
                .iter()
                .map(|exit| graph.split_edge(exit.block, exit.index));
            exits.extend(split);
        }
        for cell in &cells {
            self.keep_in_variable(graph, cell, &exits);
        }
        !cells.is_empty()
    }

    /// The place that `store` writes, if a register can follow it.
    fn cell(&self, graph: &Graph, nodes: &[(Block, Id)], store: Id) -> Option<Cell> {
        let location = self.aliases.location(graph, store);
        let (mut is_read, mut is_observed) = (false, false);
        let (mut is_safe, mut is_written) = (is_always_readable(graph, store), false);
        for &(block, id) in nodes {
            if graph[id].op.is_plain_access() && graph.same_place(id, store) {
                // With two classes, neither says alone what else may reach the place.
                if graph[id].op.memory() != graph[store].op.memory() {
                    return None;
                }
                let always_runs = self.data.always_reaches(self.cfg, block);
                is_safe |= always_runs;
                is_read |= !graph[id].op.is_store();
                is_written |= always_runs && graph[id].op.is_store();
                continue;
            }
            let effect = self.aliases.effect(graph, id);
            if self.aliases.changes(&effect, &location) {
                return None;
            }
            is_observed |= self.aliases.observes(&effect, &location);
        }
        // A store that the program might not have made could undo another thread's.
        let sinks = !is_observed && (is_written || self.aliases.is_private(&location));
        (is_safe && (is_read || sinks)).then_some(Cell { store, sinks })
    }

    fn keep_in_variable(&self, graph: &mut Graph, cell: &Cell, exits: &[Block]) {
        let (address, ty) = (graph[cell.store].args[0], graph.accessed_type(cell.store));
        let memory = graph[cell.store].op.memory().expect("a store has a place");
        let variable = graph.variables.push(ty);
        graph.location = graph[cell.store].location;
        let initial = graph.append(self.data.preheader, Op::Load(memory), ty, &[address]);
        let assignment = ssa::set(graph, variable, initial);
        graph[self.data.preheader].body.push(assignment);
        for &block in &self.data.blocks {
            for id in std::mem::take(&mut graph[block].body) {
                if !graph[id].op.is_plain_access() || !graph.same_place(id, cell.store) {
                    graph[block].body.push(id);
                } else if graph[id].op.is_store() {
                    let assignment = ssa::set(graph, variable, graph.accessed_value(id));
                    graph[block].body.push(assignment);
                    graph[block].body.extend((!cell.sinks).then_some(id));
                } else {
                    let value = ssa::get(graph, variable);
                    graph[block].body.push(value);
                    graph.replace(id, value);
                }
            }
        }
        for &exit in exits.iter().filter(|_| cell.sinks) {
            let last = ssa::get(graph, variable);
            graph[exit].body.push(last);
            graph.perform(exit, Op::Store(memory), &[address, last]);
        }
    }
}

/// A fixed place that a loop updates.
struct Cell {
    store: Id,
    /// Memory needs the value only when the loop is over.
    sinks: bool,
}
