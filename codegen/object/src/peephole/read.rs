//! From a function's bytes to a list of items, by a linear sweep.
//!
//! Cranelift puts each jump table right after its jump, and constants after all code. The code ends
//! where nothing falls through and nothing leads further.

use cranelift_module::{ModuleReloc, ModuleRelocTarget};

use super::encoding::{Encoding, Memory};
use super::{Item, Link, index_of};

/// The data at the end of a function.
pub struct Constants {
    pub origin: u32,
    pub bytes: Vec<u8>,
}

/// `entries` are the places that control reaches from elsewhere, other than the first.
pub fn read(
    code: &[u8],
    relocations: &[ModuleReloc],
    entries: impl Iterator<Item = u32>,
) -> Option<(Vec<Item>, Constants)> {
    let mut items: Vec<Item> = Vec::with_capacity(code.len() / 4);
    let mut relocations = (0..).zip(relocations).peekable();
    let (mut at, mut furthest) = (0, entries.max().unwrap_or(0));
    while at <= furthest {
        let encoding = Encoding::decode(code.get(at as usize..)?)?;
        let end = at + encoding.bytes().len() as u32;
        let link = match relocations.next_if(|(_, relocation)| relocation.offset < end) {
            Some((_, relocation)) if !is_movable(relocation, at) => return None,
            Some((index, relocation)) => Link::Relocated {
                index,
                at: (relocation.offset - at) as u8,
            },
            None => link(&encoding, end)?,
        };
        let first = items.len();
        items.push(Item {
            origin: at,
            encoding,
            link,
        });
        at = end;
        if encoding.falls_through() {
            furthest = furthest.max(end);
        } else if encoding.is_indirect_jump() {
            at = read_table(code, end, &mut items)?;
        }
        furthest = (items[first..].iter().filter_map(Item::target)).fold(furthest, u32::max);
    }

    let is_item = |place| (items.get(index_of(&items, place))).is_some_and(|it| it.origin == place);
    let mut origin = code.len() as u32;
    for item in &items {
        match item.link {
            Link::Address(place) if place >= at => origin = origin.min(place),
            Link::Address(place) if !is_item(place) => return None,
            _ if !item.target().is_none_or(is_item) => return None,
            _ => {}
        }
    }
    let bytes = code[origin as usize..].to_vec();
    (relocations.next().is_none()).then_some((items, Constants { origin, bytes }))
}

fn is_movable(relocation: &ModuleReloc, start: u32) -> bool {
    relocation.offset >= start && !matches!(relocation.name, ModuleRelocTarget::FunctionOffset(..))
}

fn link(encoding: &Encoding, end: u32) -> Option<Link> {
    let target = || end.checked_add_signed(encoding.immediate()?);
    Some(match (encoding.opcode(), encoding.memory()) {
        ((0, 0xE9 | 0xEB), _) => Link::Jump(target()?),
        ((0, opcode @ 0x70..=0x7F) | (1, opcode @ 0x80..=0x8F), _) => Link::Branch {
            condition: opcode & 0xF,
            target: target()?,
        },
        ((0, 0xE8), _) => return None,
        (_, Some(Memory::Relative(distance))) => Link::Address(end.checked_add_signed(distance)?),
        _ => Link::None,
    })
}

/// Adds the entries of the table at `start`, and returns its end. The last entry is the default.
///
/// ```text
/// mov $cases, a; cmp a, index; cmovb index, a; lea table, b; movslq (b, a, 4), c; add c, b; jmp *b
/// ```
fn read_table(code: &[u8], start: u32, items: &mut Vec<Item>) -> Option<u32> {
    let [before @ .., address, _, _, _] = &items[..] else {
        return None;
    };
    // The register allocator may put moves between the first four, but no constants.
    let is_constant = |item: &&Item| matches!(item.encoding.opcode(), (0, 0xB8..=0xBF));
    let mut straight = before.iter().rev().take_while(|it| it.link == Link::None);
    let cases = straight.find(is_constant)?.encoding.immediate()?;
    if address.link != Link::Address(start) {
        return None;
    }
    let length = (usize::try_from(cases).ok()? + 1) * 4;
    let (entries, _) = code.get(start as usize..)?.get(..length)?.as_chunks();
    for (origin, entry) in (start..).step_by(4).zip(entries) {
        let target = start.checked_add_signed(i32::from_le_bytes(*entry))?;
        items.push(Item {
            origin,
            encoding: Encoding::word(),
            link: Link::Entry {
                table: start,
                target,
            },
        });
    }
    Some(start + length as u32)
}
