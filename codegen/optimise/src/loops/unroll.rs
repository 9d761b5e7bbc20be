//! Repeats the body of a small loop, so that its counter and its branch cost less.

use super::counted::{Counted, Ending, Prelude};
use super::remark;
use crate::analysis::variance;
use crate::graph::{Edge, Graph, Ids, Substitution};
use crate::hints::Unroll;
use crate::{Pass, Remark};

/// The size that a body is repeated up to, unasked and if asked.
const TARGET_SIZE: usize = 40;
const MAX_REQUESTED_SIZE: usize = 4000;
const MAX_FACTOR: usize = 4;

pub fn run(graph: &mut Graph, counted: &mut Counted) -> Option<Remark> {
    let data = counted.data;
    let size = variance::size(graph, &data.blocks).max(1);
    let factor = match graph[data.header].hints.unroll {
        Unroll::By(factor) => (factor as usize).min(MAX_REQUESTED_SIZE / size),
        _ if data.blocks.len() > 1 || counted.inductions.has_calls(graph) => 1,
        _ => 1 << (TARGET_SIZE / size).clamp(1, MAX_FACTOR).ilog2(),
    } as u32;
    if factor < 2 || !counted.may_reach(graph, factor) {
        return None;
    }
    unroll(graph, counted, factor);
    Some(remark(
        graph,
        data,
        Pass::Unroll,
        true,
        format!("loop unrolled {factor} times"),
    ))
}

fn unroll(graph: &mut Graph, counted: &mut Counted, factor: u32) {
    let data = counted.data;
    let accesses = data.nodes(graph).filter(|&id| graph[id].op.is_access());
    let addresses: Vec<_> = accesses.map(|id| graph[id].args[0]).collect();
    let affine = |address| Some((address, counted.inductions.moving(graph, address)?));
    let addresses: Vec<_> = addresses.into_iter().filter_map(affine).collect();

    let mut prelude = Prelude::new(graph, counted);
    let stage = prelude.begin_stage(graph, factor);
    let is_induction = |position: usize| counted.inductions.get(counted.params[position]).is_some();
    let mut values = stage.entering.clone();
    for position in (0..values.len()).filter(|&position| !is_induction(position)) {
        values[position] = stage.carry(graph, values[position]);
    }
    let (mut latch, mut results) = (stage.header, Ids::new());
    for ahead in 0..factor {
        for position in (0..values.len()).filter(|&position| is_induction(position)) {
            values[position] = stage.counter(graph, counted.params[position], ahead);
        }
        let mut iteration = Substitution::iteration(graph, data.header, &values);
        for (address, affine) in &addresses {
            iteration.insert(*address, stage.affine(graph, affine, ahead));
        }
        let copies = iteration.blocks(graph, &data.blocks);
        graph[latch].jump(Edge::new(copies[&data.header], &[]));
        latch = copies[&data.latch];
        values = iteration.values(graph, &counted.nexts);
        results = iteration.values(graph, &counted.exit.args);
    }
    let carried = (0..values.len()).filter(|&position| !is_induction(position));
    let carried = carried.map(|position| values[position]).collect();
    prelude.end_stage(
        graph,
        stage,
        Ending {
            latch,
            carried,
            values,
            results,
        },
    );
    prelude.attach(graph);
}
