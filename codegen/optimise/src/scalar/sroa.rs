//! Scalar replacement of aggregates (SROA), the `promote` pass: keeps stack slots in registers.
//!
//! A slot qualifies if its address is only loaded from and stored to, at constant offsets. It falls
//! into *pieces*, which no access straddles, and each piece becomes a variable.

use std::iter::repeat;

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::types::{I8X16, I64};
use cranelift_codegen::ir::{Opcode, StackSlot, Type};
use rustc_hash::FxHashMap;

use super::{ssa, tidy};
use crate::analysis::cfg::Flow;
use crate::graph::{Block, Flags, Graph, Id, Op, Variable};

/// More pieces than this are an array that is better off in memory.
const MAX_PIECES: usize = 80;
/// Variables times blocks, which bounds the work of SSA construction.
const BUDGET: usize = 1 << 20;
/// Variables so far times the blocks between a slot's accesses, which bounds register allocation.
const LIVE_BUDGET: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Use {
    id: Id,
    start: i64,
    ty: Type,
    /// The number of its block.
    position: usize,
}

impl Use {
    fn end(&self) -> i64 {
        self.start.saturating_add(self.ty.bytes().into())
    }
}

/// Returns whether it promoted anything, which may have freed more slots.
pub fn run(graph: &mut Graph) -> bool {
    if graph.slots.is_empty() {
        return false;
    }
    let flow = Flow::new(graph);
    let mut budget = BUDGET / flow.order.len();
    // The variable of each access, and how many bytes into it the access starts.
    let mut targets: FxHashMap<Id, (Variable, i64)> = FxHashMap::default();
    for mut uses in qualifying_slots(graph, &flow) {
        let span = uses[uses.len() - 1].position - uses[0].position;
        uses.sort_by_key(|access| access.start);
        let mut end = i64::MIN;
        let overlapping = |before: &Use, after: &Use| {
            end = end.max(before.end());
            after.start < end
        };
        let pieces: Vec<&[Use]> = uses.chunk_by(overlapping).collect();
        if pieces.len() > MAX_PIECES.min(budget)
            || (graph.variables.len() + pieces.len()) * span > LIVE_BUDGET
        {
            continue;
        }
        budget -= pieces.len();
        for piece in pieces {
            let Some(ty) = piece_type(piece) else {
                continue;
            };
            let variable = graph.variables.push(ty);
            targets.extend(
                piece
                    .iter()
                    .map(|access| (access.id, (variable, access.start - piece[0].start))),
            );
        }
    }
    if targets.is_empty() {
        return false;
    }
    for &block in &flow.order {
        for id in std::mem::take(&mut graph[block].body) {
            match targets.get(&id) {
                Some(&(variable, offset)) => rewrite(graph, block, id, variable, offset),
                None => graph[block].body.push(id),
            }
        }
    }
    ssa::construct(graph);
    tidy::run(graph);
    true
}

/// The accesses to each slot that has no other use.
fn qualifying_slots(graph: &Graph, flow: &Flow) -> Vec<Vec<Use>> {
    let mut slots = SecondaryMap::<StackSlot, Vec<Use>>::new();
    let mut unexplained = None;
    let mut bases = Vec::new();
    let blocks = flow.order.iter().enumerate();
    for (position, &id) in blocks.flat_map(|(at, &block)| repeat(at).zip(&graph[block].body)) {
        if !graph[id].op.is_plain_access() {
            continue;
        }
        let address = graph[id].args[0];
        let (base, start) = graph.split_offset(address);
        let rounded = rounded_up(graph, base);
        if let Op::Slot(slot) = graph[rounded.map_or(base, |[_, start]| start)].op {
            let counts = unexplained.get_or_insert_with(|| graph.use_counts(&flow.order));
            // Offsets from a rounded address cannot be related to any other use of the slot.
            if rounded.is_some_and(|steps| steps.iter().any(|&step| counts[step] != 1)) {
                continue;
            }
            counts[address] -= 1;
            if address != base && counts[address] == 0 {
                counts[base] -= 1;
            }
            if slots[slot].is_empty() {
                bases.push((slot, base));
            }
            slots[slot].push(Use {
                id,
                start,
                ty: graph.accessed_type(id),
                position,
            });
        }
    }
    let unexplained = unexplained.unwrap_or_default();
    bases.retain(|&(_, base)| unexplained[base] == 0);
    bases
        .iter()
        .map(|&(slot, _)| std::mem::take(&mut slots[slot]))
        .collect()
}

/// The sum and `x` of `(x + c) & mask`, by which a slot gets more alignment than the stack has.
fn rounded_up(graph: &Graph, address: Id) -> Option<[Id; 2]> {
    let (sum, _) = graph.as_binary_imm(Opcode::Band, address)?;
    Some([sum, graph.as_binary_imm(Opcode::Iadd, sum)?.0])
}

/// The type of a variable that can stand for all these accesses.
fn piece_type(piece: &[Use]) -> Option<Type> {
    let size = piece
        .iter()
        .map(Use::end)
        .max()?
        .checked_sub(piece[0].start)?;
    let types = || piece.iter().map(|access| access.ty);
    let is_ordinary =
        |ty: Type| ty.lane_count() == 1 && ty.bits() <= 64 && (ty.is_int() || ty.bits() >= 32);
    if types().all(|ty| ty == piece[0].ty && i64::from(ty.bytes()) == size) {
        Some(piece[0].ty)
    } else if size == 16 {
        let is_whole = |ty: Type| ty.is_vector() && ty.bytes() == 16;
        let fits = |access: &Use| {
            let is_aligned = (access.start - piece[0].start) % i64::from(access.ty.bytes()) == 0;
            is_whole(access.ty) || (is_ordinary(access.ty) && is_aligned)
        };
        // Vectors of bytes are copies, as a rule, and a copied record is no vector.
        let vector = types().find(|&ty| is_whole(ty) && ty != I8X16);
        vector.filter(|_| piece.iter().all(fits))
    } else if size > 8 || !types().all(is_ordinary) {
        None
    } else if types().all(|ty| i64::from(ty.bytes()) == size) {
        // The integer accesses are copies, as a rule.
        types().find(|ty| ty.is_float())
    } else {
        Some(I64)
    }
}

/// Does to `variable` what the access `id` did to memory.
fn rewrite(graph: &mut Graph, block: Block, id: Id, variable: Variable, offset: i64) {
    graph.location = graph[id].location;
    let (whole_type, ty) = (graph.variables[variable], graph.accessed_type(id));
    let is_whole = ty.bits() == whole_type.bits();
    if whole_type.is_vector() && !is_whole {
        return rewrite_lane(graph, block, id, variable, offset);
    }

    let Some(&stored) = graph[id].args.get(1) else {
        let mut bits = ssa::get(graph, block, variable);
        if !is_whole {
            bits = graph.binary_imm(Opcode::Ushr, bits, offset * 8);
            bits = graph.unary(Opcode::Ireduce, ty.as_int(), bits);
        }
        let value = graph.bitcast(ty, bits);
        return graph.replace(id, value);
    };
    let new = if is_whole {
        graph.bitcast(whole_type, stored)
    } else {
        let old = ssa::get(graph, block, variable);
        let field = ((1 << ty.bits()) - 1) << (offset * 8);
        let others = graph.binary_imm(Opcode::Band, old, !field);
        let bits = graph.bitcast(ty.as_int(), stored);
        let wide = graph.unary(Opcode::Uextend, I64, bits);
        let placed = graph.binary_imm(Opcode::Ishl, wide, offset * 8);
        graph.binary(Opcode::Bor, others, placed)
    };
    ssa::set(graph, block, variable, new);
}

/// The same for an access to one lane of a vector.
fn rewrite_lane(graph: &mut Graph, block: Block, id: Id, variable: Variable, offset: i64) {
    let (whole_type, ty) = (graph.variables[variable], graph.accessed_type(id));
    let lanes_type = ty
        .by(16 / ty.bytes())
        .expect("a scalar has a 16-byte vector");
    let lane = (offset / i64::from(ty.bytes())) as u8;
    let old = ssa::get(graph, block, variable);
    let lanes = graph.bitcast(lanes_type, old);
    if let Some(&stored) = graph[id].args.get(1) {
        let new = graph.node(Op::InsertLane(lane), lanes_type, &[lanes, stored]);
        let new = graph.bitcast(whole_type, new);
        ssa::set(graph, block, variable, new);
    } else {
        let value = graph.node(Op::ExtractLane(lane), ty, &[lanes]);
        graph.replace(id, value);
    }
}

/// Marks the parameters that an accumulator is handed on to, once its slot has been promoted.
pub fn mark_accumulators(graph: &mut Graph) {
    let flow = Flow::new(graph);
    let nodes = flow
        .order
        .iter()
        .flat_map(|&block| &graph[block].body)
        .copied();
    let starts: Vec<Id> = nodes
        .filter(|&id| graph[id].op == Op::Accumulator)
        .collect();
    if starts.is_empty() {
        return;
    }
    let mut marked = EntitySet::new();
    for start in starts {
        graph.replace(start, graph[start].args[0]);
        marked.insert(start);
    }
    for &block in &flow.order {
        for edge in graph[block].edges.clone() {
            for (position, &arg) in edge.args.iter().enumerate() {
                let parts = graph.unknown_parts(arg, |id| !graph[id].ty.is_float());
                let uses_marked =
                    |&part: &Id| graph[part].args.iter().any(|&arg| marked.contains(arg));
                if marked.contains(arg) || parts.iter().any(uses_marked) {
                    let param = graph[edge.target].params[position];
                    graph[param].flags |= Flags::REORDER;
                    marked.insert(param);
                }
            }
        }
    }
    tidy::run(graph);
}
