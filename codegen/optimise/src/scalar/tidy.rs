//! The clean-up between passes: constant propagation, dead code elimination and CFG simplification.
//!
//! It carries out replacements, follows branches whose outcome is known, and removes unused nodes,
//! needless parameters and needless blocks.

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Opcode;

use crate::analysis::alias::is_always_readable;
use crate::analysis::cfg::Flow;
use crate::graph::{Block, Exit, Graph, Id, Ids, Op};

/// Each round is linear, and the later ones find little.
const MAX_ROUNDS: usize = 3;
const MAX_PARAM_ROUNDS: usize = 12;
/// A block that passes on more values than this stays, or each edge into it would list them all.
const MAX_REPEATED: usize = 32;

pub fn run(graph: &mut Graph) {
    for _ in 0..MAX_ROUNDS {
        let mut flow = Flow::new(graph);
        replace_cyclic_params(graph, &flow);
        let changed_edges = resolve_blocks(graph, &flow);
        if changed_edges {
            flow = Flow::new(graph);
        }
        remove_unused(graph, &flow);
        let merged_edges = straighten(graph, &flow);
        if !changed_edges && !merged_edges {
            break;
        }
    }
}

/// The one value that `values` hold besides `param` itself.
fn only_value(
    graph: &mut Graph,
    param: Id,
    values: impl Fn(&Graph, usize) -> Option<Id>,
) -> Option<Id> {
    let mut only = None;
    for index in 0.. {
        let Some(value) = values(graph, index) else {
            break;
        };
        let value = graph.current(value);
        if value != param && *only.get_or_insert(value) != value {
            return None;
        }
    }
    only
}

/// Replaces each parameter that gets just one value, even if it also goes round a loop.
fn replace_cyclic_params(graph: &mut Graph, flow: &Flow) {
    if !flow.order.iter().any(|&block| flow.starts_cycle(block)) {
        return;
    }
    for _ in 0..MAX_PARAM_ROUNDS {
        let mut changed = false;
        for &block in &flow.order[1..] {
            let sources = flow.predecessors(block);
            for position in 0..graph[block].params.len() {
                let param = graph[block].params[position];
                let incoming = |graph: &Graph, index: usize| {
                    let source = sources.get(index)?;
                    Some(graph[source.block].edges[source.index].args[position])
                };
                if graph.current(param) == param
                    && let Some(value) = only_value(graph, param, incoming)
                {
                    graph.replace(param, value);
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
    }
}

/// Resolves all operands. Returns whether that changed any edge.
fn resolve_blocks(graph: &mut Graph, flow: &Flow) -> bool {
    graph.begin_round();
    let mut reached = EntitySet::new();
    // The value of each parameter on the edges so far; the parameter itself if they differ.
    let mut incoming = SecondaryMap::<Id, PackedOption<Id>>::with_capacity(graph.node_count());
    let mut changed_edges = false;
    for &block in &flow.order {
        if block != graph.entry && !flow.starts_cycle(block) {
            if !reached.contains(block) {
                continue;
            }
            for param in graph[block].params.clone() {
                let value = incoming[param].expect("a reached block has arguments");
                if value != param && graph.current(param) == param {
                    graph.replace(param, value);
                }
            }
        }
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&id| resolve_pinned(graph, id));
        graph[block].body = body;
        graph.map_exit_values(block, Graph::resolve);
        changed_edges |= decide_exit(graph, block);
        for edge in &graph[block].edges {
            reached.insert(edge.target);
            for (&param, &arg) in graph[edge.target].params.iter().zip(&edge.args) {
                let agrees = incoming[param]
                    .expand()
                    .is_none_or(|earlier| earlier == arg);
                incoming[param] = if agrees { arg } else { param }.into();
            }
        }
    }
    changed_edges
}

/// Returns whether the node stays.
fn resolve_pinned(graph: &mut Graph, id: Id) -> bool {
    if graph.current(id) != id {
        return false;
    }
    graph.resolve_operands(id);
    let op = graph[id].op;
    if op.memory().is_some() && op.may_trap() && cannot_fault(graph, id) {
        graph[id].op = op.without_fault();
    }
    graph.location = graph[id].location;
    let folded = match (graph[id].op, &graph[id].args[..]) {
        (Op::Divide(opcode), &[a, b]) => graph.fold_division(opcode, a, b),
        (Op::CheckedDivide(opcode), &[a, b]) => graph.fold_checked_division(opcode, a, b),
        (Op::Guarded(opcode), args) => graph.fold_guarded(opcode, &Ids::from_slice(args)),
        (op @ Op::Load(_), _) if op.is_plain_access() => graph.fold_load(id),
        (Op::DomainCheck(_), &[operand]) => return !graph.is_never_negative(operand),
        _ => None,
    };
    folded.inspect(|&value| graph.replace(id, value)).is_none()
}

/// What can be read need not be writable, unless it is a stack slot.
fn cannot_fault(graph: &Graph, access: Id) -> bool {
    let (base, _) = graph.split_offset(graph[access].args[0]);
    let is_allowed = !graph[access].op.is_store() || matches!(graph[base].op, Op::Slot(_));
    is_allowed && is_always_readable(graph, access)
}

/// Turns the exit of `block` into a jump if only one edge matters, or frees its test of a negation.
/// Tells whether that changed its edges.
fn decide_exit(graph: &mut Graph, block: Block) -> bool {
    if !matches!(graph[block].exit, Exit::Branch | Exit::Table) {
        return false;
    }
    let operand = graph[block].operands[0];
    let (known, opposite) = (
        graph.as_int(operand),
        graph.as_binary_imm(Opcode::Bxor, operand),
    );
    let data = &mut graph[block];
    let taken = match (data.exit, known) {
        (Exit::Branch, Some(value)) => usize::from(value == 0),
        (_, Some(index)) => Some(index as u32 as usize + 1)
            .filter(|&at| at < data.edges.len())
            .unwrap_or(0),
        _ if data.edges.iter().all(|edge| *edge == data.edges[0]) => 0,
        (Exit::Branch, None) if let Some((opposite, 1)) = opposite => {
            data.operands[0] = opposite;
            data.edges.swap(0, 1);
            return true;
        }
        _ => return false,
    };
    data.jump(data.edges[taken].clone());
    true
}

fn remove_unused(graph: &mut Graph, flow: &Flow) {
    let mut homes = SecondaryMap::<Id, Option<(Block, u32)>>::new();
    let mut waiting: Vec<Id> = graph[graph.entry].params.to_vec();
    for &block in &flow.order {
        for (position, &param) in graph[block].params.iter().enumerate() {
            homes[param] = Some((block, position as u32));
        }
        waiting.extend(
            graph[block]
                .body
                .iter()
                .filter(|&&id| graph[id].op.has_effect()),
        );
        waiting.extend_from_slice(&graph[block].operands);
    }
    let mut used = EntitySet::with_capacity(graph.node_count());
    while let Some(id) = waiting.pop() {
        if !used.insert(id) {
            continue;
        }
        waiting.extend_from_slice(&graph[id].args);
        if let Some((block, position)) = homes[id] {
            let edges = flow
                .predecessors(block)
                .iter()
                .map(|from| &graph[from.block].edges[from.index]);
            waiting.extend(edges.map(|edge| edge.args[position as usize]));
        }
    }
    for &block in &flow.order {
        graph[block].body.retain(|&id| used.contains(id));
        if graph[block]
            .params
            .iter()
            .all(|&param| used.contains(param))
        {
            continue;
        }
        let params = graph[block].params.clone();
        graph[block].params.retain(|param| used.contains(*param));
        for source in flow.predecessors(block) {
            let mut params = params.iter();
            let args = &mut graph[source.block].edges[source.index].args;
            args.retain(|_| params.next().is_some_and(|&param| used.contains(param)));
        }
    }
}

/// Joins blocks that always follow each other and bypasses empty ones. Returns whether that left a
/// branch with nothing to decide.
fn straighten(graph: &mut Graph, flow: &Flow) -> bool {
    let mut entries = SecondaryMap::<Block, usize>::with_capacity(graph.block_count());
    for &block in &flow.order {
        entries[block] = flow.predecessors(block).len();
    }
    let mut decided = false;
    for &block in flow.order.iter().rev() {
        for index in 0..graph[block].edges.len() {
            let middle = graph[block].edges[index].target;
            if can_bypass(graph, flow, block, middle) {
                let onward = graph[middle].edges[0].clone();
                entries[middle] -= 1;
                entries[onward.target] += usize::from(entries[middle] > 0);
                graph[block].edges[index] = onward;
            }
        }
        if let [first, second] = &graph[block].edges[..]
            && first == second
            && matches!(graph[block].exit, Exit::Branch | Exit::Table)
        {
            entries[first.target] -= 1;
            decided |= decide_exit(graph, block);
        }
    }
    for &block in &flow.order {
        while entries[block] > 0 || block == graph.entry {
            let (Exit::Jump, Some(edge)) = (graph[block].exit, graph[block].edges.first()) else {
                break;
            };
            let next = edge.target;
            if entries[next] != 1 || !graph[next].params.is_empty() || flow.starts_cycle(next) {
                break;
            }
            absorb(graph, block, next);
        }
    }
    decided
}

fn can_bypass(graph: &Graph, flow: &Flow, from: Block, middle: Block) -> bool {
    let data = &graph[middle];
    if data.exit != Exit::Jump || !data.body.is_empty() || !data.params.is_empty() {
        return false;
    }
    let target = data.edges[0].target;
    // A loop keeps its header, its preheader and a latch that gathers several edges.
    let shapes_loop = flow.starts_cycle(middle)
        || (flow.starts_cycle(target)
            && !(flow.leads_back(middle, target) && flow.predecessors(middle).len() == 1));
    let marks_cold_edge = data.cold && !graph[from].cold && !graph[target].cold;
    let is_relay = data.edges[0].args.len() > MAX_REPEATED && flow.predecessors(middle).len() > 1;
    !shapes_loop && !marks_cold_edge && !is_relay
}

fn absorb(graph: &mut Graph, block: Block, next: Block) {
    let mut taken = std::mem::take(&mut graph[next]);
    let data = &mut graph[block];
    data.body.append(&mut taken.body);
    data.cold |= taken.cold && taken.edges.is_empty();
    data.take_exit(taken);
}
