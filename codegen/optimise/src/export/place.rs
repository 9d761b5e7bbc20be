//! Global code motion: choosing the blocks in which each floating node is computed.
//!
//! A node starts at its uses and leaves the loops in which it does not vary. Where several places
//! remain, it is computed once above them if one of them is reached anyway, and otherwise in each.

use std::cell::RefCell;

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Opcode;
use smallvec::SmallVec;

use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{Loop, Nest};
use crate::graph::{Block, Exit, Graph, Id, Op};

/// More places than this share one computation, unless the input had as many. That bounds the
/// growth of the code.
const MAX_COPIES: usize = 4;

/// A value that leaves a loop is live throughout it, so only so many do: fewer of those that take
/// one instruction, which is no more than reloading a spilled one does.
const MAX_HOISTED: u32 = 96;
const MAX_CHEAP_HOISTED: u32 = 40;

type Places = SmallVec<[Block; 4]>;

pub struct Placement {
    /// The floating nodes of each block, users before their operands. Constants are in none.
    pub nodes: SecondaryMap<Block, Vec<Id>>,
    /// The floating user of each node that has no other use.
    pub only_user: SecondaryMap<Id, PackedOption<Id>>,
    /// The nodes that are computed outside a loop that uses them.
    pub hoisted: EntitySet<Id>,
    pub uses: SecondaryMap<Id, u32>,
}

pub struct Placer<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    nest: &'a Nest,
    /// The highest dominator that, as far as the shape of the code tells, leads to each block.
    leaders: SecondaryMap<Block, PackedOption<Block>>,
    has_calls: SecondaryMap<Loop, bool>,
    /// How many values have left each loop so far.
    hoisted: RefCell<SecondaryMap<Loop, u32>>,
}

impl Graph {
    /// An address as a base and an offset that an instruction can hold.
    pub fn addressing(&self, address: Id) -> (Id, i32) {
        let (base, offset) = self.split_offset(address);
        i32::try_from(offset).map_or((address, 0), |offset| (base, offset))
    }

    /// The values that the instruction for a pinned node takes.
    pub fn machine_operands(&self, pinned: Id) -> impl Iterator<Item = Id> {
        let node = &self[pinned];
        let is_access = matches!(node.op, Op::Load(_) | Op::Store(_));
        let operand = move |(index, &arg): (usize, &Id)| match index {
            _ if !is_access => arg,
            0 => self.addressing(arg).0,
            _ => self.as_unary(Opcode::Bitcast, arg).unwrap_or(arg),
        };
        node.args.iter().enumerate().map(operand)
    }

    /// Whether a node is written anew wherever it is used, without being placed.
    pub fn is_constant(&self, id: Id) -> bool {
        let splat = self.as_unary(Opcode::Splat, id);
        self[id].op.is_leaf() || splat.is_some_and(|lane| matches!(self[lane].op, Op::Const(_)))
    }
}

impl<'a> Placer<'a> {
    pub fn new(graph: &'a Graph, cfg: &'a Cfg, nest: &'a Nest) -> Self {
        let mut last_child = SecondaryMap::<Block, PackedOption<Block>>::new();
        for &block in &cfg.order[1..] {
            last_child[cfg.dominator(block)] = block.into();
        }
        let mut leaders = SecondaryMap::<Block, PackedOption<Block>>::new();
        let mut has_calls = SecondaryMap::new();
        for &block in &cfg.order {
            let above = cfg.dominator(block);
            let rejoins = cfg.predecessors(block).len() > graph[above].edges.len() / 2
                || graph[above].edges.len() == 1
                || (nest.depth(block) < nest.depth(above) && graph[above].exit != Exit::Table);
            let follows = rejoins && last_child[above].expand() == Some(block);
            leaders[block] = if follows {
                leaders[above]
            } else {
                block.into()
            };
            let is_call = |&id: &Id| graph[id].op.is_call();
            if !graph[block].cold && graph[block].body.iter().any(is_call) {
                nest.enclosing(block)
                    .for_each(|outer| has_calls[outer] = true);
            }
        }
        Self {
            graph,
            cfg,
            nest,
            leaders,
            has_calls,
            hoisted: RefCell::default(),
        }
    }

    pub fn place(&self) -> Placement {
        let graph = self.graph;
        let mut anchors = SecondaryMap::with_default(graph.entry);
        let mut uses = SecondaryMap::<Id, Places>::new();
        let mut counts = SecondaryMap::<Id, u32>::new();
        anchors.resize(graph.node_count());
        uses.resize(graph.node_count());
        counts.resize(graph.node_count());
        for &block in &self.cfg.order {
            graph[block].pinned().for_each(|id| anchors[id] = block);
            let operands = graph[block]
                .body
                .iter()
                .flat_map(|&id| graph.machine_operands(id));
            for root in operands.chain(graph[block].exit_values()) {
                counts[root] += 1;
                self.add_use(&mut uses, root, block);
            }
        }
        let mut floating = Vec::new();
        for (id, node) in graph.nodes().rev() {
            if counts[id] > 0 && node.op.floats() && !graph.is_constant(id) {
                floating.push(id);
                node.args.iter().for_each(|&arg| counts[arg] += 1);
            }
        }

        let mut placement = Placement {
            nodes: SecondaryMap::new(),
            only_user: SecondaryMap::new(),
            hoisted: EntitySet::new(),
            uses: SecondaryMap::new(),
        };
        for &id in floating.iter().rev() {
            for &arg in &graph[id].args {
                if self.cfg.number(anchors[arg]) > self.cfg.number(anchors[id]) {
                    anchors[id] = anchors[arg];
                }
                if counts[arg] == 1 {
                    placement.only_user[arg] = id.into();
                }
            }
        }
        // A node that simplifying made up may be repeated as often as its users are.
        let mut inherited = SecondaryMap::<Id, usize>::new();
        for &id in &floating {
            let mut places = std::mem::take(&mut uses[id]);
            // Cranelift repeats a comparison at each branch or select, wherever it stands.
            if !matches!(graph[id].op, Op::Icmp(_) | Op::Fcmp(_)) {
                let dying = graph[id].args.iter().filter(|&&arg| {
                    counts[arg] == 1 && !graph.is_constant(arg) && graph[arg].op != Op::Param
                });
                let depth = |block| self.nest.depth(block);
                let deepest = |places: &Places| places.iter().copied().max_by_key(|&it| depth(it));
                let used_at = deepest(&places);
                let copies = inherited[id].max(graph[id].copies.into());
                self.choose(id, anchors[id], dying.count() > 0, copies, &mut places);
                if let Some((from, to)) = used_at.zip(deepest(&places))
                    && depth(to) < depth(from)
                {
                    self.note_hoisted(from, to);
                    placement.hoisted.insert(id);
                }
            } else {
                places.sort_unstable();
                places.dedup();
            }
            for &block in &places {
                placement.nodes[block].push(id);
                for &arg in &graph[id].args {
                    self.add_use(&mut uses, arg, block);
                    inherited[arg] += usize::from(graph[arg].copies == 0);
                }
            }
        }
        placement.uses = counts;
        placement
    }

    fn add_use(&self, uses: &mut SecondaryMap<Id, Places>, id: Id, block: Block) {
        let is_placed = self.graph[id].op.floats() && !self.graph.is_constant(id);
        if is_placed && uses[id].last() != Some(&block) {
            uses[id].push(block);
        }
    }

    /// Turns the blocks that use `id` into those that compute it, of which none dominates another.
    /// `anchor` is the first block that has its operands.
    fn choose(
        &self,
        id: Id,
        anchor: Block,
        frees_register: bool,
        copies: usize,
        places: &mut Places,
    ) {
        if places[..] == [anchor] {
            return;
        }
        let (graph, node) = (self.graph, &self.graph[id]);
        let is_cheap = node.ty.is_int()
            && graph.target.cost(node.op, node.ty) <= 1
            && node
                .args
                .iter()
                .all(|&arg| !graph[arg].op.floats() || graph.is_constant(arg));
        for place in places.iter_mut() {
            *place = self.leave_loops(*place, anchor, is_cheap);
        }
        self.drop_dominated(places);
        if let [first, .., last] = places[..] {
            let common = self.cfg.common_dominator(first, last);
            let is_needed_anyway = places.iter().any(|&place| self.runs_with(place, common));
            // What several cases of a switch computed for themselves must not delay its jump.
            let is_for_cases = graph[common].exit == Exit::Table
                && node.copies != 1
                && graph.target.cost(node.op, node.ty) <= 1;
            let limit = if is_cheap || is_for_cases {
                usize::MAX
            } else {
                MAX_COPIES.max(copies)
            };
            if places.len() > limit {
                self.merge_below(common, places);
            }
            if is_needed_anyway || places.len() > limit {
                *places = Places::from_slice(&[common]);
            }
            for place in places.iter_mut() {
                *place = self.leave_loops(*place, anchor, is_cheap);
            }
            self.drop_dominated(places);
        }
        if frees_register && places.iter().any(|&place| self.runs_with(place, anchor)) {
            *places = Places::from_slice(&[anchor]);
        }
    }

    /// Also puts the places in preorder.
    fn drop_dominated(&self, places: &mut Places) {
        places.sort_unstable_by_key(|&block| self.cfg.preorder(block));
        places.dedup_by(|later, kept| self.cfg.dominates(*kept, *later));
    }

    /// Leaves one place in each of the parts that `common` branches into, such as a switch's arms.
    fn merge_below(&self, common: Block, places: &mut Places) {
        places.dedup_by(|later, kept| {
            let above = self.cfg.common_dominator(*later, *kept);
            if above != common {
                *kept = above;
            }
            above != common
        });
    }

    /// Whether `block` runs about as often as its dominator `above`.
    fn runs_with(&self, block: Block, above: Block) -> bool {
        self.leaders[block] == self.leaders[above]
            && self.nest.innermost(block) == self.nest.innermost(above)
    }

    /// Counts a value that is computed in `to` against the loops around `from` that it has left.
    pub fn note_hoisted(&self, from: Block, to: Block) {
        let is_left = |&inner: &Loop| !self.nest.contains(inner, to);
        for left in self.nest.enclosing(from).take_while(is_left) {
            self.hoisted.borrow_mut()[left] += 1;
        }
    }

    /// Where to compute what `block` needs and `anchor` could already have.
    pub fn leave_loops(&self, mut block: Block, anchor: Block, is_cheap: bool) -> Block {
        while let Some(inner) = self.nest.innermost(block) {
            let data = &self.nest[inner];
            // One instruction is not worth a register that calls or other paths would want.
            let is_contested = || {
                self.has_calls[inner]
                    || (!data.is_innermost && !self.cfg.dominates(block, data.latch))
            };
            let limit = if is_cheap {
                MAX_CHEAP_HOISTED
            } else {
                MAX_HOISTED
            };
            if self.nest.contains(inner, anchor)
                || self.hoisted.borrow()[inner] >= limit
                || self.graph[block].cold
                || (is_cheap && is_contested())
            {
                break;
            }
            block = data.preheader;
        }
        block
    }
}
