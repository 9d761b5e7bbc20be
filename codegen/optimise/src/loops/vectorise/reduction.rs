//! Reductions: parameters that gather values by an operation whose order does not matter.

use cranelift_codegen::ir::Opcode::*;
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::FloatCC;

use super::straighten::Straight;
use crate::analysis::variance::Variance;
use crate::graph::{Flags, Graph, Id, Op};
use crate::hints::Assume;

#[derive(Clone, Copy)]
pub struct Reduction {
    /// Combines two partial results.
    op: Op,
}

impl Reduction {
    /// What the parameter at `position` is, if nothing looks at it but its own chain of operations.
    pub fn find(graph: &Graph, line: &Straight, param: Id, position: usize) -> Option<Self> {
        let next = line.nexts[position];
        let others = (0..).zip(&line.nexts).filter(|other| other.0 != position);
        let observers: Vec<Id> = (line.body.iter().flat_map(|&id| &graph[id].args))
            .chain(others.map(|other| other.1))
            .chain(line.results.iter().filter(|&&result| result != next))
            .copied()
            .collect();
        Self::through(graph, &[param], &[next], &observers)
    }

    /// The reduction that is handed on through the parameters `links`, as the values `ends`, if none
    /// of the `observers` depends on it.
    pub fn through(graph: &Graph, links: &[Id], ends: &[Id], observers: &[Id]) -> Option<Self> {
        let (param, mut chain) = (links[0], Variance::of(links.iter().copied()));
        if observers.iter().any(|&id| chain.varies(graph, id))
            || !ends.iter().all(|&end| chain.varies(graph, end))
        {
            return None;
        }
        let freedoms = Assume::REASSOCIATE | Assume::NO_SIGNED_ZEROS;
        let may_reorder = graph.assumes(freedoms) || graph[param].flags.contains(Flags::REORDER);
        // Extremes also differ in what they make of a NaN.
        let may_reorder_extremes = may_reorder
            && (graph.assumes(Assume::NO_NANS) || graph[param].flags.contains(Flags::REORDER));
        let mut found = None;
        let parts = |&end: &Id| graph.unknown_parts(end, |id| !chain.is_known_to_vary(id));
        for id in ends.iter().flat_map(parts) {
            let node = &graph[id];
            let links: Vec<bool> = node
                .args
                .iter()
                .map(|&arg| chain.is_known_to_vary(arg))
                .collect();
            let op = match (node.op, &links[..]) {
                (Op::Pure(Select), [false, true, true]) => continue,
                // C's `fmax` also asks whether it has a NaN so far, which it never will.
                (Op::Fcmp(FloatCC::Unordered), [true, true]) if may_reorder_extremes => continue,
                (Op::Pure(Select), [true, false, true])
                    if may_reorder_extremes && is_nan_test(graph, id) =>
                {
                    continue;
                }
                (Op::Fcmp(_), [true, false] | [false, true]) if may_reorder_extremes => continue,
                (Op::Pure(Select), [true, true, false] | [true, false, true])
                    if may_reorder_extremes =>
                {
                    loose_extreme(graph, id)?
                }
                (_, [true, true]) => return None,
                (Op::Pure(Isub), [true, _]) => Op::Pure(Iadd),
                (Op::Pure(Fsub), [true, _]) if may_reorder => Op::Pure(Fadd),
                (Op::Pure(Iadd | Imul | Band | Bor | Bxor | Smin | Smax | Umin | Umax), _) => {
                    node.op
                }
                (Op::Pure(Fadd | Fmul), _) if may_reorder => node.op,
                (Op::Least | Op::Greatest, _) if may_reorder_extremes => node.op,
                // This form passes over a NaN, so only the order of +0 and -0 could tell.
                (Op::Least | Op::Greatest, [false, _]) if graph.is_never_negative(node.args[0]) => {
                    node.op
                }
                _ => return None,
            };
            if *found.get_or_insert(op) != op {
                return None;
            }
        }
        found.map(|op| Self { op })
    }

    /// What each lane starts from, when the scalar so far is `entering`.
    pub fn initial(self, graph: &mut Graph, vector: Type, entering: Id) -> Id {
        match self.op {
            Op::Pure(Iadd | Bxor) => graph.constant(vector, 0),
            Op::Pure(Imul) => graph.constant(vector, 1),
            Op::Pure(Fadd) => graph.float_constant(vector, -0.0),
            Op::Pure(Fmul) => graph.float_constant(vector, 1.0),
            _ => graph.unary(Splat, vector, entering),
        }
    }

    /// The scalar that `entering` and all lanes of `parts` come to.
    pub fn finish(self, graph: &mut Graph, parts: &[Id], entering: Id) -> Id {
        let combine = |graph: &mut Graph, a: Id, b: Id| graph.node(self.op, graph[a].ty, &[a, b]);
        let mut vector = parts[1..]
            .iter()
            .fold(parts[0], |a, &b| combine(graph, a, b));
        if graph[vector].ty.bits() > 128 {
            let [low, high] = graph.halves(vector);
            vector = combine(graph, low, high);
        }
        let ty = graph[vector].ty;
        let mut lanes = ty.lane_count();
        for words in [[2, 3, 0, 1], [1, 0, 3, 2]] {
            if lanes > 2 {
                let swapped = graph.shuffle_words(ty, vector, vector, &words);
                vector = combine(graph, vector, swapped);
                lanes /= 2;
            }
        }
        (0..lanes as u8).fold(entering, |total, lane| {
            let value = graph.node(Op::ExtractLane(lane), ty.lane_type(), &[vector]);
            combine(graph, value, total)
        })
    }
}

/// Whether `select` replaces an extreme of two floats by the first where the second is a NaN.
fn is_nan_test(graph: &Graph, select: Id) -> bool {
    let [test, first, extreme] = [0, 1, 2].map(|index| graph[select].args[index]);
    let (test, extreme) = (&graph[test], &graph[extreme]);
    test.op == Op::Fcmp(FloatCC::Unordered)
        && matches!(extreme.op, Op::Least | Op::Greatest)
        && extreme.args[..] == [first, test.args[0]]
        && test.args[0] == test.args[1]
}

/// The extreme that `select` picks by `<=` or `>=`, which differs only in NaNs and signs of zero.
fn loose_extreme(graph: &Graph, select: Id) -> Option<Op> {
    let [test, a, b] = [0, 1, 2].map(|index| graph[select].args[index]);
    let (less, more) = match (graph[test].op, &graph[test].args[..]) {
        (Op::Fcmp(FloatCC::LessThanOrEqual), &[x, y]) => (x, y),
        (Op::Fcmp(FloatCC::GreaterThanOrEqual), &[x, y]) => (y, x),
        _ => return None,
    };
    let least = ((a, b) == (less, more)).then_some(Op::Least);
    least.or(((a, b) == (more, less)).then_some(Op::Greatest))
}
