//! Entering, leaving and updating rows: the rules of `map`, as libomptarget 19 applies them.
//!
//! An attached pointer has one value on each side, which no copy in either direction changes.

use std::ops::Range;

use forklift_abi::offload::MapType;

use crate::error::{Error, Result};
use crate::gpu::Memory;
use crate::rows::Row;
use crate::table::{Lifetime, Mapping, Table};

const POINTER_SIZE: u64 = 8;

/// Maps a row. Returns the device's counterpart of its first byte, or 0 if there is none.
pub fn enter(table: &mut Table, memory: &mut Memory, row: &Row) -> Result<u64> {
    let is_member = row.is(MapType::MEMBER_OF);
    if !row.is(MapType::POINTER_AND_POINTEE) {
        return acquire(table, memory, row, !is_member);
    }
    let mut pointer = *row;
    (pointer.begin, pointer.size) = (row.base, POINTER_SIZE);
    pointer.map_type -= MapType::TO | MapType::POINTER_AND_POINTEE;
    let cell = acquire(table, memory, &pointer, !is_member)?;
    let begin = acquire(table, memory, row, true)?;

    let value = row.origin_from(begin);
    if let Some(holder) = table.find(&pointer.range()) {
        // Pointing it at the host's storage again is how OpenACC detaches.
        let old = match begin == 0 && row.begin == 0 {
            true => holder.attached.remove(&row.base),
            false => holder.attached.insert(row.base, value),
        };
        if old != Some(value) {
            memory.write(cell, &value.to_ne_bytes())?;
        }
    }
    Ok(begin)
}

/// Finds or makes a row's storage, and copies to it. A row that is not counted belongs to one that
/// is, and is new if that is.
fn acquire(table: &mut Table, memory: &mut Memory, row: &Row, is_counted: bool) -> Result<u64> {
    let range = row.range();
    let is_created = table.find(&range).is_none() && row.size > 0 && !row.is(MapType::PRESENT);
    if is_created {
        let device = memory.allocate(row.size, row.begin)?;
        let mut mapping = Mapping::new(range.clone(), device, Lifetime::Counted);
        mapping.base = row.origin();
        table.insert(mapping);
    }
    let Some(mapping) = table.find(&range) else {
        return absent(row).map(|()| 0);
    };
    if !mapping.contains(&range) && !row.is(MapType::IMPLICIT) {
        return Err(Error::Extends(row.describe()));
    }
    if is_counted || is_created {
        *mapping.count(row.is(MapType::HOLD)) += 1;
    }
    let is_new = is_created || !is_counted && mapping.references() == 1;
    if row.is(MapType::TO) && (is_new || row.is(MapType::ALWAYS)) {
        copy_to_device(mapping, memory, range)?;
    }
    Ok(mapping.translate(row.begin))
}

/// Unmaps rows, last to first. Storage stays until all of them have been copied back.
pub fn leave(table: &mut Table, memory: &mut Memory, rows: &[Row]) -> Result {
    let mut unused = Vec::new();
    for row in rows.iter().rev().filter(|it| it.is_mapped()) {
        let Some(mapping) = find(table, row) else {
            absent(row)?;
            continue;
        };
        let is_counted = !row.is(MapType::MEMBER_OF) || row.is(MapType::POINTER_AND_POINTEE);
        let count = mapping.count(row.is(MapType::HOLD));
        if row.is(MapType::DELETE) {
            *count = (*count).min(1);
        }
        let before = *count;
        *count = before.saturating_sub(is_counted.into());
        let others = mapping.references() - *mapping.count(row.is(MapType::HOLD));
        let is_last = others == 0 && (before == 1 || row.is(MapType::DELETE));
        if row.is(MapType::FROM) && (is_last || row.is(MapType::ALWAYS)) {
            copy_to_host(mapping, memory, row.range())?;
        }
        unused.extend((mapping.references() == 0).then_some(mapping.host.start));
    }
    let mut removed = unused.into_iter().filter_map(|start| table.remove(start));
    removed.try_for_each(|mapping| memory.free(mapping.device))
}

pub fn update(table: &mut Table, memory: &mut Memory, row: &Row) -> Result {
    let Some(mapping) = find(table, row) else {
        return absent(row);
    };
    if row.is(MapType::TO) {
        copy_to_device(mapping, memory, row.range())?;
    }
    if row.is(MapType::FROM) {
        copy_to_host(mapping, memory, row.range())?;
    }
    Ok(())
}

fn find<'a>(table: &'a mut Table, row: &Row) -> Option<&'a mut Mapping> {
    let found = table.find(&row.range());
    found.filter(|it| row.is(MapType::IMPLICIT) || it.contains(&row.range()))
}

fn absent(row: &Row) -> Result {
    match row.is(MapType::PRESENT) {
        true => Err(Error::NotPresent(row.describe())),
        false => Ok(()),
    }
}

/// The offset in `range` of each attached pointer, with its value on the device.
fn attached(mapping: &Mapping, range: &Range<u64>) -> impl Iterator<Item = (Range<usize>, u64)> {
    let (start, end) = (range.start, range.end);
    let inside = mapping.attached.range(start..end);
    let whole = inside.filter(move |it| it.0 + POINTER_SIZE <= end);
    whole.map(move |(at, &value)| {
        let offset = (at - start) as usize;
        (offset..offset + POINTER_SIZE as usize, value)
    })
}

fn copy_to_device(mapping: &Mapping, memory: &mut Memory, range: Range<u64>) -> Result {
    let range = mapping.clamp(range);
    // SAFETY: the range is part of a row that asks to be read.
    let mut bytes = std::borrow::Cow::from(unsafe { host_bytes(&range) });
    for (field, value) in attached(mapping, &range) {
        bytes.to_mut()[field].copy_from_slice(&value.to_ne_bytes());
    }
    memory.write(mapping.translate(range.start), &bytes)
}

fn copy_to_host(mapping: &Mapping, memory: &mut Memory, range: Range<u64>) -> Result {
    let range = mapping.clamp(range);
    // SAFETY: the range is part of a row that asks to be written.
    let host = unsafe { host_bytes_mut(&range) };
    if attached(mapping, &range).next().is_none() {
        return memory.read(mapping.translate(range.start), host);
    }
    let mut bytes = vec![0; host.len()];
    memory.read(mapping.translate(range.start), &mut bytes)?;
    for (field, _) in attached(mapping, &range) {
        bytes[field.clone()].copy_from_slice(&host[field]);
    }
    host.copy_from_slice(&bytes);
    Ok(())
}

/// # Safety
/// The range must be empty or readable.
pub unsafe fn host_bytes<'a>(range: &Range<u64>) -> &'a [u8] {
    match range.end - range.start {
        0 => &[],
        // SAFETY: the caller vouches for it.
        size => unsafe { std::slice::from_raw_parts(range.start as *const u8, size as usize) },
    }
}

/// # Safety
/// The range must be empty or writable.
pub unsafe fn host_bytes_mut<'a>(range: &Range<u64>) -> &'a mut [u8] {
    match range.end - range.start {
        0 => &mut [],
        // SAFETY: the caller vouches for it.
        size => unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, size as usize) },
    }
}
