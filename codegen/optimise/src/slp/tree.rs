//! Grows an SLP tree bottom-up from a group of stores.
//!
//! Where every lane has the same operation, one vector operation does them, and its operands are
//! the next level. So `a[0] + b[0]` and `a[1] + b[1]` become one sum of two vector loads. Where the
//! lanes differ, the tree ends, and the scalars are gathered into a vector.

use cranelift_codegen::ir::Opcode::{self, Bxor, Fadd, Fmul, Fsub, Iadd, Imul};
use cranelift_codegen::ir::{Type, types};
use rustc_hash::FxHashMap;

use super::timeline::{Timeline, distance, is_lane_load, packs};
use crate::graph::{Graph, Id, Ids, Memory, Op};
use crate::hints::Access;
use crate::loops::vectorise::convert;

/// Below this many levels, scalars are gathered as they are.
const MAX_HEIGHT: u32 = 48;
/// How many levels decide the order of a sum's or a product's operands.
const LOOK_AHEAD: u32 = 2;

pub struct Grower<'a> {
    timeline: &'a Timeline<'a>,
    /// The number of loops around the block.
    depth: u8,
    vectors: FxHashMap<Ids, Id>,
    /// Vector loads, each with the position that it follows.
    loads: Vec<(usize, Id)>,
}

impl<'a> Grower<'a> {
    pub fn new(timeline: &'a Timeline<'a>, depth: u8) -> Self {
        Self {
            timeline,
            depth,
            vectors: FxHashMap::default(),
            loads: Vec::new(),
        }
    }

    pub fn into_loads(self) -> Vec<(usize, Id)> {
        self.loads
    }

    /// A store, in no block yet, that does the work of `stores`.
    pub fn store(&mut self, graph: &mut Graph, stores: &[Id]) -> Id {
        let ty = packs(graph, stores[0]).expect("only such stores are grouped");
        graph.location = graph[stores[0]].location;
        let values: Ids = stores.iter().map(|&store| graph[store].args[1]).collect();
        let args = [graph[stores[0]].args[0], self.vector(graph, ty, &values, 0)];
        self.access(graph, Op::Store, stores, types::INVALID, &args)
    }

    fn access(
        &self,
        graph: &mut Graph,
        op: fn(Memory) -> Op,
        lanes: &[Id],
        ty: Type,
        args: &[Id],
    ) -> Id {
        let classes = lanes.iter().filter_map(|&id| graph[id].op.memory());
        let classes = classes.map(|memory| memory.access);
        let common = classes.reduce(|a, b| if a == b { a } else { Access::ANY });
        let memory = Memory {
            access: common.unwrap_or_default(),
            ..Memory::default()
        };
        let access = graph.pinned(op(memory), ty, args);
        graph[access].depth = self.depth;
        access
    }

    fn vector(&mut self, graph: &mut Graph, ty: Type, lanes: &[Id], height: u32) -> Id {
        if let Some(&known) = self.vectors.get(lanes) {
            return known;
        }
        let differ = lanes.iter().any(|&lane| lane != lanes[0]);
        let vary = lanes.iter().any(|&lane| graph[lane].depth >= self.depth);
        let reversed: Ids = lanes.iter().rev().copied().collect();
        let vector = if !differ || !vary || height == MAX_HEIGHT {
            None
        } else if let Some(vector) = self.load(graph, ty, lanes) {
            Some(vector)
        } else if let Some(vector) = self.load(graph, ty, &reversed) {
            Some(convert::reverse(graph, vector))
        } else {
            self.operation(graph, ty, lanes, height)
        };
        let vector = vector.unwrap_or_else(|| gather(graph, ty, lanes));
        self.vectors.insert(lanes.into(), vector);
        vector
    }

    /// The vector for `lanes`, if there is one already or one load gives it.
    fn load(&mut self, graph: &mut Graph, ty: Type, lanes: &[Id]) -> Option<Id> {
        if let Some(&known) = self.vectors.get(lanes) {
            return Some(known);
        }
        if !lanes.is_sorted_by(|&a, &b| are_adjacent_loads(graph, a, b)) {
            return None;
        }
        let position = self.timeline.meeting_place(graph, lanes)?;
        let address = graph[lanes[0]].args[0];
        let load = self.access(graph, Op::Load, lanes, ty, &[address]);
        self.loads.push((position, load));
        self.vectors.insert(lanes.into(), load);
        Some(load)
    }

    fn operation(&mut self, graph: &mut Graph, ty: Type, lanes: &[Id], height: u32) -> Option<Id> {
        let op = graph[lanes[0]].op;
        let is_uniform = lanes.iter().all(|&lane| graph[lane].op == op);
        let is_arithmetic = !matches!(op, Op::Icmp(_) | Op::Fcmp(_));
        let is_mixed_sum = !is_uniform && lanes.iter().all(|&lane| is_sum(graph[lane].op));
        if !(is_mixed_sum
            || is_uniform && is_arithmetic && convert::is_lanewise(op, ty.lane_type()))
        {
            return None;
        }
        let rows = operands(graph, lanes);
        let column = |index: usize| {
            let column: Ids = rows.iter().map(|row| row[index]).collect();
            self.vector(graph, ty, &column, height + 1)
        };
        let args: Ids = (0..rows[0].len()).map(column).collect();
        if is_uniform {
            return Some(graph.node(op, ty, &args));
        }
        // Subtracting is adding the opposite.
        let sign = |&lane: &Id| {
            let subtracts = graph[lane].op == Op::Pure(Fsub);
            graph.float_constant(ty.lane_type(), if subtracts { -0.0 } else { 0.0 })
        };
        let signs: Ids = lanes.iter().map(sign).collect();
        let signs = gather(graph, ty, &signs);
        let addend = graph.binary(Bxor, args[1], signs);
        Some(graph.binary(Fadd, args[0], addend))
    }
}

fn gather(graph: &mut Graph, ty: Type, lanes: &[Id]) -> Id {
    convert::pack(graph, ty, lanes)[0]
}

fn is_sum(op: Op) -> bool {
    matches!(op, Op::Pure(Fadd | Fsub))
}

fn commutes(op: Op) -> bool {
    use Opcode::{Band, Bor};
    matches!(op, Op::Pure(Fadd | Fmul | Iadd | Imul | Band | Bor | Bxor))
}

fn are_adjacent_loads(graph: &Graph, a: Id, b: Id) -> bool {
    is_lane_load(graph, a)
        && is_lane_load(graph, b)
        && distance(graph, a, b) == Some(graph[a].ty.bytes().into())
}

/// The operands of each lane, swapped where that makes them more like those of the lane before.
fn operands(graph: &Graph, lanes: &[Id]) -> Vec<Ids> {
    let mut rows: Vec<Ids> = lanes.iter().map(|&lane| graph[lane].args.clone()).collect();
    for index in 1..rows.len() {
        let movable = [index, 0].into_iter().take(if index == 1 { 2 } else { 1 });
        let mut movable = movable.filter(|&lane| commutes(graph[lanes[lane]].op));
        if let Some(lane) = movable.next() {
            let [straight, crossed] = pairings(graph, &rows[index - 1], &rows[index], LOOK_AHEAD);
            if crossed > straight {
                rows[lane].swap(0, 1);
            }
        }
    }
    rows
}

/// How alike two pairs of operands are, as they stand and with one pair swapped.
fn pairings(graph: &Graph, a: &[Id], b: &[Id], levels: u32) -> [u32; 2] {
    [0, 1].map(|swap| {
        likeness(graph, a[0], b[swap], levels) + likeness(graph, a[1], b[1 - swap], levels)
    })
}

/// How cheaply `a` and `b` become neighbouring lanes.
fn likeness(graph: &Graph, a: Id, b: Id, levels: u32) -> u32 {
    let (left, right) = (&graph[a], &graph[b]);
    let is_alike = left.op == right.op || (is_sum(left.op) && is_sum(right.op));
    match (left.op, right.op) {
        _ if are_adjacent_loads(graph, a, b) => 8,
        _ if a == b || are_adjacent_loads(graph, b, a) => 6,
        (Op::Const(_), Op::Const(_)) => 6,
        (Op::Pure(_), _) if is_alike && levels > 0 && left.args.len() == 2 => {
            let [straight, crossed] = pairings(graph, &left.args, &right.args, levels - 1);
            2 + straight.max(crossed)
        }
        _ => u32::from(is_alike),
    }
}
