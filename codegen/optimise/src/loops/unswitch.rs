//! Unswitching: a test that gives the same in every iteration is made once, before the loop, and
//! picks one of two copies.
//!
//! A stride that is not known, as in `x[i * step]`, is treated alike: it is often 1, and the copy
//! for that case can be vectorised.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;

use super::remark;
use super::version::Versions;
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::Inductions;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance::{self, Variance};
use crate::graph::{Block, Edge, Exit, Graph, Id, Ids, Substitution};
use crate::{Pass, Remark};

/// The largest loop that is copied, and what one function may grow by in one round.
const MAX_SIZE: usize = 150;
const BUDGET: usize = 3000;
const MAX_STRIDES: usize = 4;

enum Case {
    /// The loop branches on this truth value.
    Test(Id),
    /// If these integers are all 1, the loop's accesses are consecutive.
    UnitStrides(Ids),
}

/// Returns a remark for each loop that it copied.
pub fn run(graph: &mut Graph) -> Vec<Remark> {
    let (cfg, nest) = Nest::shape(graph);
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| is_tight(graph, &cfg, data));
    if !loops.is_empty() {
        nest.note_depths(graph, &cfg);
    }
    let mut budget = BUDGET;
    let mut chosen = Vec::new();
    for data in loops {
        let size = variance::size(graph, &data.blocks);
        if size <= MAX_SIZE.min(budget)
            && let Some(case) = invariant_test(graph, data).or_else(|| unit_strides(graph, data))
        {
            budget -= size;
            chosen.push((data, case));
        }
    }
    let mut versions = Versions::default();
    let mut remarks = Vec::new();
    for (data, case) in chosen {
        let message = match case {
            Case::Test(_) => "loop unswitched: a test that does not vary is made before it",
            Case::UnitStrides(_) => "loop copied for the case that its strides are 1",
        };
        remarks.push(remark(graph, data, Pass::Unswitch, true, message.into()));
        specialise(graph, data, &case, &mut versions);
    }
    versions.finish(graph);
    remarks
}

/// Beside a call in every iteration, a test costs nothing.
fn is_tight(graph: &Graph, cfg: &Cfg, data: &LoopData) -> bool {
    let always_calls = |&block: &Block| {
        let is_barrier = |&id: &Id| graph[id].op.is_barrier();
        data.always_reaches(cfg, block) && graph[block].body.iter().any(is_barrier)
    };
    data.final_exit(graph).is_some() && !data.blocks.iter().any(always_calls)
}

fn invariant_test(graph: &Graph, data: &LoopData) -> Option<Case> {
    let mut variance = Variance::in_blocks(graph, &data.blocks);
    let branches = data.blocks.iter().filter(|&&block| {
        graph[block].exit == Exit::Branch && !graph[block].cold && block != data.latch
    });
    let mut tests = branches.map(|&block| graph[block].operands[0]);
    (tests.find(|&test| !variance.varies(graph, test))).map(Case::Test)
}

fn unit_strides(graph: &mut Graph, data: &LoopData) -> Option<Case> {
    let accesses: Vec<Id> = data.nodes(graph).collect();
    if accesses.iter().any(|&id| graph[id].op.is_barrier()) {
        return None;
    }
    let mut inductions = Inductions::find(graph, data);
    let mut strides = Ids::new();
    for id in accesses {
        if !graph[id].op.is_access() {
            continue;
        }
        let affine = inductions.affine(graph, graph[id].args[0])?;
        let size = i64::from(graph.accessed_type(id).bytes());
        let factor = match &affine.stride.terms[..] {
            [] => continue,
            [(factors, scale)] if factors.len() == 1 && *scale == size => factors[0],
            _ => return None,
        };
        // In `a[i * n + j]` with `j` from a loop around this one, `n` is the length of a row.
        let picks_column = affine.start.terms.iter().any(|(factors, scale)| {
            *scale == size
                && matches!(factors[..], [only] if only != factor && graph[only].depth > 0)
        });
        if picks_column || affine.stride.constant != 0 {
            return None;
        }
        let stride = graph.as_extension(factor).map_or(factor, |narrow| narrow.1);
        strides.extend((!strides.contains(&stride)).then_some(stride));
    }
    ((1..=MAX_STRIDES).contains(&strides.len())).then_some(Case::UnitStrides(strides))
}

/// The copy runs if the case holds, and the original if it does not.
fn specialise(graph: &mut Graph, data: &LoopData, case: &Case, versions: &mut Versions) {
    graph.location = graph[data.header].location;
    let ones = match case {
        Case::Test(test) => std::slice::from_ref(test),
        Case::UnitStrides(strides) => strides,
    };
    let mut holds = graph.constant(I8, 1);
    let mut known = Substitution::iteration(graph, data.header, &[]);
    for &value in ones {
        let is_one = graph.icmp_imm(IntCC::Equal, value, 1);
        holds = graph.binary(Opcode::Band, holds, is_one);
        known.insert(value, graph.constant(graph[value].ty, 1));
    }
    let copies = versions.copy_under(graph, known, &data.blocks);
    if let Case::Test(test) = *case {
        holds = test;
        for &block in data.blocks.iter().filter(|&&block| block != data.latch) {
            if graph[block].exit == Exit::Branch && graph[block].operands[0] == test {
                let otherwise = graph[block].edges[1].clone();
                graph[block].jump(otherwise);
            }
        }
    }
    let general = data.entry_edge(graph).clone();
    let special = Edge::new(copies[&data.header], &general.args);
    graph[data.preheader].branch(holds, special, general);
}
