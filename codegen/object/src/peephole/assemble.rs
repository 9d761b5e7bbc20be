//! From a list of items to bytes, with branch relaxation and aligned loops.
//!
//! Every jump starts short, and grows once its target turns out to be too far.

use cranelift_module::ModuleReloc;
use forklift_optimise::padding::pad_to;

use super::read::Constants;
use super::{Item, Link, index_of};

/// Processors fetch code in lines of this size, so a loop within one takes a fetch less.
const LINE: u32 = 64;
/// What a function and its constants are aligned to otherwise.
const ALIGNMENT: u32 = 16;
const MAX_PADDING: u32 = 40;
/// After this many rounds, every jump is long.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy)]
struct Placed {
    start: u32,
    length: u32,
    /// The index of the item that it leads to.
    target: u32,
    /// If it starts a loop that is worth aligning, the index of that loop's last item.
    loop_end: Option<u32>,
}

impl Placed {
    fn end(&self) -> u32 {
        self.start + self.length
    }
}

pub struct Layout<'a> {
    items: &'a [Item],
    placed: Vec<Placed>,
    constants: &'a Constants,
}

const SHORT: u32 = 2;

/// The length of a jump with a four-byte distance, if `item` is a jump.
fn long_form(item: &Item) -> Option<u32> {
    match item.link {
        Link::Jump(_) => Some(5),
        Link::Branch { .. } => Some(6),
        _ => None,
    }
}

impl<'a> Layout<'a> {
    pub fn new(items: &'a [Item], constants: &'a Constants, aligns_loops: bool) -> Self {
        let place = |item: &Item| Placed {
            start: 0,
            length: long_form(item).map_or(item.bytes().len() as u32, |_| SHORT),
            target: item.target().map_or(0, |to| index_of(items, to) as u32),
            loop_end: None,
        };
        let mut layout = Self {
            items,
            placed: items.iter().map(place).collect(),
            constants,
        };
        if aligns_loops {
            layout.find_loops();
        }
        for round in 1.. {
            layout.assign_starts();
            if !layout.grow_jumps(round >= MAX_ROUNDS) {
                break;
            }
        }
        layout
    }

    /// Marks the short runs that end in a branch to their start, and have no call and no jump.
    fn find_loops(&mut self) {
        let mut straight_from = 0;
        for (end, item) in self.items.iter().enumerate() {
            let start = self.placed[end].target as usize;
            if long_form(item).is_some() && (straight_from..=end).contains(&start) {
                let body = self.placed[start..=end].iter().take(LINE as usize);
                if body.map(|it| it.length).sum::<u32>() <= LINE {
                    self.placed[start].loop_end = Some(end as u32);
                    straight_from = end + 1;
                }
            }
            if item.encoding.is_call() || !item.encoding.falls_through() {
                straight_from = end + 1;
            }
        }
    }

    fn assign_starts(&mut self) {
        let mut at = 0;
        for index in 0..self.placed.len() {
            if let Some(end) = self.placed[index].loop_end {
                let body = &self.placed[index..=end as usize];
                let (length, room) = (body.iter().map(|it| it.length).sum(), LINE - at % LINE);
                if room < length && length <= LINE && room <= MAX_PADDING {
                    at += room;
                }
            }
            self.placed[index].start = at;
            at += self.placed[index].length;
        }
    }

    fn distance(&self, placed: &Placed) -> i32 {
        (self.placed[placed.target as usize].start).wrapping_sub(placed.end()) as i32
    }

    /// Returns whether any grew.
    fn grow_jumps(&mut self, all: bool) -> bool {
        let mut has_grown = false;
        for (index, item) in self.items.iter().enumerate() {
            if let Some(length) = long_form(item)
                && self.placed[index].length == SHORT
                && (all || i8::try_from(self.distance(&self.placed[index])).is_err())
            {
                (self.placed[index].length, has_grown) = (length, true);
            }
        }
        has_grown
    }

    pub fn alignment(&self) -> u64 {
        let has_loop = self.placed.iter().any(|it| it.loop_end.is_some());
        u64::from(if has_loop { LINE } else { ALIGNMENT })
    }

    /// Where the constants go, each as aligned as it was.
    fn constants_start(&self) -> u32 {
        let end = self.placed.last().map_or(0, Placed::end);
        match self.constants.bytes.is_empty() {
            true => end,
            false => end + self.constants.origin.wrapping_sub(end) % ALIGNMENT,
        }
    }

    /// What has become of an offset in the original code.
    pub fn translate(&self, offset: u32) -> u32 {
        if let Some(beyond) = offset.checked_sub(self.constants.origin) {
            return self.constants_start() + beyond;
        }
        let next = index_of(self.items, offset);
        let is_inside = (self.items.get(next)).is_none_or(|item| item.origin > offset);
        match next.checked_sub(1).filter(|_| is_inside) {
            Some(last) => {
                let (placed, origin) = (self.placed[last], self.items[last].origin);
                placed.start + placed.length.min(offset - origin)
            }
            None => self.placed[next].start,
        }
    }

    /// The code, and its relocations, given those of the original.
    pub fn write(&self, original: &[ModuleReloc]) -> (Box<[u8]>, Vec<ModuleReloc>) {
        let mut code = Vec::with_capacity(self.constants_start() as usize);
        let mut relocations = Vec::with_capacity(original.len());
        for (item, placed) in self.items.iter().zip(&self.placed) {
            pad_to(&mut code, placed.start as usize);
            self.write_item(item, placed, &mut code);
            if let Link::Relocated { index, at } = item.link {
                relocations.push(ModuleReloc {
                    offset: placed.start + u32::from(at),
                    ..original[index as usize].clone()
                });
            }
        }
        code.resize(self.constants_start() as usize, 0);
        code.extend(&self.constants.bytes);
        (code.into(), relocations)
    }

    fn write_item(&self, item: &Item, placed: &Placed, code: &mut Vec<u8>) {
        let distance = || self.distance(placed).to_le_bytes();
        match (item.link, placed.length) {
            (Link::Jump(_), SHORT) => code.extend([0xEB, distance()[0]]),
            (Link::Jump(_), _) => code.extend([0xE9].into_iter().chain(distance())),
            (Link::Branch { condition, .. }, SHORT) => {
                code.extend([0x70 | condition, distance()[0]])
            }
            (Link::Branch { condition, .. }, _) => {
                code.extend([0x0F, 0x80 | condition].into_iter().chain(distance()));
            }
            (Link::Entry { table, .. }, _) => {
                let target = self.placed[placed.target as usize].start;
                code.extend(target.wrapping_sub(self.translate(table)).to_le_bytes());
            }
            (Link::Address(place), _) => {
                let [head, operand, immediate] = item.encoding.parts();
                let distance = self.translate(place).wrapping_sub(placed.end());
                for part in [head, &operand[..1], &distance.to_le_bytes(), immediate] {
                    code.extend(part);
                }
            }
            (Link::None | Link::Relocated { .. }, _) => code.extend(item.bytes()),
        }
    }
}
