//! Jump threading for state machines: a loop around `switch (state)` whose cases set the next state
//! to constants.
//!
//! The way from the end of the cases round to the switch is copied for each such state. In a copy the
//! switch folds, so one case leads straight to the next. The cycles then have several entries and
//! are no loops to other passes, so this comes late.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::version::Versions;
use crate::analysis::cfg::{Cfg, Source};
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Exit, Graph, LoopFacts, Substitution};

/// Limits on the way round, and on all its copies together.
const MAX_BLOCKS: usize = 5;
const MAX_SIZE: usize = 24;
const MAX_GROWTH: usize = 500;

struct Machine {
    /// From where the cases meet to the latch, and from the header to the switch.
    tail: Vec<Block>,
    head: Vec<Block>,
    /// Which parameter of the first block of `tail` is the next state.
    position: usize,
    /// The edges into that block that bring each state.
    transitions: BTreeMap<i64, Vec<Source>>,
}

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut machines = Vec::new();
    for &block in cfg
        .order
        .iter()
        .filter(|&&it| graph[it].exit == Exit::Table && !graph[it].cold)
    {
        let around = nest.innermost(block).map(|id| &nest[id]);
        machines.extend(around.and_then(|data| Machine::find(graph, &cfg, data, block)));
    }
    let mut versions = Versions::default();
    for machine in machines {
        machine.thread(graph, &mut versions);
    }
    versions.finish(graph);
}

/// The blocks that lead up to `last` by single ways in, from the first that has several.
fn chain(graph: &Graph, cfg: &Cfg, last: Block) -> Option<Vec<Block>> {
    let mut blocks = vec![last];
    while let [only] = *cfg.predecessors(blocks[0]) {
        let is_plain = matches!(graph[only.block].exit, Exit::Jump | Exit::Branch);
        (is_plain && blocks.len() < MAX_BLOCKS).then(|| blocks.insert(0, only.block))?;
    }
    Some(blocks)
}

/// The blocks that only one edge of `switch` leads to, each with the index of that edge.
fn cases(cfg: &Cfg, data: &LoopData, switch: Block) -> FxHashMap<Block, usize> {
    let mut cases = FxHashMap::default();
    for &block in &data.blocks {
        let index = match *cfg.predecessors(block) {
            [only] if only.block == switch => Some(only.index),
            _ => cases.get(&cfg.dominator(block)).copied(),
        };
        cases.extend(index.map(|index| (block, index)));
    }
    cases
}

impl Machine {
    fn find(graph: &Graph, cfg: &Cfg, data: &LoopData, switch: Block) -> Option<Self> {
        let (state, offset) = graph.split_offset(graph[switch].operands[0]);
        let carried = graph[data.header]
            .params
            .iter()
            .position(|&it| it == state)?;
        let (tail, head) = (chain(graph, cfg, data.latch)?, chain(graph, cfg, switch)?);
        let next = data.back_edge(graph).args[carried];
        let position = graph[tail[0]].params.iter().position(|&it| it == next)?;
        let is_plain = matches!(graph[data.latch].exit, Exit::Jump | Exit::Branch);
        if head[0] != data.header || tail[0] == data.header || !is_plain {
            return None;
        }
        // A case that leaves the state alone knows it too.
        let cases = cases(cfg, data, switch);
        let current = |source: Source| {
            let index = match source.block == switch {
                true => source.index,
                false => *cases.get(&source.block)?,
            };
            Some((index.checked_sub(1)? as i64).wrapping_sub(offset))
        };
        let mut transitions: BTreeMap<i64, Vec<Source>> = BTreeMap::new();
        for &source in cfg.predecessors(tail[0]) {
            let arg = graph[source.block].edges[source.index].args[position];
            let known = graph
                .as_int(arg)
                .or_else(|| (arg == state).then(|| current(source))?);
            // The head is copied as it is now.
            if let Some(known) = known.filter(|_| !head.contains(&source.block)) {
                transitions.entry(known).or_default().push(source);
            }
        }
        let size = variance::size(graph, &[&head[..], &tail].concat());
        let is_small = size <= MAX_SIZE && size * transitions.len() <= MAX_GROWTH;
        (is_small && transitions.len() > 1).then_some(Self {
            tail,
            head,
            position,
            transitions,
        })
    }

    fn thread(self, graph: &mut Graph, versions: &mut Versions) {
        let (join, latch, header) = (self.tail[0], self.tail[self.tail.len() - 1], self.head[0]);
        for (state, sources) in self.transitions {
            // The two parts belong to different iterations.
            let [tail, head] = [&self.tail, &self.head]
                .map(|blocks| versions.copy_under(graph, Substitution::new(&[], &[]), blocks));
            graph[head[&header]].hints = LoopFacts::default();
            for edge in graph[tail[&latch]]
                .edges
                .iter_mut()
                .filter(|it| it.target == header)
            {
                edge.target = head[&header];
            }
            let state = graph.constant(graph[graph[join].params[self.position]].ty, state);
            for source in sources {
                let edge = &mut graph[source.block].edges[source.index];
                (edge.target, edge.args[self.position]) = (tail[&join], state);
            }
        }
    }
}
