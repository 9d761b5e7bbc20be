//! Scheduling legality: which accesses of a block can be moved to one position and merged there.

use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::alias::{Aliases, Effect, Location};
use crate::graph::{Block, Graph, Id, Ids, Op};

/// An access moves past at most this many others.
const MAX_DISTANCE: usize = 128;
/// A vector load must wait for the cache if one of this many nodes before it stores to a part of
/// it.
const STORE_QUEUE: usize = 48;

/// The type of vector that the access `id` could be a lane of.
pub fn packs(graph: &Graph, id: Id) -> Option<Type> {
    let ty = graph.accessed_type(id);
    let is_lane = graph[id].op.is_plain_access() && matches!(ty, F32 | F64 | I32 | I64);
    is_lane.then(|| graph.target.vector_of(ty))?
}

/// How many bytes the access `b` lies above the access `a`, if that is constant.
pub fn distance(graph: &Graph, a: Id, b: Id) -> Option<i64> {
    let [(base, start), (other, end)] = [a, b].map(|id| graph.split_offset(graph[id].args[0]));
    end.checked_sub(start).filter(|_| base == other)
}

/// What happens at one position.
enum Event {
    Read(Location),
    /// The last store of a group stands for all of them.
    Write(SmallVec<[Location; 2]>),
    /// It has nothing to do with memory.
    Unrelated,
    /// Nothing moves past it.
    Other,
}

pub struct Timeline<'a> {
    aliases: &'a Aliases,
    body: Vec<Id>,
    events: Vec<Event>,
    positions: FxHashMap<Id, usize>,
    /// For each grouped store, the address of its vector.
    vector_addresses: FxHashMap<Id, Id>,
}

impl<'a> Timeline<'a> {
    pub fn new(graph: &Graph, aliases: &'a Aliases, block: Block) -> Self {
        let body = graph[block].body.clone();
        let event = |&id: &Id| match aliases.effect(graph, id) {
            _ if graph[id].op.may_trap() => Event::Other,
            Effect::None if matches!(graph[id].op, Op::Guarded(_)) => Event::Unrelated,
            Effect::Read(location) => Event::Read(location),
            Effect::Write(location) => Event::Write(smallvec![location]),
            _ => Event::Other,
        };
        Self {
            aliases,
            events: body.iter().map(event).collect(),
            positions: body.iter().copied().zip(0..).collect(),
            body,
            vector_addresses: FxHashMap::default(),
        }
    }

    /// The first and the last position of some of the block's nodes.
    pub fn span(&self, nodes: &[Id]) -> (usize, usize) {
        let positions = nodes.iter().map(|id| self.positions[id]);
        positions.fold((usize::MAX, 0), |(first, last), at| {
            (first.min(at), last.max(at))
        })
    }

    /// Finds the stores that fill a vector and can all wait for the last of them.
    pub fn group_stores(&mut self, graph: &Graph) -> Vec<Ids> {
        let mut groups = Vec::new();
        for position in 0..self.body.len() {
            let orders = [1, -1].into_iter();
            let mut found = orders.filter_map(|order| self.group_from(graph, position, order));
            let Some(stores) = found.find(|stores| self.can_meet(stores, self.span(stores).1))
            else {
                continue;
            };
            let address = graph[stores[0]].args[0];
            (self.vector_addresses).extend(stores.iter().map(|&store| (store, address)));
            let (_, last) = self.span(&stores);
            let location = |&store: &Id| self.aliases.location(graph, store);
            self.events[last] = Event::Write(stores.iter().map(location).collect());
            groups.push(stores);
        }
        groups
    }

    /// The store at `position` with the next stores to the lanes above it, or below it.
    fn group_from(&self, graph: &Graph, position: usize, order: i64) -> Option<Ids> {
        let is_free = |id: &Id| graph[*id].op.is_store() && !self.vector_addresses.contains_key(id);
        let first = Some(self.body[position]).filter(is_free)?;
        let vector = packs(graph, first)?;
        let step = order * i64::from(vector.lane_type().bytes());
        let store_to = |lane: i64| {
            let mut later = self.body[position..].iter().copied().take(MAX_DISTANCE);
            later.find(|id| {
                graph[*id].op.is_store()
                    && distance(graph, first, *id) == Some(lane * step)
                    && packs(graph, *id) == Some(vector)
            })
        };
        let lanes = 0..i64::from(vector.lane_count());
        let stores = lanes.map(|lane| store_to(lane).filter(is_free));
        let mut stores: Ids = stores.collect::<Option<_>>()?;
        if order < 0 {
            stores.reverse();
        }
        Some(stores)
    }

    /// The position at which one vector load gives what `loads`, of adjacent lanes, do.
    pub fn meeting_place(&self, graph: &Graph, loads: &[Id]) -> Option<usize> {
        if !loads.iter().all(|load| self.positions.contains_key(load)) {
            return None;
        }
        let (first, last) = self.span(loads);
        let mut places = [last, first].into_iter();
        places.find(|&at| self.can_meet(loads, at) && !self.stalls(graph, loads[0], at))
    }

    /// Whether a vector load of the address of `load` would overlap a recent store that it does
    /// not match. The processor cannot forward that.
    fn stalls(&self, graph: &Graph, load: Id, position: usize) -> bool {
        let recent = &self.body[position.saturating_sub(STORE_QUEUE)..position];
        let mut stores = recent.iter().filter(|&&id| graph[id].op.is_store());
        let bytes = i64::from(graph.target.vector_bits / 8);
        stores.any(|store| {
            let size = i64::from(graph.accessed_type(*store).bytes());
            distance(graph, load, *store).is_some_and(|start| -size < start && start < bytes)
                && self.vector_addresses.get(store) != Some(&graph[load].args[0])
        })
    }

    /// Whether each of `accesses` can move to `position`.
    fn can_meet(&self, accesses: &[Id], position: usize) -> bool {
        accesses.iter().all(|access| {
            let from = self.positions[access];
            let mut between = from.min(position) + 1..from.max(position);
            between.len() < MAX_DISTANCE && between.all(|other| self.commute(from, other))
        })
    }

    fn commute(&self, a: usize, b: usize) -> bool {
        let aliases = self.aliases;
        match (&self.events[a.min(b)], &self.events[a.max(b)]) {
            (Event::Other, _) | (_, Event::Other) => false,
            (Event::Unrelated, _) | (_, Event::Unrelated) => true,
            (Event::Read(_), Event::Read(_)) => true,
            (Event::Write(written), Event::Read(read)) => {
                !written.iter().any(|one| aliases.reaches(one, read))
            }
            (Event::Read(read), Event::Write(written)) => {
                !written.iter().any(|one| aliases.overlap(one, read))
            }
            (Event::Write(first), Event::Write(second)) => {
                let meets = |one| second.iter().any(|other| aliases.overlap(one, other));
                !first.iter().any(meets)
            }
        }
    }
}

/// Whether `id` is a load that could be a lane.
pub fn is_lane_load(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Load(_)) && packs(graph, id).is_some()
}
