//! Loop rotation: moves a loop's test to its end, and puts a copy of it before the loop.
//!
//! That saves a jump in each iteration. More to the point, the body is then sure to run once the
//! loop is entered, so its invariant loads can be hoisted.

use rustc_hash::FxHashMap;

use super::merge_tests;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Exit, Graph, Id, Op, Substitution, Variable};
use crate::scalar::{ssa, tidy};

/// The largest test that is copied.
const MAX_SIZE: usize = 24;

/// The values that each copied test computes, now held in variables, and the block of that test.
type Carried = FxHashMap<Id, (Variable, Block)>;

pub fn run(graph: &mut Graph) {
    let (cfg, mut nest) = Nest::shape(graph);
    if nest
        .loops()
        .filter(|data| merge_tests::join(graph, &cfg, data))
        .count()
        > 0
    {
        tidy::run(graph);
        nest = Nest::shape(graph).1;
    }
    let mut carried = Carried::default();
    let tests = nest
        .loops()
        .filter_map(|data| Some((data, staying_edge(graph, data)?)));
    let tests: Vec<_> = tests.collect();
    if tests.is_empty() {
        return;
    }
    for (data, staying) in tests {
        rotate(graph, data, staying, &mut carried);
    }
    ssa::read_from_variables(graph, &carried);
    // The test now sees the values of the next iteration.
    carried.keys().for_each(|&id| graph.labels.forget(id));
    tidy::run(graph);
}

/// Which edge of the header goes on with the loop, if the header is a test worth moving.
fn staying_edge(graph: &Graph, data: &LoopData) -> Option<usize> {
    let header = &graph[data.header];
    let leaving = data.exits.iter().find(|exit| exit.block == data.header)?;
    let is_cheap = |&id: &Id| {
        let op = graph[id].op;
        op.is_access() || matches!(op, Op::Divide(_) | Op::CheckedDivide(_) | Op::Guarded(_))
    };
    let is_wanted = header.exit == Exit::Branch
        && !header.cold
        && data.exits.iter().all(|exit| exit.block != data.latch)
        && header.body.iter().all(is_cheap)
        && variance::size(graph, &[data.header]) <= MAX_SIZE;
    is_wanted.then(|| 1 - leaving.index)
}

fn rotate(graph: &mut Graph, data: &LoopData, staying: usize, carried: &mut Carried) {
    let (test, guard) = (data.header, data.preheader);
    let header = graph.split_edge(test, staying);
    let mut first = Substitution::iteration(graph, test, &data.entry_edge(graph).args);
    graph[header].hints = std::mem::take(&mut graph[test].hints);

    // Integer arithmetic is cheaper to repeat in the body than to keep in a register.
    let mut values = variance::members(graph, &[test]);
    values.retain(|&id| {
        let node = &graph[id];
        !node.ty.is_invalid() && (!node.op.floats() || node.ty.is_float())
    });
    let original = graph[test].clone();
    first.body(graph, &original.body, guard);
    graph[guard].take_exit(original);
    graph.map_exit_values(guard, |graph, value| first.value(graph, value));
    for id in values {
        let variable = graph.variables.push(graph[id].ty);
        for (block, value) in [(guard, first.value(graph, id)), (test, id)] {
            ssa::set(graph, block, variable, value);
        }
        carried.insert(id, (variable, test));
    }
}
