//! Joins pairs of 128-bit operations, which is how a front end must write those of 256 bits.
//!
//! This is SLP with vectors for lanes. Pairs start from accesses to neighbouring addresses, and
//! spread to their users and their operands. Each half is then replaced by a half of the whole.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Opcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::cfg::Flow;
use crate::analysis::nest::LoopData;
use crate::analysis::variance;
use crate::graph::{Block, Graph, Id, Ids, Op, vector_type};
use crate::loops::vectorise::convert;
use crate::scalar::tidy;

/// Below this many levels, halves are joined as they are.
const MAX_DEPTH: u32 = 200;
/// How many accesses apart two halves may be loaded.
const WINDOW: usize = 8;

/// The low half, and the high one.
type Pair = [Id; 2];

/// Whether the loop computes with 128-bit vectors that lie side by side.
pub fn pays(graph: &Graph, data: &LoopData) -> bool {
    let has_pairs = |&block: &Block| !neighbours(graph, block).is_empty();
    let computes = |id: Id| is_halfwise(graph, id) && graph[id].op != Op::Pure(Bitcast);
    data.blocks.iter().any(has_pairs)
        && (variance::members(graph, &data.blocks).into_iter()).any(computes)
}

/// The accesses of `block` that one of 256 bits can replace, at the place of either.
fn neighbours(graph: &Graph, block: Block) -> Vec<Pair> {
    let body = graph[block].body.iter().copied();
    let accesses: Vec<Id> = body.filter(|&id| graph[id].op.is_access()).collect();
    let place = |id: Id| {
        let ty = graph.accessed_type(id);
        let (base, offset) = graph.split_offset(graph[id].args[0]);
        let is_half = ty.is_vector() && ty.bits() == 128 && graph.access_mask(id).is_none();
        is_half.then_some(((base, ty, graph[id].op.is_store()), offset))
    };
    let (mut pairs, mut taken) = (Vec::new(), FxHashSet::default());
    for (position, &first) in accesses.iter().enumerate() {
        let Some((key, offset)) = place(first).filter(|_| !taken.contains(&first)) else {
            continue;
        };
        let later = accesses[position + 1..].iter().copied();
        let reach: Ids = match graph[first].op.is_store() {
            true => later.take(1).collect(),
            false => (later
                .take(WINDOW)
                .take_while(|&id| !graph[id].op.is_store()))
            .collect(),
        };
        let beside = |second: Id| {
            let (other_key, other) = place(second).filter(|_| !taken.contains(&second))?;
            match other.wrapping_sub(offset) {
                16 if key == other_key => Some([first, second]),
                -16 if key == other_key => Some([second, first]),
                _ => None,
            }
        };
        if let Some(pair) = reach.into_iter().find_map(beside) {
            taken.extend(pair);
            pairs.push(pair);
        }
    }
    pairs
}

/// Whether the 256-bit form of a 128-bit operation does the same to each half.
fn is_halfwise(graph: &Graph, id: Id) -> bool {
    let node = &graph[id];
    let is_listed = match node.op {
        Op::Pure(Bitcast) => graph[node.args[0]].ty.is_vector(),
        Op::Pure(FcvtFromSint | X86Cvtt2dq) => node.ty.lane_bits() == 32,
        Op::Pure(Bitselect | Ishl | Ushr | Sshr | Floor | Ceil | Trunc | Nearest)
        | Op::Pure(SaddSat | UaddSat | SsubSat | UsubSat | AvgRound)
        | Op::Pure(Blendv | X86Pshufb | X86Pmaddubsw | X86Pmulhrsw | IaddPairwise)
        | Op::Fcmp(_)
        | Op::Shuffle(_)
        | Op::DotPairs => true,
        op => convert::is_lanewise(op, node.ty.lane_type()),
    };
    is_listed && node.ty.is_vector() && node.ty.bits() == 128
}

/// When a value can be computed. Both halves of a pair must have the same rank: whatever uses one
/// will wait for the operands of both.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Rank {
    /// The last group of pinned nodes that it needs. A group lies in one block, and ends at a store
    /// or where one of its values is used.
    group: u32,
    /// The longest chain of floating nodes below it, so that no pair comes to depend on itself.
    height: u32,
}

fn ranks(graph: &Graph, flow: &Flow) -> SecondaryMap<Id, Rank> {
    let (mut ranks, mut known) = (SecondaryMap::<Id, Rank>::new(), EntitySet::new());
    let mut group_of = |ranks: &mut SecondaryMap<Id, Rank>, root: Id| {
        for id in graph.unknown_parts(root, |id| known.contains(id) || graph.is_constant(id)) {
            for &arg in &graph[id].args {
                ranks[id].group = ranks[id].group.max(ranks[arg].group);
                ranks[id].height = ranks[id].height.max(ranks[arg].height + 1);
            }
            known.insert(id);
        }
        ranks[root].group
    };
    let mut group = 0;
    for &block in &flow.order {
        group += 1;
        for id in graph[block].pinned() {
            let needed = (graph[id].args.iter()).map(|&arg| group_of(&mut ranks, arg));
            group += u32::from(needed.max() == Some(group) || graph[id].op.is_store());
            ranks[id].group = group;
        }
        for value in graph[block].exit_values() {
            group_of(&mut ranks, value);
        }
    }
    ranks
}

struct Pairing {
    flow: Flow,
    /// The block of each parameter and access.
    homes: FxHashMap<Id, Block>,
    ranks: SecondaryMap<Id, Rank>,
    loads: FxHashSet<Pair>,
    wholes: FxHashMap<Pair, Id>,
    /// The pairs that have been replaced, and their halves.
    made: Vec<Pair>,
    paired: FxHashSet<Id>,
    /// The whole parameters that their edges do not pass yet, in order.
    unfilled: Vec<(Block, [usize; 2])>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::new(graph);
    let accesses = (flow.order.iter()).flat_map(|&block| neighbours(graph, block));
    let (stores, loads): (Vec<Pair>, _) = accesses.partition(|pair| graph[pair[0]].op.is_store());
    if stores.is_empty() && loads.is_empty() {
        return;
    }
    let mut used = graph.used_nodes(&flow.order);
    used.retain(|&id| graph[id].op.floats());
    let homes =
        (flow.order.iter()).flat_map(|&block| graph[block].pinned().map(move |id| (id, block)));
    let mut this = Pairing {
        homes: homes.collect(),
        ranks: ranks(graph, &flow),
        flow,
        loads: loads.iter().copied().collect(),
        wholes: FxHashMap::default(),
        made: Vec::new(),
        paired: FxHashSet::default(),
        unfilled: Vec::new(),
    };
    for pair in stores {
        this.store(graph, pair);
    }
    for pair in this.users(graph, &used, loads) {
        this.whole(graph, pair, 0);
    }
    this.fill_edges(graph);
    tidy::run(graph);
}

impl Pairing {
    fn are_alike(&self, graph: &Graph, [low, high]: Pair) -> bool {
        let operands = graph[low].args.iter().zip(&graph[high].args);
        let fits = |(&a, &b): (&Id, &Id)| {
            graph[a].ty == graph[b].ty && (a == b || graph[a].ty.is_vector())
        };
        low != high
            && is_halfwise(graph, low)
            && (graph[low].op, graph[low].ty) == (graph[high].op, graph[high].ty)
            && self.ranks[low] == self.ranks[high]
            && operands.into_iter().all(fits)
    }

    /// The pairs that the halves of `loads`, or of a pair so far, lead to, by way of like operations.
    fn users(&self, graph: &Graph, used: &[Id], loads: Vec<Pair>) -> Vec<Pair> {
        let mut users: FxHashMap<(Id, usize), Ids> = FxHashMap::default();
        for &id in used.iter().filter(|&&id| is_halfwise(graph, id)) {
            for (position, &arg) in graph[id].args.iter().enumerate() {
                users.entry((arg, position)).or_default().push(id);
            }
        }
        let (mut pairs, mut taken) = ([&loads[..], &self.made].concat(), self.paired.clone());
        let (seeds, mut next) = (pairs.len(), 0);
        while let Some(&[low, high]) = pairs.get(next) {
            for position in 0..3 {
                let of = |half: Id| users.get(&(half, position)).into_iter().flatten().copied();
                for first in of(low) {
                    let fits = |second: &Id| {
                        !taken.contains(&first)
                            && !taken.contains(second)
                            && self.are_alike(graph, [first, *second])
                    };
                    if let Some(second) = of(high).find(fits) {
                        taken.extend([first, second]);
                        pairs.push([first, second]);
                    }
                }
            }
            next += 1;
        }
        pairs.split_off(seeds)
    }

    fn store(&mut self, graph: &mut Graph, pair: Pair) {
        let values = pair.map(|store| graph.accessed_value(store));
        let value = self.whole(graph, values, 0);
        if graph[value].op != Op::Join {
            // The later one stays, as both values are there by then.
            let (address, body) = (
                graph[pair[0]].args[0],
                &mut graph[self.homes[&pair[0]]].body,
            );
            let earlier = body.iter().position(|id| pair.contains(id));
            let dropped = body.remove(earlier.expect("the stores are in their block"));
            graph[pair[usize::from(dropped == pair[0])]].args = Ids::from_slice(&[address, value]);
        }
    }

    /// The 256-bit vector with these halves.
    fn whole(&mut self, graph: &mut Graph, pair: Pair, depth: u32) -> Id {
        if let Some(&whole) = self.wholes.get(&pair) {
            return whole;
        }
        let is_free = depth < MAX_DEPTH && !pair.iter().any(|half| self.paired.contains(half));
        let made = is_free.then(|| self.make(graph, pair, depth)).flatten();
        let whole = made.unwrap_or_else(|| join(graph, pair));
        if made.is_some() {
            self.made.push(pair);
            for (old, new) in pair.into_iter().zip(graph.halves(whole)) {
                graph.replace(old, new);
                self.paired.insert(old);
            }
        }
        self.wholes.insert(pair, whole);
        whole
    }

    fn make(&mut self, graph: &mut Graph, pair: Pair, depth: u32) -> Option<Id> {
        let (low, high) = (graph[pair[0]].clone(), graph[pair[1]].clone());
        let ty = vector_type(low.ty.lane_type(), 256);
        let [home, other_home] = pair.map(|half| self.homes.get(&half).copied());
        if self.loads.contains(&pair) {
            graph.location = low.location;
            let load = graph.pinned(low.op, ty, &low.args);
            let body = &mut graph[home?].body;
            body.insert(body.iter().position(|id| pair.contains(id))?, load);
            return Some(load);
        } else if [low.op, high.op] == [Op::Param; 2] && home == other_home && pair[0] != pair[1] {
            let params = &graph[home?].params;
            let [low, high] = pair.map(|half| params.iter().position(|&param| param == half));
            self.unfilled.push((home?, [low?, high?]));
            return Some(graph.add_param(home?, ty));
        } else if !self.are_alike(graph, pair) {
            return None;
        }
        let operand = |(&a, &b): (&Id, &Id)| match graph[a].ty.is_vector() {
            true => self.whole(graph, [a, b], depth + 1),
            false => a,
        };
        let args: Ids = low.args.iter().zip(&high.args).map(operand).collect();
        graph.location = low.location;
        let Op::Shuffle(mask) = low.op else {
            return Some(graph.node(low.op, ty, &args));
        };
        let bytes = graph.output.dfg.immediates[mask].as_slice();
        let half = |start: u8| bytes.iter().map(move |at| at / 16 * 32 + at % 16 + start);
        let bytes = half(0).chain(half(16)).collect();
        Some(graph.shuffle_bytes(ty, args[0], args[1], bytes))
    }

    fn fill_edges(&mut self, graph: &mut Graph) {
        let mut next = 0;
        while let Some(&(block, positions)) = self.unfilled.get(next) {
            for source in self.flow.predecessors(block).to_vec() {
                let args = &graph[source.block].edges[source.index].args;
                let whole = self.whole(graph, positions.map(|position| args[position]), 0);
                graph[source.block].edges[source.index].args.push(whole);
            }
            next += 1;
        }
    }
}

fn join(graph: &mut Graph, [low, high]: Pair) -> Id {
    if let (Op::Bytes(first), Op::Bytes(second)) = (graph[low].op, graph[high].op) {
        let halves = [first, second].map(|half| graph.output.dfg.constants.get(half).as_slice());
        let (ty, bytes) = (vector_type(graph[low].ty.lane_type(), 256), halves.concat());
        return graph.vector_constant(ty, bytes.into());
    }
    match graph.as_unary(Splat, low).filter(|_| low == high) {
        Some(lane) => graph.unary(Splat, vector_type(graph[lane].ty, 256), lane),
        None => graph.join(low, high),
    }
}
