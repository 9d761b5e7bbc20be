//! Chooses the loop nests that become leaves, and puts a copy of each behind [`Op::HasLeaf`].

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{pair, select};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Edge, Exit, Graph, Id, Op};
use crate::hints::Unroll;
use crate::loops::counted::Counted;
use crate::loops::version::Versions;
use crate::loops::{lcssa, vectorise};
use crate::target::Target;

/// A leaf may hold this many nodes besides three for each that gains from it.
const SLACK: usize = 80;
/// The most nodes to copy: for one leaf, and for one function.
const MAX_LEAF: usize = 2_000;
const MAX_COPIED: usize = 8_000;
/// A call is repaid by this many iterations, or by half as many of a large body.
const BREAK_EVEN: i64 = 16;
const LARGE_BODY: usize = 32;

/// An innermost loop, or an outer one that is to be vectorised, that is faster in a leaf.
#[derive(Clone, Copy)]
struct Gain {
    size: usize,
    trips: Option<Id>,
}

/// Returns whether it found any. The graph must be in LCSSA form, and stays so.
pub fn choose(graph: &mut Graph) -> bool {
    let (cfg, nest) = Nest::shape(graph);
    let gains = gains(graph, &cfg, &nest);
    if gains.is_empty() {
        return false;
    }
    let mut versions = Versions::default();
    let mut taken = FxHashSet::<Block>::default();
    let mut budget = MAX_COPIED;
    let loops: Vec<&LoopData> = nest.loops().collect();
    for data in loops.into_iter().rev() {
        let inside = data.blocks.iter().filter_map(|block| gains.get(block));
        let gained: usize = inside.map(|gain| gain.size).sum();
        if gained == 0 || taken.contains(&data.header) {
            continue;
        }
        let room = (3 * gained + SLACK).min(MAX_LEAF).min(budget);
        let Some(size) = leaf_size(graph, data).filter(|&size| size <= room) else {
            continue;
        };
        let is_short = gains.get(&data.header).and_then(|gain| {
            let enough = BREAK_EVEN >> u32::from(gain.size >= LARGE_BODY);
            Some(graph.icmp_imm(IntCC::UnsignedLessThan, gain.trips?, enough))
        });
        if is_short.is_none_or(|is_short| graph.as_int(is_short) != Some(1)) {
            budget -= size;
            taken.extend(&data.blocks);
            add_version(graph, &mut versions, data, is_short);
            spare_original(graph, data, &gains);
        }
    }
    let found = versions.finish(graph);
    if found {
        lcssa::run(graph);
    }
    found
}

/// The loops that gain, by their headers.
fn gains(graph: &mut Graph, cfg: &Cfg, nest: &Nest) -> FxHashMap<Block, Gain> {
    let mut gains = FxHashMap::default();
    let mut aliases = None;
    let target = std::mem::replace(&mut graph.target, Target::WIDE);
    let mut in_lockstep = FxHashSet::<Block>::default();
    for data in nest
        .loops()
        .filter(|data| graph[data.header].hints.lockstep > 0)
    {
        in_lockstep.extend(&data.blocks);
        gains.extend(leaf_size(graph, data).map(|size| (data.header, Gain { size, trips: None })));
    }
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| !in_lockstep.contains(&data.header));
    for data in loops {
        let Some(size) = leaf_size(graph, data) else {
            continue;
        };
        let mut counted = Counted::new(graph, data).ok();
        let mut vectorises = |graph: &mut Graph, counted: &mut Counted| {
            let aliases = aliases.get_or_insert_with(|| {
                nest.note_depths(graph, cfg);
                Aliases::new(graph, cfg)
            });
            vectorise::pays(graph, cfg, aliases, counted)
        };
        if pair::pays(graph, data) || (counted.as_mut()).is_some_and(|it| vectorises(graph, it)) {
            let trips = counted.map(|counted| counted.trips);
            gains.insert(data.header, Gain { size, trips });
        }
    }
    graph.target = target;
    gains
}

/// How many nodes the loop has, if a leaf can hold them all.
fn leaf_size(graph: &Graph, data: &LoopData) -> Option<usize> {
    let branches = |&block: &Block| matches!(graph[block].exit, Exit::Jump | Exit::Branch);
    let is_selectable = |id| select::is_selectable(graph, id);
    if !data.blocks.iter().all(branches) || !data.nodes(graph).all(is_selectable) {
        return None;
    }
    let members = variance::members(graph, &data.blocks);
    (members.iter().copied().all(is_selectable)).then_some(members.len())
}

fn add_version(graph: &mut Graph, versions: &mut Versions, data: &LoopData, is_short: Option<Id>) {
    graph.location = graph[data.latch].location;
    let narrow = data.entry_edge(graph).clone();
    let copies = versions.copy(graph, data, &data.blocks);
    for &copy in copies.values() {
        graph[copy].hints.is_wide = true;
    }
    let wide = graph.block_following(Edge::new(copies[&data.header], &narrow.args));
    let narrow = Edge::new(graph.block_following(narrow), &[]);
    let guard = graph.new_block();
    let has_leaf = graph.append(guard, Op::HasLeaf, I8, &[]);
    graph[guard].branch(has_leaf, Edge::new(wide, &[]), narrow.clone());
    match is_short {
        Some(is_short) => graph[data.preheader].branch(is_short, narrow, Edge::new(guard, &[])),
        None => graph[data.preheader].jump(Edge::new(guard, &[])),
    }
}

/// The original now runs rarely or never, so little time and room is spent on it.
fn spare_original(graph: &mut Graph, data: &LoopData, gains: &FxHashMap<Block, Gain>) {
    let is_unused = graph.target.has_avx2 && !data.is_innermost;
    for block in &data.blocks {
        let hints = &mut graph[*block].hints;
        hints.scalar |= is_unused && gains.contains_key(block);
        if hints.unroll == Unroll::Auto {
            hints.unroll = Unroll::By(1);
        }
    }
}
