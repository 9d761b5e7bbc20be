//! Interleaved accesses: those that take every `n`th element, as to one field of an array of records.
//!
//! Whole vectors of records are loaded, and shuffles pick the field. Stores are joined likewise if
//! together they fill the records: nothing is written that the loop would not write.

use cranelift_codegen::ir::Type;
use rustc_hash::FxHashMap;

use super::lockstep::Lockstep;
use super::{convert, quarters};
use crate::graph::{Graph, Id, Ids, Op, vector_type};
use crate::loops::access::Access;

/// With more elements to a record, going lane by lane is as good.
const MAX_FIELDS: i64 = 8;
/// How far the values of a record's fields are searched for operations that they all share.
const MAX_DEPTH: u32 = 5;

/// A vector, or a scalar of the loop, and one of its lanes.
pub type Pick = (Id, u32);

/// How many elements lie between two that `access` takes, counting one of them.
fn fields(graph: &Graph, access: &Access) -> Option<i64> {
    let stride = access.stride().filter(|stride| stride % access.size == 0)?;
    let is_possible = graph.access_mask(access.id).is_none()
        && (access.size >= 4 || graph.target.has_full_vectors);
    Some(stride / access.size).filter(|fields| is_possible && (2..=MAX_FIELDS).contains(fields))
}

/// The accesses of the same kind as `access` that are less than a record away: their distances in
/// elements, in order, and their positions.
fn neighbours(graph: &Graph, accesses: &[Access], access: &Access) -> Vec<(i64, usize)> {
    let near = |(position, other): (usize, &Access)| {
        let is_alike = other.is_store == access.is_store
            && graph.accessed_type(other.id) == graph.accessed_type(access.id)
            && graph.access_mask(other.id).is_none();
        let (distance, stride) = is_alike.then(|| access.fixed_distance_to(other))??;
        let is_near =
            distance.unsigned_abs() < stride.unsigned_abs() && distance % access.size == 0;
        is_near.then(|| (distance / access.size, position))
    };
    let mut found: Vec<_> = accesses.iter().enumerate().filter_map(near).collect();
    found.sort_unstable();
    found
}

/// The positions of each set of stores that fills a record, by address.
pub fn store_groups(graph: &Graph, accesses: &[Access]) -> Vec<Vec<usize>> {
    let group = |first: &Access| {
        let count = fields(graph, first).filter(|_| first.is_store)?;
        let (distances, positions): (Vec<i64>, Vec<usize>) =
            neighbours(graph, accesses, first).into_iter().unzip();
        distances.into_iter().eq(0..count).then_some(positions)
    };
    accesses.iter().filter_map(group).collect()
}

/// What one group of lanes has loaded.
#[derive(Default)]
pub struct Records {
    /// By operation, type and address. A store empties it.
    pub loads: FxHashMap<(Op, Type, Id), Id>,
    /// Where each lane of an interleaved load is.
    picks: FxHashMap<Id, Vec<Pick>>,
}

/// The vectors of `access`, a load, if it is interleaved.
pub fn load(group: &mut Lockstep, accesses: &[Access], access: &Access) -> Option<Ids> {
    let count = fields(group.graph, access)?;
    let ty = group.vector_type(group.graph[access.id].ty)?;
    // Nothing is read beyond the first and the last element that the loop loads.
    let near = neighbours(group.graph, accesses, access);
    let low = near.first().map_or(0, |first| first.0);
    let inside = near.iter().map(|it| it.0).filter(|&at| at < low + count);
    let length = i64::from(group.lanes - 1) * count + inside.max().unwrap_or(0) - low + 1;
    let (first, width) = (group.address(access, 0)?, i64::from(ty.lane_count()));
    let op = Op::Load(group.unaligned(access));
    let mut picks = Vec::new();
    for lane in 0..i64::from(group.lanes) {
        let element = lane * count - low;
        let start = (element - element % width).min(length - width);
        let address = group.graph.add_imm(first, (start + low) * access.size);
        let known = group.records.loads.get(&(op, ty, address)).copied();
        let vector = known.unwrap_or_else(|| group.append(access.id, op, ty, &[address]));
        group.records.loads.insert((op, ty, address), vector);
        picks.push((vector, (element - start) as u32));
    }
    let parts = picks.chunks(width as usize);
    let parts = parts.map(|picks| gather(group.graph, ty, picks)).collect();
    group.records.picks.insert(access.id, picks);
    Some(parts)
}

/// Appends vector stores for one of the [`store_groups`], unless the lanes are too few.
pub fn store(group: &mut Lockstep, stores: &[&Access]) -> Option<()> {
    let first = stores[0];
    let ty = group.vector_type(group.graph.accessed_type(first.id))?;
    let values: Ids = (stores.iter().map(|it| group.graph.accessed_value(it.id))).collect();
    let record = |lane| values.iter().map(move |&value| (value, lane));
    let elements: Vec<Pick> = (0..group.lanes).flat_map(record).collect();
    let parts = elements.chunks(ty.lane_count() as usize);
    let parts: Ids = parts
        .map(|picks| mixed(group, ty, picks, MAX_DEPTH))
        .collect::<Option<_>>()?;
    let mut memory = group.unaligned(first);
    if (stores.iter()).any(|other| group.unaligned(other) != memory) {
        memory = Default::default();
    }
    let start = group.address(first, 0)?;
    for (part, offset) in parts.into_iter().zip((0..).step_by(ty.bytes() as usize)) {
        let args = [group.graph.add_imm(start, offset), part];
        group.append(first.id, Op::Store(memory), Type::default(), &args);
    }
    Some(())
}

/// The vector of these lanes of the loop's scalars. Where those are computed alike, as the parts of
/// a point often are, so is the vector, and the shuffles of loads and stores cancel.
fn mixed(group: &mut Lockstep, ty: Type, picks: &[Pick], depth: u32) -> Option<Id> {
    let ids: Ids = picks.iter().map(|pick| pick.0).collect();
    if let Some(values) = ids
        .iter()
        .map(|&id| group.uniform(id))
        .collect::<Option<Ids>>()
    {
        return Some(convert::pack(group.graph, ty, &values)[0]);
    }
    if shuffles_below(group, &ids, depth).is_some_and(|count| count <= 1) {
        let mut args = Ids::new();
        for index in 0..group.graph[ids[0]].args.len() {
            let operand = |&(id, lane): &Pick| (group.graph[id].args[index], lane);
            let operands: Vec<Pick> = picks.iter().map(operand).collect();
            args.push(mixed(group, ty, &operands, depth - 1)?);
        }
        return Some(group.like(ids[0], group.graph[ids[0]].op, ty, &args));
    }
    let source = |&(id, lane): &Pick| match group.records.picks.get(&id) {
        Some(loaded) => Some(loaded[lane as usize]),
        None => Some((
            group.vector(id)?[(lane / ty.lane_count()) as usize],
            lane % ty.lane_count(),
        )),
    };
    let sources: Vec<Pick> = picks.iter().map(source).collect::<Option<_>>()?;
    Some(gather(group.graph, ty, &sources))
}

/// If `ids` are different nodes with one operation: how many of its operands would need shuffling.
fn shuffles_below(group: &mut Lockstep, ids: &[Id], depth: u32) -> Option<u32> {
    let first = group.graph[ids[0]].clone();
    let is_alike =
        |&id: &Id| (group.graph[id].op, group.graph[id].flags) == (first.op, first.flags);
    if depth == 0
        || !convert::is_lanewise(first.op, first.ty)
        || matches!(first.op, Op::Icmp(_) | Op::Fcmp(_))
        || !ids.iter().all(is_alike)
        || ids.iter().all(|&id| id == ids[0])
    {
        return None;
    }
    let mut count = 0;
    for index in 0..first.args.len() {
        let operands: Ids = ids.iter().map(|&id| group.graph[id].args[index]).collect();
        let is_free = operands
            .iter()
            .all(|id| group.records.picks.contains_key(id))
            || operands.iter().all(|&id| group.uniform(id).is_some());
        if !is_free {
            count += shuffles_below(group, &operands, depth - 1).map_or(1, |below| below.min(1));
        }
    }
    Some(count)
}

/// The vector of these lanes of vectors that all have its type. Lanes of less than 32 bits need a
/// target with full vectors.
pub fn gather(graph: &mut Graph, ty: Type, picks: &[Pick]) -> Id {
    let size = ty.lane_type().bytes();
    let split = |parts: u32| -> Vec<Pick> {
        let each = |&(id, lane): &Pick| (0..parts).map(move |part| (id, lane * parts + part));
        picks.iter().flat_map(each).collect()
    };
    if (0..)
        .zip(picks)
        .all(|(lane, &pick)| pick == (picks[0].0, lane))
    {
        return picks[0].0;
    } else if ty.bits() == 128 && size >= 4 && graph.target.is_x86 {
        return gather_words(graph, ty, &split(size / 4));
    } else if ty.bits() > 128 && size < 4 {
        // Bytes do not move between the halves of a vector.
        let (half, count) = (vector_type(ty.lane_type(), 128), ty.lane_count() / 2);
        let in_half =
            |&(id, lane): &Pick| (graph.halves(id)[(lane / count) as usize], lane % count);
        let picks: Vec<Pick> = picks.iter().map(in_half).collect();
        let (low, high) = picks.split_at(count as usize);
        let halves = [low, high].map(|picks| gather(graph, half, picks));
        return graph.join(halves[0], halves[1]);
    }
    let unswapped = |&(id, lane): &Pick| {
        Some((
            quarters::before_swap(graph, id)?,
            quarters::partner(ty, lane),
        ))
    };
    if let Some(picks) = picks.iter().map(unswapped).collect::<Option<Vec<Pick>>>() {
        return gather(graph, ty, &picks);
    }
    // One source after another is merged into the first.
    let mut bytes = split(size);
    loop {
        let whole = bytes[0].0;
        let next = bytes.iter().map(|byte| byte.0).find(|&id| id != whole);
        let index = |(position, &(id, at)): (u32, &Pick)| match id {
            _ if id == whole => at as u8,
            _ if Some(id) == next => (ty.bytes() + at) as u8,
            _ => position as u8,
        };
        let (mask, other): (Vec<u8>, _) = (
            (0..).zip(&bytes).map(index).collect(),
            next.unwrap_or(whole),
        );
        let merged = if size < 4 {
            graph.shuffle_bytes(ty, whole, other, mask.into())
        } else {
            let words: Vec<u8> = mask.iter().step_by(4).map(|byte| byte / 4).collect();
            quarters::shuffle_words(graph, ty, whole, other, &words)
        };
        for (position, byte) in (0..).zip(&mut bytes) {
            if byte.0 == whole || Some(byte.0) == next {
                *byte = (merged, position);
            }
        }
        if bytes.iter().all(|byte| byte.0 == merged) {
            return merged;
        }
    }
}

/// SSE2 interleaves two vectors, or takes two words from one and two from another.
fn gather_words(graph: &mut Graph, ty: Type, words: &[Pick]) -> Id {
    let [(a, start), (b, _)] = [words[0], words[1]];
    if a != b
        && start % 2 == 0
        && *words == [(a, start), (b, start), (a, start + 1), (b, start + 1)]
    {
        return graph.shuffle_words(ty, a, b, &[0, 4, 1, 5].map(|word| word + start as u8));
    }
    let [low, high] = [&words[..2], &words[2..]].map(|pair| {
        let [first, second] = [pair[0].1 as u8, pair[1].1 as u8];
        if pair[0].0 == pair[1].0 {
            return (pair[0].0, first, second);
        }
        let doubled = [first, first, 4 + second, 4 + second];
        (
            graph.shuffle_words(ty, pair[0].0, pair[1].0, &doubled),
            0,
            2,
        )
    });
    let other = if low.0 == high.0 { 0 } else { 4 };
    graph.shuffle_words(
        ty,
        low.0,
        high.0,
        &[low.1, low.2, other + high.1, other + high.2],
    )
}
