//! Natural loops, each given one way in and one way round.

use std::ops::Index;

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::cfg::{Cfg, Source};
use crate::graph::{Block, Edge, Exit, Graph, Id};

/// A loop with more levels of loops inside it than this does not list its blocks.
const MAX_HEIGHT: u32 = 8;
/// The search ends at a loop with this many, so that no walk through the levels is long.
const MAX_LEVELS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    /// The only block outside that leads to the header, and it leads nowhere else.
    pub preheader: Block,
    /// The block of the only edge back to the header.
    pub latch: Block,
    /// It holds no other cycle, not even one with several entries.
    pub is_innermost: bool,
    /// In reverse postorder, with those of inner loops. Empty if the loop is too deep to work on.
    pub blocks: Vec<Block>,
    /// The edges that leave those blocks.
    pub exits: Vec<Source>,
    /// The branches whose edges lead straight to the preheader, and so are known to be taken.
    guards: SmallVec<[Source; 2]>,
    /// The common dominator of the latch and the exits.
    last_certain: Block,
    parent: Option<Loop>,
    depth: u32,
    height: u32,
}

impl LoopData {
    /// The pinned nodes, but for parameters.
    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Id> {
        self.blocks
            .iter()
            .flat_map(|&block| &graph[block].body)
            .copied()
    }

    pub fn entry_edge<'a>(&self, graph: &'a Graph) -> &'a Edge {
        &graph[self.preheader].edges[0]
    }

    pub fn back_index(&self, graph: &Graph) -> usize {
        let edges = &graph[self.latch].edges;
        let index = edges.iter().position(|edge| edge.target == self.header);
        index.expect("the latch leads to the header")
    }

    pub fn back_edge<'a>(&self, graph: &'a Graph) -> &'a Edge {
        &graph[self.latch].edges[self.back_index(graph)]
    }

    /// The way out, if there is just one and it is at the end of an iteration.
    pub fn final_exit<'a>(&self, graph: &'a Graph) -> Option<&'a Edge> {
        match self.exits[..] {
            [exit] if exit.block == self.latch && graph[self.latch].exit == Exit::Branch => {
                Some(&graph[self.latch].edges[exit.index])
            }
            _ => None,
        }
    }

    /// Whether the truth value `condition` is known to hold when the loop is entered.
    pub fn holds_on_entry(&self, graph: &Graph, condition: Id) -> bool {
        let implies = |guard: &Source| match (graph[guard.block].exit, guard.index) {
            (Exit::Branch, 0) => graph[guard.block].operands[0] == condition,
            (Exit::Branch, _) => graph.are_opposites(graph[guard.block].operands[0], condition),
            _ => false,
        };
        graph.as_int(condition) == Some(1) || self.guards.iter().any(implies)
    }

    /// Whether the first iteration always reaches `block`, unless a call or a trap ends it.
    pub fn always_reaches(&self, cfg: &Cfg, block: Block) -> bool {
        cfg.dominates(block, self.last_certain)
    }
}

#[derive(Default)]
pub struct Nest {
    /// A loop comes before those around it.
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, PackedOption<Loop>>,
}

impl Nest {
    /// Finds the loops of `graph`, after adding the preheaders and latches that they lack.
    pub fn shape(graph: &mut Graph) -> (Cfg, Self) {
        let mut cfg = Cfg::new(graph);
        let block_count = graph.block_count();
        for &header in cfg.order.iter().filter(|&&block| cfg.starts_cycle(block)) {
            let sources = cfg.predecessors(header).iter();
            let (back, entering): (Vec<Source>, Vec<Source>) =
                sources.partition(|source| cfg.dominates(header, source.block));
            let has_preheader =
                matches!(entering[..], [only] if graph[only.block].exit == Exit::Jump);
            if back.len() > 1 {
                gather(graph, &back, header);
            }
            if !back.is_empty() && !has_preheader {
                gather(graph, &entering, header);
            }
        }
        if graph.block_count() != block_count {
            cfg = Cfg::new(graph);
        }
        let nest = Self::find(graph, &cfg);
        (cfg, nest)
    }

    /// The loops that already have a preheader and one latch.
    pub fn find(graph: &Graph, cfg: &Cfg) -> Self {
        let mut nest = Self::default();
        for &header in cfg.order.iter().rev() {
            if let [entering, back] = *cfg.predecessors(header)
                && cfg.dominates(header, back.block)
            {
                let id = nest.add(cfg, header, entering.block, back.block);
                if nest[id].height == MAX_LEVELS {
                    break;
                }
            }
        }
        for id in nest.loops.keys().rev() {
            nest.loops[id].depth = nest[id].parent.map_or(1, |parent| nest[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = nest.innermost(block);
            while let Some(id) = around.filter(|&id| nest[id].height <= MAX_HEIGHT) {
                nest.loops[id].blocks.push(block);
                for (index, edge) in graph[block].edges.iter().enumerate() {
                    if !nest.contains(id, edge.target) {
                        let data = &mut nest.loops[id];
                        data.exits.push(Source { block, index });
                        data.last_certain = cfg.common_dominator(data.last_certain, block);
                    }
                }
                around = nest[id].parent;
            }
        }
        nest
    }

    /// Adds a loop, whose inner loops are known, by walking back from its latch.
    fn add(&mut self, cfg: &Cfg, header: Block, preheader: Block, latch: Block) -> Loop {
        let id = self.loops.push(LoopData {
            header,
            preheader,
            latch,
            is_innermost: true,
            blocks: Vec::new(),
            exits: Vec::new(),
            guards: guards(cfg, preheader).collect(),
            last_certain: latch,
            parent: None,
            depth: 0,
            height: 0,
        });
        self.innermost[header] = id.into();
        let mut waiting = vec![latch];
        while let Some(block) = waiting.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block] = id.into();
                    self.loops[id].is_innermost &= !cfg.starts_cycle(block);
                    waiting.extend(cfg.predecessors(block).iter().map(|source| source.block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[id].is_innermost = false;
                    self.loops[id].height = self[id].height.max(self[inner].height + 1);
                    waiting.push(self[inner].preheader);
                }
                Some(_) => {}
            }
        }
        id
    }

    /// The loops that list their blocks, each before those around it.
    pub fn loops(&self) -> impl Iterator<Item = &LoopData> {
        self.loops.values().filter(|data| !data.blocks.is_empty())
    }

    /// Tells each node how many loops it varies in.
    pub fn note_depths(&self, graph: &mut Graph, cfg: &Cfg) {
        let depths = cfg.order.iter().map(|&block| (block, self.depth(block)));
        graph.set_depths(depths);
    }

    /// The loops that hold no other and are not cold.
    pub fn hot_innermost(&self, graph: &Graph) -> Vec<&LoopData> {
        let loops = self.loops.values().rev();
        loops
            .filter(|data| data.is_innermost && !graph[data.header].cold)
            .collect()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block].expand()
    }

    /// The loops around `block`, from the inside out.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&inner| self[inner].parent)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |inner| self[inner].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let depth = self[outer].depth;
        self.enclosing(block).find(|&id| self[id].depth <= depth) == Some(outer)
    }
}

impl Index<Loop> for Nest {
    type Output = LoopData;

    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id]
    }
}

/// The last few edges that every path to `block` takes.
fn guards(cfg: &Cfg, block: Block) -> impl Iterator<Item = Source> {
    let only_source = |block| match *cfg.predecessors(block) {
        [only] => Some(only),
        _ => None,
    };
    std::iter::successors(only_source(block), move |edge| only_source(edge.block)).take(4)
}

/// Sends `sources`, which lead to `target`, through one new block, and returns it.
pub fn gather(graph: &mut Graph, sources: &[Source], target: Block) -> Block {
    if let [only] = *sources {
        return graph.split_edge(only.block, only.index);
    }
    graph.location = graph[target].location;
    let block = graph.block_before(target);
    for source in sources {
        graph[source.block].edges[source.index].target = block;
    }
    block
}
