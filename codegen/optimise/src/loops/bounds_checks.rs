//! Bounds-check elimination. A *check* is a branch that leaves a loop for a cold block, such as a
//! trap or a call that panics.
//!
//! A check that the loop's own test implies is dropped. The others are predicated: if an index moves
//! evenly and passes in the first and the last iteration, it passes in all. One test before the loop
//! then picks a copy without them. If it fails, the original runs, and stops where it always did.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::I64;

use super::remark;
use super::version::Versions;
use crate::analysis::assumption::{Assumptions, MAX_DISTANCE};
use crate::analysis::cfg::Source;
use crate::analysis::induction::Inductions;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Edge, Exit, Graph, Id, Op};
use crate::scalar::tidy;
use crate::{Pass, Remark};

/// The largest loop that is copied.
const MAX_SIZE: usize = 400;
const MAX_CHECKS: usize = 32;
/// With no more iterations than this, the distance that an index moves fits in 63 bits.
const MAX_TRIPS: i64 = 1 << 32;

/// Returns a remark for each loop that it changed.
pub fn run(graph: &mut Graph) -> Vec<Remark> {
    let (_, nest) = Nest::shape(graph);
    let mut versions = Versions::default();
    let mut remarks = Vec::new();
    for data in nest.hot_innermost(graph) {
        let message = eliminate(graph, data, &mut versions);
        remarks.extend(message.map(|text| remark(graph, data, Pass::BoundsChecks, true, text)));
    }
    if !versions.finish(graph) && !remarks.is_empty() {
        tidy::run(graph);
    }
    remarks
}

fn eliminate(graph: &mut Graph, data: &LoopData, versions: &mut Versions) -> Option<String> {
    let mut checks = data.exits.clone();
    checks.retain(|exit| {
        let block = &graph[exit.block];
        let is_cold = graph[block.edges[exit.index].target].cold;
        exit.block != data.latch && block.exit == Exit::Branch && is_cold
    });
    if checks.is_empty() || checks.len() > MAX_CHECKS {
        return None;
    }
    let mut inductions = Inductions::find(graph, data);
    let is_implied = |check: &mut Source| {
        let test = passing_test(graph, &mut inductions, *check);
        test.is_some_and(|(cc, index, bound)| inductions.implies(graph, cc, index, bound))
    };
    let implied: Vec<Source> = checks.extract_if(.., is_implied).collect();
    let failures = predicate(graph, &mut inductions, &mut checks);
    for check in &implied {
        pass_always(graph, check.block, check.index);
    }
    let Some(failures) = failures else {
        return (!implied.is_empty())
            .then(|| "bounds check dropped: the loop's test implies it".into());
    };

    let copies = versions.copy(graph, data, &data.blocks);
    for check in &checks {
        pass_always(graph, copies[&check.block], check.index);
    }
    for &block in &data.blocks {
        graph[block].cold = true;
    }
    let checked = data.entry_edge(graph).clone();
    let mut open = data.preheader;
    for failure in failures {
        let next = graph.new_block();
        graph[open].branch(failure, checked.clone(), Edge::new(next, &[]));
        open = next;
    }
    graph[open].jump(Edge::new(copies[&data.header], &checked.args));
    Some("bounds checks replaced by a test before the loop".into())
}

fn pass_always(graph: &mut Graph, block: Block, leaving: usize) {
    let onward = graph[block].edges[1 - leaving].clone();
    graph[block].jump(onward);
}

/// The check as `index cc bound`, which holds if it passes, and whose bound does not vary.
fn passing_test(
    graph: &Graph,
    inductions: &mut Inductions,
    check: Source,
) -> Option<(IntCC, Id, Id)> {
    let condition = &graph[graph[check.block].operands[0]];
    let (Op::Icmp(cc), &[a, b]) = (condition.op, &condition.args[..]) else {
        return None;
    };
    let cc = if check.index == 0 {
        cc.complement()
    } else {
        cc
    };
    let mut orders = [(cc, a, b), (cc.swap_args(), b, a)].into_iter();
    orders.find(|&(_, _, bound)| !inductions.variance.varies(graph, bound))
}

/// Keeps those of `checks` that can be tested before the loop, and returns truth values of which
/// none holds if they all pass in every iteration.
fn predicate(
    graph: &mut Graph,
    inductions: &mut Inductions,
    checks: &mut Vec<Source>,
) -> Option<Vec<Id>> {
    if checks.is_empty() || variance::size(graph, &inductions.data.blocks) > MAX_SIZE {
        return None;
    }
    let trips = inductions.most_trips(graph)?;
    let repeats = graph.add_imm(trips, -1);
    let mut failures = vec![graph.icmp_imm(IntCC::UnsignedGreaterThanOrEqual, repeats, MAX_TRIPS)];
    inductions.assumptions = Some(Assumptions::default());
    checks.retain(|&check| {
        let found = check_failures(graph, inductions, check, repeats);
        found.map(|found| failures.extend(found)).is_some()
    });
    failures.extend(inductions.assumptions.take()?.failures(graph, trips));
    (!checks.is_empty()).then_some(failures)
}

fn check_failures(
    graph: &mut Graph,
    inductions: &mut Inductions,
    check: Source,
    repeats: Id,
) -> Option<Vec<Id>> {
    let condition = graph[check.block].operands[0];
    if !inductions.variance.varies(graph, condition) {
        let fails = if check.index == 0 {
            condition
        } else {
            graph.not(condition)
        };
        return Some(vec![fails]);
    }
    let (cc, index, bound) = passing_test(graph, inductions, check)?;
    if matches!(cc, IntCC::Equal | IntCC::NotEqual) || graph[index].ty.bits() > 64 {
        return None;
    }
    let (extension, less) = match cc.unsigned() == cc {
        true => (Opcode::Uextend, IntCC::UnsignedLessThan),
        false => (Opcode::Sextend, IntCC::SignedLessThan),
    };
    let [index, bound] = [index, bound].map(|value| graph.resize(extension, I64, value));
    let affine = inductions.affine(graph, index)?;
    let stride = affine.stride.as_constant();
    let stride = stride.filter(|stride| stride.unsigned_abs() <= MAX_DISTANCE)?;
    let first = affine.start.build(graph);
    let distance = graph.binary_imm(Opcode::Imul, repeats, stride);
    let last = graph.add(first, distance);
    let (least, most) = if stride < 0 {
        (last, first)
    } else {
        (first, last)
    };
    let is_upper_bound = matches!(
        cc.unsigned(),
        IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual
    );
    let nearest = if is_upper_bound { most } else { least };
    let wraps = graph.icmp(less, most, least);
    Some(vec![wraps, graph.icmp(cc.complement(), nearest, bound)])
}
