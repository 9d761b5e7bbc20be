//! Device memory, by address.
//!
//! A GPU may allow only 4096 allocations, so pieces are cut from large blocks. The host copies to
//! and from a discrete GPU's blocks through a staging buffer, and reaches any other's directly.

use std::collections::BTreeMap;
use std::ops::Range;

use ash::vk;
use range_alloc::RangeAllocator;

use super::{Buffer, Queue};
use crate::error::{Error, Result};
use crate::settings::SETTINGS;

const BLOCK_SIZE: u64 = 64 << 20;
const STAGING_SIZE: u64 = 16 << 20;

struct Block {
    buffer: Buffer,
    free: RangeAllocator<u64>,
}

pub struct Memory {
    pub queue: Queue,
    /// By their addresses.
    blocks: BTreeMap<u64, Block>,
    /// Where each piece starts and ends.
    pieces: BTreeMap<u64, u64>,
    staging: Option<Buffer>,
}

impl Memory {
    /// Pieces take up whole units of this size, so each can have any alignment up to it.
    pub const UNIT: u64 = 256;

    pub fn new(queue: Queue) -> Self {
        Self {
            queue,
            blocks: BTreeMap::new(),
            pieces: BTreeMap::new(),
            staging: None,
        }
    }

    /// A new piece of at least one byte, which is aligned as the address `like` is.
    pub fn allocate(&mut self, size: u64, like: u64) -> Result<u64> {
        let (size, skipped) = (size.max(1), like % Self::UNIT);
        if size > self.queue.adapter.largest_allocation {
            return Err(Error::NoRoomFor(size));
        }
        let padded = (skipped + size).next_multiple_of(Self::UNIT);
        let mut blocks = self.blocks.values_mut();
        let start = match blocks.find_map(|block| block.free.allocate_range(padded).ok()) {
            Some(range) => range.start,
            None => self.add_block(padded).map_err(|error| match error {
                Error::OutOfMemory => Error::NoRoomFor(size),
                error => error,
            })?,
        };
        self.pieces.insert(start + skipped, start + skipped + size);
        Ok(start + skipped)
    }

    /// Returns the start of a new block, with `taken` bytes in use.
    fn add_block(&mut self, taken: u64) -> Result<u64> {
        // Empty blocks are kept for the next construct, until one of them proves too small.
        self.blocks.retain(|_, block| !block.free.is_empty());
        let is_discrete = self.queue.adapter.kind == vk::PhysicalDeviceType::DISCRETE_GPU;
        let is_direct = !(is_discrete || SETTINGS.always_stages);
        let new = |size| {
            Ok((
                Buffer::local(&self.queue, size + Self::UNIT, is_direct)?,
                size,
            ))
        };
        let (buffer, size) = new(taken.max(BLOCK_SIZE)).or_else(|_: Error| new(taken))?;
        let start = buffer.address.next_multiple_of(Self::UNIT);
        let mut free = RangeAllocator::new(start..start + size);
        let piece = free.allocate_range(taken).map_err(|_| Error::OutOfMemory)?;
        self.blocks.insert(buffer.address, Block { buffer, free });
        Ok(piece.start)
    }

    pub fn free(&mut self, address: u64) -> Result {
        let unknown = || Error::NotDeviceMemory { address, size: 1 };
        let end = self.pieces.remove(&address).ok_or_else(unknown)?;
        let (_, block) = (self.blocks.range_mut(..=address).next_back()).ok_or_else(unknown)?;
        let start = address - address % Self::UNIT;
        block
            .free
            .free_range(start..end.next_multiple_of(Self::UNIT));
        Ok(())
    }

    /// All that is in use, in order.
    pub fn pieces(&self) -> impl Iterator<Item = Range<u64>> {
        self.pieces.iter().map(|(&start, &end)| start..end)
    }

    /// How many bytes of a piece lie at `address` and after it.
    pub fn room_at(&self, address: u64) -> u64 {
        let piece = self.pieces.range(..=address).next_back();
        piece.map_or(0, |(_, end)| end.saturating_sub(address))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result {
        self.transfer(address, bytes.len(), Direction::In, |part, device| {
            device.copy_from_slice(&bytes[part]);
        })
    }

    pub fn fill(&mut self, address: u64, size: usize, byte: u8) -> Result {
        self.transfer(address, size, Direction::In, |_, device| device.fill(byte))
    }

    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result {
        self.transfer(address, bytes.len(), Direction::Out, |part, device| {
            bytes[part].copy_from_slice(device);
        })
    }

    /// Calls `access` with each part of `0..length`, and with bytes that stand for the device's.
    fn transfer(
        &mut self,
        address: u64,
        length: usize,
        direction: Direction,
        mut access: impl FnMut(Range<usize>, &mut [u8]),
    ) -> Result {
        if length == 0 {
            return Ok(());
        }
        let (size, room) = (length as u64, self.room_at(address));
        let block = self.blocks.range_mut(..=address).next_back();
        let (base, Block { buffer, .. }) =
            (block.filter(|_| size <= room)).ok_or(Error::NotDeviceMemory { address, size })?;
        let offset = (address - base) as usize;
        if let Some(bytes) = buffer.bytes().get_mut(offset..offset + length) {
            access(0..length, bytes);
            return Ok(());
        }

        let staging = match &mut self.staging {
            Some(staging) => staging,
            none => none.insert(Buffer::shared(&self.queue, STAGING_SIZE)?),
        };
        for start in (0..length).step_by(STAGING_SIZE as usize) {
            let size = (length - start).min(STAGING_SIZE as usize);
            let (near, far) = ((staging.handle, 0), (buffer.handle, offset + start));
            if direction == Direction::Out {
                copy(&mut self.queue, far, near, size)?;
            }
            access(start..start + size, &mut staging.bytes()[..size]);
            if direction == Direction::In {
                copy(&mut self.queue, near, far, size)?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    In,
    Out,
}

fn copy(
    queue: &mut Queue,
    from: (vk::Buffer, usize),
    to: (vk::Buffer, usize),
    size: usize,
) -> Result {
    let region = vk::BufferCopy::default()
        .src_offset(from.1 as u64)
        .dst_offset(to.1 as u64)
        .size(size as u64);
    // SAFETY: `transfer` has checked both ranges, which are in different buffers.
    queue.run(|device, commands| unsafe {
        device.cmd_copy_buffer(commands, from.0, to.0, &[region])
    })
}
