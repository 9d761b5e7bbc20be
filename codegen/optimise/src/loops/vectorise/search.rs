//! Searches: parameters that keep what one iteration found, such as the greatest element and its
//! index, or the last index at which a test held.
//!
//! Each lane searches by itself, and notes in which round it last found something. The lanes are
//! then compared in the order of their finds. So the result is exact, even for ties, NaNs and zeros
//! of both signs.

use cranelift_codegen::ir::Opcode::{Band, Bor, Select};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::I8;

use super::convert;
use super::straighten::Straight;
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Ids, Op};

pub struct Search {
    /// Holds in the iterations that find something.
    pub condition: Id,
    /// The positions of the parameters that then change.
    pub members: Vec<usize>,
    /// If the first of them is the best value so far: the comparison of a better one with it.
    beats: Option<Op>,
}

impl Search {
    /// The search that the parameter at `position` belongs to. Its members are among `free`.
    pub fn find(
        graph: &mut Graph,
        line: &Straight,
        params: &[Id],
        free: &[usize],
        position: usize,
    ) -> Option<Self> {
        let (next, param) = (line.nexts[position], params[position]);
        let condition = match (graph[next].op, &graph[next].args[..]) {
            (Op::Least, &[a, b]) => graph.node(Op::Fcmp(FloatCC::LessThan), I8, &[a, b]),
            (Op::Greatest, &[a, b]) => graph.node(Op::Fcmp(FloatCC::GreaterThan), I8, &[a, b]),
            _ => update(graph, next, param)?.0,
        };
        let mut search = Self {
            condition,
            members: Vec::new(),
            beats: None,
        };
        let mut inputs = vec![condition];
        for &key in free {
            if let Some((beats, candidate)) = comparison(graph, condition, params[key])
                && graph.select(condition, candidate, params[key]) == line.nexts[key]
            {
                (search.members, search.beats, inputs) = (vec![key], Some(beats), vec![candidate]);
            }
        }
        for &other in free {
            if let Some((test, value)) = update(graph, line.nexts[other], params[other])
                && test == condition
                && !search.members.contains(&other)
            {
                search.members.push(other);
                inputs.push(value);
            }
        }
        // Nothing else may see what a lane has found so far.
        let mut found = Variance::of(search.members.iter().map(|&member| params[member]));
        let is_final = |id: &&Id| search.members.iter().any(|&at| line.nexts[at] == **id);
        let others = (0..params.len()).filter(|other| !search.members.contains(other));
        let mut observers = (line.body.iter().flat_map(|&id| &graph[id].args))
            .chain(others.map(|other| &line.nexts[other]))
            .chain(line.results.iter().filter(|id| !is_final(id)))
            .chain(&inputs);
        let is_seen = observers.any(|&id| found.varies(graph, id));
        (!is_seen && search.members.contains(&position)).then_some(search)
    }

    /// The scalars that the members come to, given the vectors of each and of the rounds.
    pub fn finish(&self, graph: &mut Graph, members: &[&Ids], rounds: &Ids, lanes: u32) -> Ids {
        let mut of_lane = |lane: u32| -> Ids {
            let vectors = members.iter().copied().chain([rounds]);
            vectors
                .map(|parts| convert::extract(graph, parts, lane))
                .collect()
        };
        let all: Vec<Ids> = (0..lanes).map(&mut of_lane).collect();
        let better = |best: Ids, other: Ids| {
            let round = members.len();
            let mut wins = graph.icmp(IntCC::SignedGreaterThanOrEqual, other[round], best[round]);
            if let Some(beats) = self.beats {
                let [replaces, is_replaced] = [[other[0], best[0]], [best[0], other[0]]]
                    .map(|pair| graph.node(beats, I8, &pair));
                let (is_earlier, stays) = (graph.not(wins), graph.not(is_replaced));
                let cases =
                    [(wins, replaces), (is_earlier, stays)].map(|(a, b)| graph.binary(Band, a, b));
                wins = graph.binary(Bor, cases[0], cases[1]);
            }
            (other
                .into_iter()
                .zip(best)
                .map(|(a, b)| graph.select(wins, a, b)))
            .collect()
        };
        all.into_iter().reduce(better).expect("there are lanes")
    }
}

/// The condition under which `next` is not `param`, and its value then.
fn update(graph: &mut Graph, next: Id, param: Id) -> Option<(Id, Id)> {
    match (graph[next].op, &graph[next].args[..]) {
        (Op::Pure(Select), &[test, value, kept]) if kept == param => Some((test, value)),
        (Op::Pure(Select), &[test, kept, value]) if kept == param => Some((graph.not(test), value)),
        _ => None,
    }
}

/// `condition` as a comparison by size of a candidate with `best`, and that candidate.
fn comparison(graph: &Graph, condition: Id, best: Id) -> Option<(Op, Id)> {
    use FloatCC::*;
    let (op, swapped) = match graph[condition].op {
        Op::Icmp(IntCC::Equal | IntCC::NotEqual) => return None,
        Op::Icmp(cc) => (Op::Icmp(cc), Op::Icmp(cc.swap_args())),
        Op::Fcmp(cc @ (LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual)) => {
            (Op::Fcmp(cc), Op::Fcmp(cc.swap_args()))
        }
        _ => return None,
    };
    match graph[condition].args[..] {
        [candidate, other] if other == best => Some((op, candidate)),
        [other, candidate] if other == best => Some((swapped, candidate)),
        _ => None,
    }
}
