//! The passes that reorder a nest of two levels: [interchange], [unroll-and-jam](jam), and the
//! proof that lets the [vectoriser](super::vectorise::outer) run an outer loop in lockstep. The
//! same analysis gives single loops their [alias checks](alias_checks).
//!
//! Each puts its new nest behind the tests that the [dependences](dependence) call for, and leaves
//! the original for when one fails. In the new nest, alias scopes record what the tests have shown,
//! so that loads and stores can then leave its inner loops.

pub mod alias_checks;
mod dependence;
mod interchange;
mod jam;
pub mod shape;

use rustc_hash::FxHashSet;

use super::version::Versions;
use super::{lcssa, remark, vectorise};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::graph::{Block, Edge, Graph};
use crate::hints::Unroll;
use crate::scalar::tidy;
use crate::{Pass, Passes, Remark};
use dependence::{Order, Proof, prove};
use shape::Shape;

/// No more nests are tried once that has made this many nodes in one function.
const MAX_GROWTH: usize = 60_000;

/// What the passes did to a function.
#[derive(Default)]
pub struct Outcome {
    pub remarks: Vec<Remark>,
    /// Some outer loop now waits for the vectoriser.
    pub has_lockstep: bool,
}

/// Calls `change` for each nest that `is_wanted` and has a shape, once it is in LCSSA form. The graph
/// then needs tidying, if this returns true.
pub fn for_each_shape(
    graph: &mut Graph,
    is_wanted: impl Fn(&Graph, &LoopData) -> bool,
    mut change: impl FnMut(&mut Graph, &Cfg, &Aliases, &Shape),
) -> bool {
    let candidates = |graph: &Graph, cfg: &Cfg, data: &LoopData| {
        !data.is_innermost && is_wanted(graph, data) && shape::may_fit(graph, cfg, data)
    };
    let (cfg, nest) = Nest::shape(graph);
    let loops: Vec<_> = (nest.loops().filter(|data| candidates(graph, &cfg, data))).collect();
    if loops.is_empty() {
        return false;
    }
    lcssa::close(graph, &nest, &loops);
    let headers: FxHashSet<Block> = loops.iter().map(|data| data.header).collect();
    let (cfg, nest) = Nest::shape(graph);
    nest.note_depths(graph, &cfg);
    let aliases = Aliases::new(graph, &cfg);
    let limit = graph.node_count() + MAX_GROWTH;
    for data in nest.loops().filter(|data| headers.contains(&data.header)) {
        if graph.node_count() < limit
            && let Some(shape) = Shape::new(graph, &cfg, &nest, &aliases, data)
        {
            change(graph, &cfg, &aliases, &shape);
        }
    }
    true
}

pub fn run(graph: &mut Graph, passes: Passes) -> Outcome {
    let mut outcome = Outcome::default();
    let mut versions = Versions::default();
    let is_free = |graph: &Graph, data: &LoopData| {
        let hints = graph[data.header].hints;
        hints.lockstep == 0 && !hints.is_spare
    };
    let needs_tidying = for_each_shape(graph, is_free, |graph, cfg, aliases, shape| {
        let data = shape.outer.data;
        let hints = graph[data.header].hints;
        let may = |pass| passes.contains(pass) && hints.unroll == Unroll::Auto;
        let mut done = None;
        if may(Pass::Interchange) && interchange::is_wanted(graph, shape) {
            done = interchange::run(graph, cfg, aliases, shape).map(|it| (Pass::Interchange, it));
        }
        if done.is_none()
            && passes.contains(Pass::Vectorise)
            && let Some(lanes) = vectorise::outer::most_lanes(graph, shape)
            && allow_lockstep(graph, aliases, shape, lanes, &mut versions)
        {
            outcome.has_lockstep = true;
            return;
        }
        if done.is_none()
            && may(Pass::Jam)
            && let Some(factor) = jam::factor(graph, shape)
        {
            done = jam::run(graph, aliases, shape, factor).map(|it| (Pass::Jam, it));
        }
        if let Some((pass, message)) = done {
            outcome
                .remarks
                .push(remark(graph, data, pass, true, message));
            retire(graph, shape);
        }
    });
    if !versions.finish(graph) && needs_tidying {
        tidy::run(graph);
    }
    outcome
}

/// Marks the outer loop, or a copy of it behind the tests, as fit to run `lanes` at a time.
fn allow_lockstep(
    graph: &mut Graph,
    aliases: &Aliases,
    shape: &Shape,
    lanes: u32,
    versions: &mut Versions,
) -> bool {
    let data = shape.outer.data;
    let promise = graph[data.header].hints.independent;
    let lanes = if promise > 1 {
        lanes.min(1 << promise.ilog2())
    } else {
        lanes
    };
    let slots = (promise > 1).then(|| aliases.slots_used(graph, data));
    let promised = slots.as_deref();
    let Some(proof) = prove(graph, aliases, shape, Order::Lockstep { lanes, promised }) else {
        return false;
    };
    let header = match proof.failures.is_empty() {
        true => data.header,
        false => add_version(graph, shape, proof, versions),
    };
    graph[header].hints.lockstep = lanes;
    true
}

/// Puts a copy of the nest behind the tests of `proof`, and returns its header.
fn add_version(graph: &mut Graph, shape: &Shape, proof: Proof, versions: &mut Versions) -> Block {
    let data = shape.outer.data;
    let copies = versions.copy(graph, data, &data.blocks);
    let activation = graph.new_activation();
    for &block in &data.blocks {
        let copy = copies[&block];
        graph[copy].hints.activation = activation;
        for (old, new) in graph[block]
            .body
            .clone()
            .into_iter()
            .zip(graph[copy].body.clone())
        {
            if graph[old].op.is_access() {
                graph[new].op = proof.scoped(graph, old, activation);
            }
        }
    }
    let original = data.entry_edge(graph).clone();
    let mut open = data.preheader;
    for failure in proof.failures {
        let next = graph.new_block();
        graph[open].branch(failure, original.clone(), Edge::new(next, &[]));
        open = next;
    }
    graph[open].jump(Edge::new(copies[&data.header], &original.args));
    retire(graph, shape);
    copies[&data.header]
}

/// Little work is left for this nest, so it is not worth much code, nor a remark.
pub fn retire(graph: &mut Graph, shape: &Shape) {
    let inners = shape.inners.iter().map(|inner| inner.inductions.data);
    for data in inners.chain([shape.outer.data]) {
        let hints = &mut graph[data.header].hints;
        hints.is_spare = true;
        if hints.unroll == Unroll::Auto {
            hints.unroll = Unroll::By(1);
        }
    }
}

fn describe(change: &str, proof: &Proof) -> String {
    match proof.failures.is_empty() {
        true => change.to_owned(),
        false => format!("{change}, after a check for overlap"),
    }
}
