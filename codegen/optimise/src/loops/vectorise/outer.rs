//! Outer-loop vectorisation: the lanes are iterations of the outer loop of a [nest](Shape), and go
//! through its inner loops together.
//!
//! That suits inner loops that go down the columns of a matrix, or in which each step waits for the
//! last. Each lane does its arithmetic in the order of the source, so sums stay exact.
//! [`loops::outer`](crate::loops::outer) has already shown that the lanes are independent.

use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use rustc_hash::FxHashMap;

use super::lockstep::{Lockstep, Subject};
use super::reduction::Reduction;
use super::{WORTHWHILE, cost};
use crate::analysis::induction::Affine;
use crate::analysis::nest::LoopData;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::Variance;
use crate::graph::{Block, Edge, Graph, Id, Ids, Op, Substitution};
use crate::hints::Unroll;
use crate::loops::access::Access;
use crate::loops::counted::{Ending, Prelude, Stage};
use crate::loops::outer::shape::{Reference, Shape};
use crate::loops::{self, remark};
use crate::scalar::tidy;
use crate::target::Target;
use crate::{Pass, Remark};

/// How many vectors of each value a round has at most, and of all values that an inner loop carries.
const MAX_VECTORS: u32 = 4;
const MAX_CARRIED: u32 = 8;
/// An inner loop that costs this much keeps the processor busy with one vector.
const BUSY_COST: u32 = 60;
/// How much arithmetic makes up for an access that goes lane by lane.
const GATHER_COST: u32 = 6;

/// The size in bits of the narrowest element that the inner loops work on.
fn element_bits(graph: &Graph, shape: &Shape) -> Option<u32> {
    let along = shape
        .repeated()
        .filter(|it| it.outer_stride() == Some(it.size));
    let values = along
        .map(|it| graph.accessed_value(it.id))
        .chain(inner_carried(graph, shape));
    let types = values.map(|id| graph[id].ty);
    types
        .filter(|&ty| graph.target.vector_of(ty).is_some())
        .map(|ty| ty.bits())
        .min()
}

fn inner_carried(graph: &Graph, shape: &Shape) -> impl Iterator<Item = Id> {
    shape.inners.iter().flat_map(|inner| {
        let params = graph[inner.inductions.data.header].params.iter().copied();
        params.filter(|&param| inner.inductions.get(param).is_none())
    })
}

fn inner_cost(graph: &Graph, blocks: impl Iterator<Item = Block>) -> u32 {
    let of_block = |block: Block| {
        let data = &graph[block];
        let back = data.edges.iter().find(|edge| edge.target == block);
        cost(
            graph,
            &data.params,
            &data.body,
            back.map_or(&[], |edge| &edge.args),
        )
    };
    blocks.map(of_block).sum()
}

fn inner_blocks(shape: &Shape) -> impl Iterator<Item = Block> {
    shape
        .inners
        .iter()
        .map(|inner| inner.inductions.data.header)
}

fn is_gathered(reference: &&Reference) -> bool {
    let stride = reference.outer_stride();
    stride != Some(reference.size) && (stride != Some(0) || reference.is_store)
}

/// The most lanes that any target would use for the nest, if vectors suit its outer loop better
/// than its inner ones.
pub fn most_lanes(graph: &Graph, shape: &Shape) -> Option<u32> {
    let hints = graph[shape.outer.data.header].hints;
    let bits = element_bits(graph, shape).filter(|_| !hints.scalar)?;
    let is_wanted = hints.independent > 1
        || shape
            .repeated()
            .any(|it| !it.is_dense(it.inner_stride()) && !is_gathered(&it))
        || (shape.inners.iter()).any(|inner| shape.is_chained(graph, inner));
    let gathered = shape.repeated().filter(is_gathered).count() as u32;
    let accesses: u32 = shape.repeated().map(|it| 1 + u32::from(it.is_store)).sum();
    let arithmetic = inner_cost(graph, inner_blocks(shape)).saturating_sub(accesses);
    let pays = is_wanted
        && gathered * GATHER_COST <= arithmetic
        && shape.outer.may_reach(graph, 128 / bits)
        && shape.carried().count() <= MAX_CARRIED as usize
        && reductions(graph, shape).is_some();
    pays.then_some(MAX_VECTORS * Target::WIDE.vector_bits / bits)
}

/// For each value that the outer loop carries: the reduction that it is, or none if the lanes can
/// work it out one after another at the end of a round.
fn reductions(graph: &Graph, shape: &Shape) -> Option<Vec<Option<Reduction>>> {
    let (outer, data) = (&shape.outer, shape.outer.data);
    let classify = |(param, position): (Id, usize)| {
        let links = shape.reached_from(graph, vec![param]);
        if links.iter().any(|&link| graph[link].op != Op::Param) {
            return None;
        }
        let next = outer.nexts[position];
        let (mut ends, mut observers) = (vec![next], Vec::new());
        for &block in &data.blocks {
            observers.extend(&graph[block].operands);
            let edges = graph[block].edges.iter().filter(|_| block != data.latch);
            let passed = edges.flat_map(|edge| graph[edge.target].params.iter().zip(&edge.args));
            ends.extend(
                passed
                    .filter(|pair| links.contains(pair.0))
                    .map(|pair| pair.1),
            );
        }
        let others = (0..).zip(&outer.nexts).filter(|other| other.0 != position);
        observers.extend(others.map(|other| other.1));
        observers.extend(outer.exit.args.iter().filter(|&&result| result != next));
        let is_alone = links.iter().all(|&link| graph[link].ty == graph[param].ty)
            && shape.carried().all(|(other, _)| {
                other == param || {
                    let others = shape.reached_from(graph, vec![other]);
                    !links.iter().any(|link| others.contains(link))
                }
            });
        let reduction = Reduction::through(graph, &links, &ends, &observers).filter(|_| is_alone);
        (reduction.is_some() || links.len() == 1).then_some(reduction)
    };
    shape.carried().map(classify).collect()
}

/// Vectorises the outer loops that are marked as fit for it. Returns a remark for each.
pub fn run(graph: &mut Graph) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let is_marked = |graph: &Graph, data: &LoopData| {
        let hints = graph[data.header].hints;
        hints.lockstep > 0 && !hints.scalar
    };
    let target = graph.target;
    let needs_tidying = loops::outer::for_each_shape(graph, is_marked, |graph, _, _, shape| {
        let data = shape.outer.data;
        let is_wide = graph[data.header].hints.is_wide;
        graph.target = if is_wide { Target::WIDE } else { target };
        if let Some(lanes) = vectorise(graph, shape) {
            let (pass, proviso) = match is_wide {
                true => (Pass::Wide, ", where there is AVX2"),
                false => (Pass::Vectorise, ""),
            };
            let message = format!("outer loop vectorised with {lanes} lanes{proviso}");
            remarks.push(remark(graph, data, pass, true, message));
            loops::outer::retire(graph, shape);
        } else {
            graph[data.header].hints.lockstep = 0;
        }
        graph.target = target;
    });
    if needs_tidying {
        tidy::run(graph);
    }
    remarks
}

/// Puts vector stages before the outer loop, and returns the lanes of the first.
fn vectorise(graph: &mut Graph, shape: &Shape) -> Option<u32> {
    let hints = graph[shape.outer.data.header].hints;
    let fits = |lanes: u32| lanes <= hints.lockstep && shape.outer.may_reach(graph, lanes);
    let bits = element_bits(graph, shape)?;
    let mut widths = [graph.target.vector_bits / bits, 128 / bits].into_iter();
    let fewest = widths.find(|&lanes| fits(lanes))?;
    let scalar = inner_cost(graph, inner_blocks(shape));
    let carried: u32 = inner_carried(graph, shape)
        .map(|id| graph[id].ty.bits() / bits)
        .sum();
    let vectors = match shape.repeated().any(|it| is_gathered(&it)) {
        true => 4 / fewest,
        false => (MAX_CARRIED / carried.max(1)).min(BUSY_COST / scalar.max(1)),
    };
    let most = (0..=vectors.clamp(1, MAX_VECTORS).ilog2()).map(|doublings| fewest << doublings);
    let most = most.rev().find(|&lanes| fits(lanes))?;

    let reductions = reductions(graph, shape)?;
    let mut prelude = Prelude::new(graph, &shape.outer);
    let has_second = most > fewest && hints.unroll != Unroll::By(1);
    for lanes in [most].into_iter().chain(has_second.then_some(fewest)) {
        let stage = prelude.begin_stage(graph, lanes);
        let copies = shape.new_blocks(graph, stage.header);
        let ending = fill(graph, shape, &reductions, &stage, &copies, lanes)?;
        let cost = inner_cost(graph, inner_blocks(shape).map(|block| copies[&block]));
        if cost * 100 > scalar * lanes * WORTHWHILE {
            return None;
        }
        prelude.end_stage(graph, stage, ending);
    }
    prelude.attach(graph);
    Some(most)
}

fn fill(
    graph: &mut Graph,
    shape: &Shape,
    reductions: &[Option<Reduction>],
    stage: &Stage,
    copies: &FxHashMap<Block, Block>,
    lanes: u32,
) -> Option<Ending> {
    let outer = &shape.outer;
    let carried = || shape.carried().zip(reductions);
    let inductions = outer.inductions.all.iter();
    let steps = inductions
        .map(|it| (it.param, it.step.build(graph)))
        .collect();
    let serial =
        carried().filter_map(|((param, _), reduction)| reduction.is_none().then_some(param));
    let subject = Subject {
        counted: outer,
        nexts: &outer.nexts,
        steps: &steps,
        rare: &FxHashMap::default(),
        varying: shape.varying(graph, false),
        serial: Variance::of(serial),
    };
    let mut uniform = Substitution::new(&[], &[]);
    let mut group = Lockstep::new(graph, subject, stage, &mut uniform, lanes, 0);
    for ((param, position), reduction) in carried() {
        let entering = stage.entering[position];
        let Some(reduction) = reduction else {
            let first = stage.carry(group.graph, entering);
            group.set_lane(param, 0, first);
            continue;
        };
        let ty = group.vector_type(group.graph[param].ty)?;
        let initial = reduction.initial(group.graph, ty, entering);
        let parts = (0..lanes / ty.lane_count()).map(|_| stage.carry(group.graph, initial));
        let parts = parts.collect();
        group.set_vectors(param, parts);
    }
    let mut writer = Writer {
        shape,
        copies,
        group,
    };
    for &block in &outer.data.blocks {
        writer.block(block)?;
    }

    let mut group = writer.group;
    let mut ending = Ending {
        latch: copies[&outer.data.latch],
        carried: Ids::new(),
        values: stage.entering.clone(),
        results: outer.exit.args.clone(),
    };
    for ((_, position), reduction) in carried() {
        let (next, value) = (outer.nexts[position], &mut ending.values[position]);
        if let Some(reduction) = reduction {
            let parts = group.vector(next)?;
            *value = reduction.finish(group.graph, &parts, *value);
            ending.carried.extend(parts);
        } else {
            *value = group.last_lane(next)?;
            ending.carried.push(*value);
        }
    }
    // The stage itself fills in the results that are next values.
    for result in (ending.results.iter_mut()).filter(|result| !outer.nexts.contains(result)) {
        *result = group.last_lane(*result)?;
    }
    Some(ending)
}

/// Copies the blocks of a nest, with all lanes in each.
struct Writer<'a> {
    shape: &'a Shape<'a>,
    copies: &'a FxHashMap<Block, Block>,
    group: Lockstep<'a>,
}

/// What stands for a block's parameter in the copy.
enum Form {
    Uniform,
    Vectors(Type),
    Lanes,
}

impl Writer<'_> {
    fn form(&mut self, param: Id) -> Form {
        let counts = (self.shape.inners.iter()).any(|inner| inner.inductions.get(param).is_some());
        match self.group.vector_type(self.group.graph[param].ty) {
            _ if !self.group.varies(param) => Form::Uniform,
            Some(ty) if !counts => Form::Vectors(ty),
            _ => Form::Lanes,
        }
    }

    /// How often `block` runs in a row, if it is an inner loop.
    fn trips(&self, block: Block) -> Option<Id> {
        let mut inners = self.shape.inners.iter();
        let inner = inners.find(|inner| inner.inductions.data.header == block)?;
        Some(inner.trips)
    }

    fn block(&mut self, block: Block) -> Option<()> {
        let (data, copy) = (self.shape.outer.data, self.copies[&block]);
        let old = self.group.graph[block].clone();
        self.group.block = copy;
        for &param in old.params.iter().filter(|_| block != data.header) {
            self.add_param(param);
        }
        // Each inner loop gets a counter from 0, in terms of which its addresses are known.
        let trips = self.trips(block);
        let counter = trips.map(|_| self.group.graph.add_param(copy, I64));
        for &id in &old.body {
            self.node(id, counter)?;
        }
        if block == data.latch {
            return Some(());
        }
        let mut edges = old.edges.clone();
        for edge in &mut edges {
            *edge = self.edge(edge)?;
        }
        let Some((trips, counter)) = trips.zip(counter) else {
            let operands = old.operands.iter().map(|&id| self.group.uniform(id));
            self.group.graph[copy].operands = operands.collect::<Option<_>>()?;
            self.group.graph[copy].edges = edges;
            return Some(());
        };
        let graph = &mut *self.group.graph;
        edges.sort_by_key(|edge| edge.target != copy);
        let (exit, mut back) = edges.pop().zip(edges.pop())?;
        graph.location = old.location;
        let next = graph.add_imm(counter, 1);
        *back.args.last_mut()? = next;
        let goes_on = graph.icmp(IntCC::NotEqual, next, trips);
        graph[copy].branch(goes_on, back, exit);
        let hints = &mut graph[copy].hints;
        (hints.scalar, hints.unroll, hints.is_spare) = (true, Unroll::By(1), true);
        Some(())
    }

    fn add_param(&mut self, param: Id) {
        let (form, group) = (self.form(param), &mut self.group);
        let (block, ty) = (group.block, group.graph[param].ty);
        match form {
            Form::Uniform => {
                let new = group.graph.add_param(block, ty);
                group.set_uniform(param, new);
            }
            Form::Vectors(ty) => {
                let parts =
                    (0..group.lanes / ty.lane_count()).map(|_| group.graph.add_param(block, ty));
                let parts = parts.collect();
                group.set_vectors(param, parts);
            }
            Form::Lanes => {
                for lane in 0..group.lanes {
                    let new = group.graph.add_param(block, ty);
                    group.set_lane(param, lane, new);
                }
            }
        }
    }

    fn edge(&mut self, edge: &Edge) -> Option<Edge> {
        let mut copy = Edge::new(self.copies[&edge.target], &[]);
        for (param, &arg) in
            (self.group.graph[edge.target].params.clone().into_iter()).zip(&edge.args)
        {
            match self.form(param) {
                Form::Uniform => copy.args.push(self.group.uniform(arg)?),
                Form::Vectors(_) => copy.args.extend(self.group.vector(arg)?),
                Form::Lanes => copy.args.extend(self.group.all_lanes(arg)?),
            }
        }
        let counts = self.trips(edge.target).is_some();
        copy.args
            .extend(counts.then(|| self.group.graph.constant(I64, 0)));
        Some(copy)
    }

    fn node(&mut self, id: Id, counter: Option<Id>) -> Option<()> {
        let group = &mut self.group;
        let reference = self.shape.references.iter().find(|it| it.id == id);
        let Some(reference) = reference.filter(|_| group.varies(id)) else {
            return group.other(id);
        };
        let down = Polynomial::product(counter.into_iter().collect(), 1);
        let access = Access {
            id,
            is_store: reference.is_store,
            size: reference.size,
            location: reference.location,
            affine: reference.walk.as_ref().map(|walk| Affine {
                start: walk.start.clone().plus(&walk.inner.times(&down), 1),
                stride: walk.outer.clone(),
                pointer: walk.pointer,
            }),
        };
        group.records.loads.clear();
        group.access(&[], &access)
    }
}
