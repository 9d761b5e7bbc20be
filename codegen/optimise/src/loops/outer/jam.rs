//! Unroll-and-jam: several iterations of an outer loop share one run of each inner loop.
//!
//! What they all load is then loaded once, and what they all update, such as a row of a matrix
//! product, stays in a register from one to the next. Their chains of dependent operations overlap.

use super::dependence::{Order, Proof, prove};
use super::shape::{Reference, Shape};
use crate::analysis::alias::Aliases;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::{self, Variance};
use crate::graph::{Activation, Block, Edge, Graph, Id, Ids, Substitution};
use crate::loops::counted::{Ending, Prelude, Stage};

/// Limits on all copies of an inner loop together: their size, the rows that each take a register
/// for their address, and the values that they carry.
const MAX_SIZE: usize = 140;
const MAX_ROWS: usize = 9;
const MAX_CARRIED: usize = 12;

/// How many iterations to jam, if that would pay.
pub fn factor(graph: &Graph, shape: &Shape) -> Option<u32> {
    let is_shared = |it: &Reference| it.outer_stride() == Some(0) && it.inner_stride() != Some(0);
    let mut pays = shape.repeated().any(Reference::goes_down_column);
    let mut most = usize::MAX;
    for inner in &shape.inners {
        let block = inner.inductions.data.header;
        let references = || shape.repeated().filter(|it| it.block == block);
        let carried = graph[block].params.len() - inner.inductions.all.len();
        pays |= shape.is_chained(graph, inner)
            || references().any(|it| is_shared(it) && (it.is_store || carried > 0));
        let is_row = |it: &&Reference| it.outer_stride().is_none() && it.inner_stride() != Some(0);
        for (limit, each) in [
            (MAX_SIZE, variance::size(graph, &[block])),
            (MAX_ROWS, references().filter(is_row).count()),
            (MAX_CARRIED, carried),
        ] {
            most = most.min(limit / each.max(1));
        }
    }
    let fits = |&factor: &u32| factor as usize <= most && shape.outer.may_reach(graph, factor);
    [4, 2].into_iter().find(fits).filter(|_| pays)
}

/// Puts a jammed stage before the outer loop.
pub fn run(graph: &mut Graph, aliases: &Aliases, shape: &Shape, factor: u32) -> Option<String> {
    let (outer, data) = (&shape.outer, shape.outer.data);
    // A value that goes from one iteration to the next exists only once that is at its end.
    let carried: Ids = shape.carried().map(|(param, _)| param).collect();
    let mut late = Variance::of(carried.iter().copied());
    let early = data.blocks.iter().filter(|&&block| block != data.latch);
    if (early.flat_map(|&block| graph.roots(block))).any(|id| late.varies(graph, id)) {
        return None;
    }
    let proof = prove(graph, aliases, shape, Order::Jammed(factor))?;
    let mut prelude = Prelude::new(graph, outer);
    prelude.require(graph, factor);
    for &failure in &proof.failures {
        prelude.skip_if(graph, failure);
    }
    let stage = prelude.begin_stage(graph, factor);
    let mut jammer = Jammer {
        shape,
        proof: &proof,
        activation: graph.new_activation(),
        varying: shape.varying(graph, true),
        lanes: vec![Substitution::new(&[], &[]); factor as usize],
    };
    let ending = jammer.fill(graph, &stage);
    prelude.end_stage(graph, stage, ending);
    prelude.attach(graph);
    let text = format!("loop unrolled {factor} times, and its inner loops jammed");
    Some(super::describe(&text, &proof))
}

struct Jammer<'a> {
    shape: &'a Shape<'a>,
    proof: &'a Proof,
    activation: Option<Activation>,
    varying: Variance,
    /// One for each iteration.
    lanes: Vec<Substitution>,
}

impl Jammer<'_> {
    fn fill(&mut self, graph: &mut Graph, stage: &Stage) -> Ending {
        let (shape, data) = (self.shape, self.shape.outer.data);
        for induction in &shape.outer.inductions.all {
            for (ahead, lane) in (0..).zip(&mut self.lanes) {
                lane.insert(
                    induction.param,
                    stage.counter(graph, induction.param, ahead),
                );
            }
        }
        let mut values = stage.entering.clone();
        for (_, position) in shape.carried() {
            values[position] = stage.carry(graph, values[position]);
        }
        let copies = shape.new_blocks(graph, stage.header);
        for &block in &data.blocks {
            let copy = copies[&block];
            graph[copy].hints.activation = self.activation;
            if block != data.header {
                self.add_params(graph, block, copy);
            }
            for lane in 0..self.lanes.len() {
                if block == data.latch {
                    for (param, position) in shape.carried() {
                        self.lanes[lane].insert(param, values[position]);
                    }
                }
                for id in graph[block].body.clone() {
                    self.copy(graph, id, lane, copy);
                }
                if block == data.latch {
                    values = self.lanes[lane].values(graph, &shape.outer.nexts);
                }
            }
            if block != data.latch {
                let old = graph[block].clone();
                graph[copy].operands = self.lanes[0].values(graph, &old.operands);
                for edge in &old.edges {
                    let edge = Edge::new(copies[&edge.target], &self.arguments(graph, edge));
                    graph[copy].edges.push(edge);
                }
            }
        }
        let last = self.lanes.last_mut().expect("there are several");
        Ending {
            latch: copies[&data.latch],
            carried: shape.carried().map(|(_, at)| values[at]).collect(),
            results: last.values(graph, &shape.outer.exit.args),
            values,
        }
    }

    fn add_params(&mut self, graph: &mut Graph, block: Block, copy: Block) {
        for param in graph[block].params.clone() {
            let mut shared = None;
            for lane in &mut self.lanes {
                let new = shared.unwrap_or_else(|| graph.add_param(copy, graph[param].ty));
                graph[new].flags = graph[param].flags;
                lane.insert(param, new);
                shared = (!self.varying.is_known_to_vary(param)).then_some(new);
            }
        }
    }

    fn arguments(&mut self, graph: &mut Graph, edge: &Edge) -> Ids {
        let mut args = Ids::new();
        for (param, &arg) in graph[edge.target]
            .params
            .clone()
            .into_iter()
            .zip(&edge.args)
        {
            let varies = self.varying.is_known_to_vary(param);
            let count = if varies { self.lanes.len() } else { 1 };
            args.extend((self.lanes[..count].iter_mut()).map(|lane| lane.value(graph, arg)));
        }
        args
    }

    fn copy(&mut self, graph: &mut Graph, id: Id, lane: usize, to: Block) {
        let node = graph[id].clone();
        let mut args = self.lanes[lane].values(graph, &node.args);
        // As offsets from the first iteration's, the addresses show which are the same.
        if let Some(walk) = self.shape.walk_of(id) {
            let first = self.lanes[0].value(graph, node.args[0]);
            let offset = Polynomial::default().plus(&walk.outer, lane as i64);
            let offset = offset.build(graph);
            args[0] = graph.offset_pointer(first, offset);
        }
        graph.location = node.location;
        let op = self.proof.scoped(graph, id, self.activation);
        let copy = graph.append(to, op, node.ty, &args);
        self.lanes[lane].insert(id, copy);
    }
}
