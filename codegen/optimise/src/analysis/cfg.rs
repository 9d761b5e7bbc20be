//! The order of the reachable blocks, their predecessors and their dominators.

use cranelift_codegen::entity::SecondaryMap;
use smallvec::SmallVec;

use crate::graph::{Block, Graph};

const UNREACHED: u32 = u32::MAX;

/// An edge, by where it starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub block: Block,
    pub index: usize,
}

/// The reachable blocks and the edges into them.
pub struct Flow {
    /// Reverse postorder: only an edge that closes a cycle leads backwards.
    pub order: Vec<Block>,
    numbers: SecondaryMap<Block, u32>,
    predecessors: Vec<SmallVec<[Source; 2]>>,
}

impl Flow {
    pub fn new(graph: &Graph) -> Self {
        let mut numbers = SecondaryMap::with_default(UNREACHED);
        numbers.resize(graph.block_count());
        numbers[graph.entry] = 0;
        let mut order = Vec::new();
        let mut stack = vec![(graph.entry, graph[graph.entry].edges.iter())];
        while let Some((block, edges)) = stack.last_mut() {
            match edges.rfind(|edge| numbers[edge.target] == UNREACHED) {
                Some(edge) => {
                    numbers[edge.target] = 0;
                    stack.push((edge.target, graph[edge.target].edges.iter()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (number, &block) in order.iter().enumerate() {
            numbers[block] = number as u32;
        }
        let mut predecessors = vec![SmallVec::new(); order.len()];
        for &block in &order {
            for (index, edge) in graph[block].edges.iter().enumerate() {
                predecessors[numbers[edge.target] as usize].push(Source { block, index });
            }
        }
        Self {
            order,
            numbers,
            predecessors,
        }
    }

    /// The position of `block` in [`Self::order`].
    pub fn number(&self, block: Block) -> usize {
        self.numbers[block] as usize
    }

    /// The edges into `block`, in the order of their blocks.
    pub fn predecessors(&self, block: Block) -> &[Source] {
        &self.predecessors[self.number(block)]
    }

    pub fn leads_back(&self, from: Block, to: Block) -> bool {
        self.number(to) <= self.number(from)
    }

    /// Whether an edge into `block` closes a cycle.
    pub fn starts_cycle(&self, block: Block) -> bool {
        let last = self.predecessors(block).last();
        last.is_some_and(|source| self.leads_back(source.block, block))
    }
}

/// A [`Flow`] with its dominator tree. The tables are indexed by block number.
pub struct Cfg {
    flow: Flow,
    dominators: Vec<usize>,
    /// The span of each subtree in a preorder walk.
    spans: Vec<(u32, u32)>,
}

impl std::ops::Deref for Cfg {
    type Target = Flow;

    fn deref(&self) -> &Flow {
        &self.flow
    }
}

impl Cfg {
    pub fn new(graph: &Graph) -> Self {
        let flow = Flow::new(graph);
        let mut dominators = vec![usize::MAX; flow.order.len()];
        dominators[0] = 0;
        // The first pass sees only forward edges. If the others lead to dominators, it is right.
        refine_dominators(&flow, &mut dominators);
        let mut cfg = Self::with_dominators(flow, dominators);
        if !cfg.is_reducible() {
            while refine_dominators(&cfg.flow, &mut cfg.dominators) {}
            cfg = Self::with_dominators(cfg.flow, cfg.dominators);
        }
        cfg
    }

    fn is_reducible(&self) -> bool {
        self.order.iter().all(|&block| {
            let mut sources = self.predecessors(block).iter().map(|source| source.block);
            sources.all(|from| !self.leads_back(from, block) || self.dominates(block, from))
        })
    }

    fn with_dominators(flow: Flow, dominators: Vec<usize>) -> Self {
        let mut spans = vec![(0, 1); flow.order.len()];
        for block in (1..spans.len()).rev() {
            spans[dominators[block]].1 += spans[block].1;
        }
        let mut next_free = vec![1; spans.len()];
        for block in 1..spans.len() {
            let (start, size) = (next_free[dominators[block]], spans[block].1);
            next_free[dominators[block]] += size;
            next_free[block] = start + 1;
            spans[block] = (start, start + size);
        }
        Self {
            flow,
            dominators,
            spans,
        }
    }

    /// The immediate dominator; the entry's is the entry.
    pub fn dominator(&self, block: Block) -> Block {
        self.order[self.dominators[self.number(block)]]
    }

    pub fn preorder(&self, block: Block) -> u32 {
        self.spans[self.number(block)].0
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.spans[self.number(above)];
        (start..end).contains(&self.preorder(below))
    }

    pub fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.dominator(a);
        }
        a
    }
}

/// One pass of Cooper, Harvey and Kennedy's "A simple, fast dominance algorithm". Returns whether
/// it changed anything.
fn refine_dominators(flow: &Flow, dominators: &mut [usize]) -> bool {
    // For which block each was last passed. Without this, the arms of a long chain of `else if`
    // would each climb the whole chain.
    let mut passed_for = vec![0; dominators.len()];
    let mut changed = false;
    for block in 1..dominators.len() {
        let sources = flow.predecessors[block].iter();
        let numbers = sources.map(|source| flow.number(source.block));
        let known = numbers.filter(|&from| dominators[from] != usize::MAX);
        let common = known.reduce(|mut common, mut other| {
            while common != other && passed_for[other] != block {
                let deeper = if common > other {
                    &mut common
                } else {
                    &mut other
                };
                passed_for[*deeper] = block;
                *deeper = dominators[*deeper];
            }
            common
        });
        let common = common.expect("a block comes after one of its predecessors");
        changed |= std::mem::replace(&mut dominators[block], common) != common;
    }
    changed
}
