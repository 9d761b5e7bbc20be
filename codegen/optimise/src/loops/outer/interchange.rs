//! Loop interchange: where the inner loop of a perfect nest goes down columns, the two loops change
//! places, so that it goes along rows.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::dependence::{Order, prove};
use super::shape::{Reference, Shape, Walk};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::{Affine, Inductions};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::Variance;
use crate::graph::{Block, Edge, Graph, Id, LoopFacts, Substitution};
use crate::loops::counted::Prelude;

/// A shorter loop would make a poor inner one.
const MIN_TRIPS: u32 = 8;

pub fn is_wanted(graph: &Graph, shape: &Shape) -> bool {
    let [inner] = &shape.inners[..] else {
        return false;
    };
    let (outer, body) = (&shape.outer, inner.inductions.data.header);
    let only_counts = |inductions: &Inductions| {
        inductions.all.len() == graph[inductions.data.header].params.len()
    };
    let is_bare = |&block: &Block| {
        block == body || block == outer.data.header || graph[block].params.is_empty()
    };
    let is_perfect = outer.data.nodes(graph).count() == graph[body].body.len()
        && outer.data.blocks.iter().all(is_bare)
        && only_counts(&outer.inductions)
        && only_counts(&inner.inductions);
    let mut varying = Variance::in_blocks(graph, &outer.data.blocks);
    let steps = inner.inductions.all.iter().flat_map(|it| &it.step.terms);
    let mut fixed = steps.flat_map(|term| &term.0).chain(&outer.exit.args);
    is_perfect
        && outer.may_reach(graph, MIN_TRIPS)
        && shape.references.iter().map(gain).sum::<i32>() > 0
        && !fixed.any(|&id| varying.varies(graph, id))
}

/// How much better off `reference` is after the interchange.
fn gain(reference: &Reference) -> i32 {
    let suits = |stride: Option<i64>| {
        // A store that stays in one place makes each iteration wait for the last.
        i32::from(reference.is_dense(stride) && !(reference.is_store && stride == Some(0)))
    };
    let weight = 1 + i32::from(reference.is_store);
    weight * (suits(reference.outer_stride()) - suits(reference.inner_stride()))
}

/// Puts the interchanged nest beside the original, which stays for when a test fails.
pub fn run(graph: &mut Graph, cfg: &Cfg, aliases: &Aliases, shape: &Shape) -> Option<String> {
    let (outer, inner) = (&shape.outer, &shape.inners[0]);
    let body = inner.inductions.data.header;
    let proof = prove(graph, aliases, shape, Order::Interchanged)?;
    let skips = skips(graph, cfg, shape)?;
    let mut prelude = Prelude::new(graph, outer);
    prelude.require(graph, MIN_TRIPS);
    for failure in skips.into_iter().chain(proof.failures.iter().copied()) {
        prelude.skip_if(graph, failure);
    }

    let [rows, columns, latch] = [(); 3].map(|()| graph.new_block());
    let [row, column] = [rows, columns].map(|block| graph.add_param(block, I64));
    let mut copy = Substitution::new(&[], &[]);
    for induction in &outer.inductions.all {
        copy.insert(induction.param, induction.after(graph, column));
    }
    for induction in &inner.inductions.all {
        let (start, distance) = (
            copy.value(graph, induction.start),
            induction.distance(graph, row),
        );
        copy.insert(induction.param, graph.add(start, distance));
    }
    for reference in &shape.references {
        if let Some(walk) = &reference.walk {
            copy.insert(
                graph[reference.id].args[0],
                address(graph, walk, row, column),
            );
        }
    }
    let activation = graph.new_activation();
    for id in graph[body].body.clone() {
        copy.body(graph, &[id], columns);
        graph[copy.copy_of(id)].op = proof.scoped(graph, id, activation);
    }

    graph.location = graph[outer.data.latch].location;
    let zero = graph.constant(I64, 0);
    graph[rows].jump(Edge::new(columns, &[zero]));
    for (header, end, index, trips, exit) in [
        (columns, columns, column, outer.trips, Edge::new(latch, &[])),
        (rows, latch, row, inner.trips, outer.exit.clone()),
    ] {
        let next = graph.add_imm(index, 1);
        let goes_on = graph.icmp(IntCC::NotEqual, next, trips);
        graph[end].branch(goes_on, Edge::new(header, &[next]), exit);
        graph[header].hints = LoopFacts {
            is_finite: true,
            activation,
            ..LoopFacts::default()
        };
    }
    graph[columns].hints.location = graph[outer.data.header].hints.location;
    graph[columns].hints.scalar = graph[outer.data.header].hints.scalar;
    prelude.attach_to(graph, Edge::new(rows, &[zero]));
    Some(super::describe(
        "loop interchanged with the one inside it",
        &proof,
    ))
}

/// Truth values of which none holds if the inner loop is entered.
fn skips(graph: &mut Graph, cfg: &Cfg, shape: &Shape) -> Option<Vec<Id>> {
    let mut skips = Vec::new();
    let mut block = shape.inners[0].inductions.data.preheader;
    while block != shape.outer.data.header {
        let [source] = *cfg.predecessors(block) else {
            return None;
        };
        if let Some(&test) = graph[source.block].operands.first() {
            skips.push(if source.index == 0 {
                graph.not(test)
            } else {
                test
            });
        }
        block = source.block;
    }
    Some(skips)
}

fn address(graph: &mut Graph, walk: &Walk, row: Id, column: Id) -> Id {
    let down = walk.inner.times(&Polynomial::product([row][..].into(), 1));
    let along = Affine {
        start: walk.start.clone().plus(&down, 1),
        stride: walk.outer.clone(),
        pointer: walk.pointer,
    };
    along.at(graph, column, 0)
}
