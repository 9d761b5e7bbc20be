//! Loop-invariant code motion (LICM), the `hoist` pass. Arithmetic floats out by itself.
//!
//! It moves out the loads, divisions and calls that give the same in every iteration, and keeps in a
//! register what the loop updates at a fixed address (scalar promotion).

use std::cell::OnceCell;

use cranelift_codegen::ir::types::{F32, F64};

use super::errno::{self, Repeats};
use crate::analysis::alias::{Aliases, Effect, is_always_readable};
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance::Variance;
use crate::graph::{Block, Graph, Id, Op};
use crate::hints::Callee;
use crate::scalar::{ssa, tidy};

/// How many fixed addresses of one loop are considered for a register.
const MAX_CELLS: usize = 32;
/// With more exits than this, a loop keeps its stores: each exit would need a copy of them.
const MAX_EXITS: usize = 32;
/// What leaves a loop is live throughout it, so no more than this many nodes do.
const MAX_HOISTED: usize = 128;

/// Returns whether anything moved.
pub fn run(graph: &mut Graph) -> bool {
    let (cfg, nest) = Nest::shape(graph);
    // What is kept across a call waits in a spill slot. That only beats doing a division again.
    let is_promising = |data: &&LoopData| {
        let has = |test: fn(Op) -> bool| data.nodes(graph).any(|id| test(graph[id].op));
        !graph[data.header].cold && (!has(Op::is_barrier) || has(is_division))
    };
    let loops: Vec<_> = nest.loops().filter(is_promising).collect();
    if loops.is_empty() {
        return false;
    }
    let (cfg, aliases) = (&cfg, &Aliases::new(graph, &cfg));
    let (mut hoisted, mut has_variables) = (false, false);
    let mut repeats = Repeats::default();
    for &data in &loops {
        hoisted |= Mover { cfg, aliases, data }.hoist(graph, &mut repeats);
    }
    for &data in loops.iter().rev() {
        has_variables |= errno::defer_checks(graph, aliases, data);
    }
    for &data in loops.iter().filter(|data| data.is_innermost) {
        has_variables |= Mover { cfg, aliases, data }.promote(graph);
    }
    repeats.guard(graph);
    if has_variables {
        ssa::construct(graph);
        tidy::run(graph);
    }
    hoisted || has_variables
}

fn is_division(op: Op) -> bool {
    matches!(op, Op::Divide(_) | Op::CheckedDivide(_) | Op::Guarded(_))
}

struct Mover<'a> {
    cfg: &'a Cfg,
    aliases: &'a Aliases,
    data: &'a LoopData,
}

/// A fixed place that a loop updates.
struct Cell {
    store: Id,
    /// Memory needs the value only when the loop is over.
    sinks: bool,
}

impl Mover<'_> {
    fn hoist(&self, graph: &mut Graph, repeats: &mut Repeats) -> bool {
        let writes = self.aliases.writes(graph, self.data);
        let activation = graph[self.data.header].hints.activation;
        let mut variance = Variance::in_blocks(graph, &self.data.blocks);
        // Counted on demand, as most loops have no use for it.
        let errno_calls = OnceCell::new();
        // What the nodes that stay may have done by this point of the first iteration.
        let (mut changed, mut may_have_stopped, mut has_acted) = (false, false, false);
        let (mut room, has_checks) = (MAX_HOISTED, errno::has_checks(graph, self.data));
        for &block in &self.data.blocks {
            let is_reached = self.data.always_reaches(self.cfg, block);
            let mut moved = Vec::new();
            for &id in &graph[block].body {
                let op = graph[id].op;
                let always_runs = is_reached && !may_have_stopped;
                let keeps_order = !op.may_trap() || (always_runs && !has_acted);
                if keeps_order
                    && room > 0
                    && !repeats.contains(id)
                    && !graph[id]
                        .args
                        .iter()
                        .any(|&arg| variance.varies(graph, arg))
                    && self.can_move(graph, id, always_runs, writes.as_deref(), &errno_calls)
                {
                    variance.remove(id);
                    moved.push(id);
                    room -= 1;
                } else {
                    may_have_stopped |= op.is_barrier() || op.may_trap();
                    has_acted |= op.has_effect();
                }
            }
            if !moved.is_empty() {
                let is_alone = errno_calls.get() == Some(&Some(1)) && !has_checks;
                for id in std::mem::take(&mut graph[block].body) {
                    let stays = match variance.is_known_to_vary(id) {
                        true => Some(id),
                        false => (errno::is_set_by_call(graph, id) && !is_alone)
                            .then(|| repeats.add(graph, id)),
                    };
                    graph[block].body.extend(stays);
                }
                for &id in &moved {
                    let op = graph[id].op;
                    graph[id].op = op.map_memory(|memory| memory.across_iterations(activation));
                }
                graph[self.data.preheader].body.extend(moved);
                changed = true;
            }
        }
        changed
    }

    /// Whether `id`, whose operands do not vary, can run before the loop.
    fn can_move(
        &self,
        graph: &Graph,
        id: Id,
        always_runs: bool,
        writes: Option<&[Effect]>,
        errno_calls: &OnceCell<Option<usize>>,
    ) -> bool {
        let has_value = !graph[id].ty.is_invalid();
        let errno_calls =
            || *errno_calls.get_or_init(|| errno::unobserved_calls(graph, self.aliases, self.data));
        match graph[id].op {
            op @ Op::Load(_) if op.is_access() => {
                let location = self.aliases.location(graph, id);
                let changes = |write| self.aliases.changes(write, &location);
                (always_runs || is_always_readable(graph, id))
                    && writes.is_some_and(|writes| !writes.iter().any(changes))
            }
            _ if !always_runs => false,
            op if is_division(op) => true,
            Op::Call(_, Callee::Const) => has_value,
            Op::Call(_, Callee::Pure) => has_value && writes.is_some_and(<[_]>::is_empty),
            Op::DomainCheck(_) => errno_calls() == Some(0),
            _ if errno::is_set_by_call(graph, id) => {
                matches!(graph[id].ty, F32 | F64) && errno_calls().is_some()
            }
            Op::Call(_, Callee::Math | Callee::Pow) => has_value,
            _ => false,
        }
    }

    fn promote(&self, graph: &mut Graph) -> bool {
        let mut variance = Variance::in_blocks(graph, &self.data.blocks);
        let mut stores: Vec<Id> = Vec::new();
        for id in self.data.nodes(graph) {
            if graph[id].op.is_barrier() {
                return false;
            }
            if graph[id].op.is_store()
                && !graph[id].op.may_trap()
                && stores.len() < MAX_CELLS
                && !stores.iter().any(|&other| graph.same_place(id, other))
                && !variance.varies(graph, graph[id].args[0])
            {
                stores.push(id);
            }
        }
        let cells: Vec<Cell> = stores
            .iter()
            .filter_map(|&id| self.cell(graph, id))
            .collect();
        let mut exits = Vec::new();
        if cells.iter().any(|cell| cell.sinks) {
            for exit in &self.data.exits {
                exits.push(graph.split_edge(exit.block, exit.index));
            }
        }
        for cell in &cells {
            self.keep_in_variable(graph, cell, &exits);
        }
        !cells.is_empty()
    }

    /// The place that `store` writes, if a register can follow it.
    fn cell(&self, graph: &Graph, store: Id) -> Option<Cell> {
        let location = self.aliases.location_in(graph, self.data, store);
        let (mut is_read, mut is_observed, mut may_trap) = (false, false, false);
        // Whether a store of another class may reuse the place after the last of its own.
        let mut may_be_retyped = false;
        let (mut is_safe, mut is_written) = (is_always_readable(graph, store), false);
        for &block in &self.data.blocks {
            let always_runs = self.data.always_reaches(self.cfg, block);
            for &id in &graph[block].body {
                if !graph[id].op.is_plain_access() || !graph.same_place(id, store) {
                    let effect = self.aliases.effect(graph, id);
                    may_trap |= graph[id].op.may_trap();
                    may_be_retyped |= self.aliases.overwrites(&effect, &location);
                    is_observed |= self.aliases.observes(&effect, &location);
                    if self.aliases.changes(&effect, &location) {
                        return None;
                    }
                } else if graph[id].op.memory() == graph[store].op.memory() {
                    let writes = always_runs && graph[id].op.is_store();
                    is_safe |= always_runs && !may_trap;
                    is_read |= !graph[id].op.is_store();
                    is_written |= writes;
                    may_be_retyped &= !writes;
                } else {
                    // With two classes, neither says alone what else may reach the place.
                    return None;
                }
            }
        }
        // A store that the program might not have made could undo another thread's, and a trap
        // handler must find the stores that it did make.
        let is_private = self.aliases.is_private(&location);
        let sinks = !is_observed
            && !may_be_retyped
            && self.data.exits.len() <= MAX_EXITS
            && (is_private || (is_written && !may_trap));
        (is_safe && (is_read || sinks)).then_some(Cell { store, sinks })
    }

    fn keep_in_variable(&self, graph: &mut Graph, cell: &Cell, exits: &[Block]) {
        let (address, ty) = (graph[cell.store].args[0], graph.accessed_type(cell.store));
        let memory = graph[cell.store].op.memory().expect("a store has a place");
        let memory = memory.across_iterations(graph[self.data.header].hints.activation);
        let variable = graph.variables.push(ty);
        graph.location = graph[cell.store].location;
        let initial = graph.append(self.data.preheader, Op::Load(memory), ty, &[address]);
        ssa::set(graph, self.data.preheader, variable, initial);
        for &block in &self.data.blocks {
            for id in std::mem::take(&mut graph[block].body) {
                if !graph[id].op.is_plain_access() || !graph.same_place(id, cell.store) {
                    graph[block].body.push(id);
                } else if graph[id].op.is_store() {
                    ssa::set(graph, block, variable, graph.accessed_value(id));
                    graph[block].body.extend((!cell.sinks).then_some(id));
                } else {
                    let value = ssa::get(graph, block, variable);
                    graph.replace(id, value);
                }
            }
        }
        for &exit in exits.iter().filter(|_| cell.sinks) {
            let last = ssa::get(graph, exit, variable);
            graph.perform(exit, Op::Store(memory), &[address, last]);
        }
    }
}
