//! The nests that can be reordered, and how their addresses move.
//!
//! Such a nest is a counted *outer* loop around counted *inner* loops of one block each. All its
//! iterations take the same way through its blocks, and run each inner loop equally often.

use rustc_hash::FxHashMap;

use crate::analysis::alias::{Aliases, Location};
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::{Affine, Inductions};
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::{self, Variance};
use crate::graph::{Block, Exit, Graph, Id, Op};
use crate::hints::Callee;
use crate::loops::counted::Counted;
use crate::loops::vectorise;

const MAX_BLOCKS: usize = 20;
const MAX_NODES: usize = 64;
const MAX_PARAMS: usize = 48;
const MAX_SIZE: usize = 300;

/// The address `start + outer * t + inner * k`, in iteration `t` of the outer loop and `k` of the
/// inner one.
pub struct Walk {
    pub start: Polynomial,
    pub outer: Polynomial,
    pub inner: Polynomial,
    /// A term of `start` whose object it stays in.
    pub pointer: Option<Id>,
}

/// A load or a store in the nest.
pub struct Reference {
    pub id: Id,
    pub block: Block,
    pub is_store: bool,
    /// In bytes.
    pub size: i64,
    pub location: Location,
    /// How often its inner loop runs, if it is in one.
    pub repeats: Option<Id>,
    pub walk: Option<Walk>,
}

impl Reference {
    /// The distance between its addresses in neighbouring outer iterations, if that is a constant.
    pub fn outer_stride(&self) -> Option<i64> {
        self.walk.as_ref()?.outer.as_constant()
    }

    pub fn inner_stride(&self) -> Option<i64> {
        self.walk.as_ref()?.inner.as_constant()
    }

    /// Whether a loop with this stride finds its elements side by side, or stays on one.
    pub fn is_dense(&self, stride: Option<i64>) -> bool {
        stride.is_some_and(|stride| [-self.size, 0, self.size].contains(&stride))
    }

    /// Whether the inner loop goes down a column, and the outer one along a row.
    pub fn goes_down_column(&self) -> bool {
        self.outer_stride() == Some(self.size) && !self.is_dense(self.inner_stride())
    }
}

pub struct Inner<'a> {
    pub inductions: Inductions<'a>,
    pub trips: Id,
}

pub struct Shape<'a> {
    pub outer: Counted<'a>,
    pub inners: Vec<Inner<'a>>,
    /// In the order of the blocks.
    pub references: Vec<Reference>,
}

/// A cheap test, which every loop that has a [`Shape`] passes. Such a loop has at most two levels.
pub fn may_fit(graph: &Graph, cfg: &Cfg, data: &LoopData) -> bool {
    let is_loop = |block: Block| graph[block].edges.iter().any(|edge| edge.target == block);
    let block_fits = |&block: &Block| {
        let node_fits = |&id: &Id| match graph[id].op {
            Op::Guarded(_) => true,
            Op::Divide(_) | Op::DomainCheck(_) => !is_loop(block),
            Op::Call(_, Callee::Const | Callee::Math | Callee::Pow) => {
                !is_loop(block) && !graph[id].ty.is_invalid()
            }
            op => op.is_plain_access(),
        };
        matches!(graph[block].exit, Exit::Jump | Exit::Branch)
            && !graph[block].cold
            && (block == data.header || !cfg.starts_cycle(block) || is_loop(block))
            && graph[block].body.iter().all(node_fits)
    };
    // Of two errors, `errno` must show the later.
    let sets_errno = |&id: &Id| graph[id].op.has_effect() && !graph[id].op.is_store();
    data.blocks.len() <= MAX_BLOCKS
        && data.final_exit(graph).is_some()
        && data
            .blocks
            .iter()
            .map(|&it| graph[it].params.len())
            .sum::<usize>()
            <= MAX_PARAMS
        && data.blocks.iter().all(block_fits)
        && data.nodes(graph).count() <= MAX_NODES
        && data.nodes(graph).filter(sets_errno).count() <= 1
        && variance::members(graph, &data.blocks).len() <= 2 * MAX_SIZE
}

impl<'a> Shape<'a> {
    /// `data` must pass [`may_fit`].
    pub fn new(
        graph: &mut Graph,
        cfg: &Cfg,
        nest: &'a Nest,
        aliases: &Aliases,
        data: &'a LoopData,
    ) -> Option<Self> {
        let mut shape = Self {
            outer: Counted::new(graph, data).ok()?,
            inners: Vec::new(),
            references: Vec::new(),
        };
        for &block in &data.blocks {
            let is_inner = block != data.header && cfg.starts_cycle(block);
            let uniform = if is_inner {
                let inner = &nest[nest.innermost(block)?];
                let mut inductions = Inductions::find(graph, inner);
                let trips = inductions.trip_count(graph);
                let trips = trips.filter(|_| inner.blocks == [block])?;
                shape.inners.push(Inner { inductions, trips });
                Some(trips)
            } else {
                let test = graph[block].operands.first().copied();
                test.filter(|_| block != data.latch)
            };
            if uniform.is_some_and(|id| shape.variance().varies(graph, id)) {
                return None;
            }
            for id in graph[block].body.clone() {
                if graph[id].op.is_access() {
                    let reference = Reference {
                        id,
                        block,
                        is_store: graph[id].op.is_store(),
                        size: graph.accessed_type(id).bytes().into(),
                        location: aliases.location_in(graph, data, id),
                        repeats: uniform.filter(|_| is_inner),
                        walk: shape.walk(graph, graph[id].args[0], is_inner),
                    };
                    shape.references.push(reference);
                }
            }
        }
        let sets_errno = |id: Id| graph[id].op.has_effect() && !graph[id].op.is_store();
        let sees_errno = |reference: &Reference| reference.location.may_be_errno();
        let errno_matters =
            data.nodes(graph).any(sets_errno) && shape.references.iter().any(sees_errno);
        (!errno_matters && variance::size(graph, &data.blocks) <= MAX_SIZE).then_some(shape)
    }

    fn variance(&mut self) -> &mut Variance {
        &mut self.outer.inductions.variance
    }

    /// `address` is used in the latest of the inner loops, or in none.
    fn walk(&mut self, graph: &mut Graph, address: Id, is_inner: bool) -> Option<Walk> {
        let Some(inner) = self.inners.last_mut().filter(|_| is_inner) else {
            let outer = self.outer.inductions.affine(graph, address)?;
            return Some(Walk::new(outer, Polynomial::default()));
        };
        let inner = inner.inductions.affine(graph, address)?;
        let mut factors = inner.stride.terms.iter().flat_map(|term| &term.0);
        if factors.any(|&factor| self.variance().varies(graph, factor)) {
            return None;
        }
        let first = inner.start.build(graph);
        let mut outer = self.outer.inductions.affine(graph, first)?;
        let row = inner
            .pointer
            .and_then(|row| self.outer.inductions.affine(graph, row));
        let is_term = |&pointer: &Id| outer.start.terms.contains(&([pointer][..].into(), 1));
        outer.pointer = row.and_then(|row| row.pointer).filter(is_term);
        Some(Walk::new(outer, inner.stride))
    }

    pub fn walk_of(&self, access: Id) -> Option<&Walk> {
        let reference = self.references.iter().find(|it| it.id == access)?;
        reference.walk.as_ref()
    }

    /// The outer loop's parameters that are no inductions, and their positions.
    pub fn carried(&self) -> impl Iterator<Item = (Id, usize)> {
        let params = self.outer.params.iter().copied().zip(0..);
        params.filter(|&(param, _)| self.outer.inductions.get(param).is_none())
    }

    /// Whether each iteration of `inner` has to wait for a floating-point result of the last.
    pub fn is_chained(&self, graph: &Graph, inner: &Inner) -> bool {
        let data = inner.inductions.data;
        let references = || self.repeated().filter(|it| it.block == data.header);
        let feeds = |store: &Reference, load: &Reference| {
            let walks = store.walk.as_ref().zip(load.walk.as_ref());
            walks.is_some_and(|(to, from)| from.start.clone().plus(&from.inner, 1) == to.start)
        };
        let mut stores =
            references().filter(|it| it.is_store && graph.accessed_type(it.id).is_float());
        vectorise::has_float_recurrence(graph, data)
            || stores.any(|store| references().any(|it| !it.is_store && feeds(store, it)))
    }

    /// The pinned nodes that may differ from one outer iteration to the next. With `all_loads`,
    /// those include the loads from one and the same address.
    pub fn varying(&self, graph: &Graph, all_loads: bool) -> Variance {
        let data = self.outer.data;
        let mut seeds = self.outer.params.to_vec();
        seeds.extend(data.nodes(graph).filter(|_| all_loads));
        Variance::of(self.reached_from(graph, seeds))
    }

    /// `seeds`, and the pinned nodes of one outer iteration that depend on them.
    pub fn reached_from(&self, graph: &Graph, mut seeds: Vec<Id>) -> Vec<Id> {
        let data = self.outer.data;
        loop {
            let mut known = Variance::of(seeds.iter().copied());
            let count = seeds.len();
            for block in data.blocks.iter().map(|&block| &graph[block]) {
                let operands = (block.body.iter())
                    .flat_map(|id| graph[*id].args.iter().map(move |arg| (id, arg)));
                let edges = block.edges.iter();
                let edges = edges.filter(|edge| data.blocks[1..].contains(&edge.target));
                let passed =
                    edges.flat_map(|edge| graph[edge.target].params.iter().zip(&edge.args));
                for (&id, &from) in operands.chain(passed) {
                    if known.varies(graph, from) && !seeds.contains(&id) {
                        seeds.push(id);
                    }
                }
            }
            if seeds.len() == count {
                return seeds;
            }
        }
    }

    /// An empty block for each of the nest's, with its kind of exit and, if it heads an inner loop,
    /// its hints. `header` stands for the outer loop's.
    pub fn new_blocks(&self, graph: &mut Graph, header: Block) -> FxHashMap<Block, Block> {
        let data = self.outer.data;
        let mut copies = FxHashMap::default();
        for &block in &data.blocks {
            let copy = if block == data.header {
                header
            } else {
                graph.new_block()
            };
            (graph[copy].exit, graph[copy].location) = (graph[block].exit, graph[block].location);
            if copy != header {
                graph[copy].hints = graph[block].hints;
            }
            copies.insert(block, copy);
        }
        copies
    }

    /// The references in inner loops.
    pub fn repeated(&self) -> impl Iterator<Item = &Reference> {
        (self.references.iter()).filter(|reference| reference.repeats.is_some())
    }
}

impl Walk {
    fn new(outer: Affine, inner: Polynomial) -> Self {
        Self {
            start: outer.start,
            outer: outer.stride,
            inner,
            pointer: outer.pointer,
        }
    }
}
