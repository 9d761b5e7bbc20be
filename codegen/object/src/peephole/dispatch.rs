//! Faster jump tables, which are most of an interpreter's time.

use super::shorten::register_move;
use super::{Item, Link, index_of};

const ABOVE_OR_EQUAL: u8 = 3;

/// A smaller table is no interpreter's.
const MIN_ENTRIES: usize = 8;
/// The longest run of instructions that is copied.
const MAX_COPIED: usize = 16;

/// Cranelift clamps a table's index with `cmov`, which delays the jump. A branch does not.
///
/// ```text
/// mov $n, a; (mov x, i;) cmp a, i; cmovb i, a    ->    (mov x, i;) mov i, a; cmp $n, a; jae default
/// ```
pub fn unclamp(items: &mut [Item]) {
    for jump in 0..items.len() {
        if items[jump].encoding.is_indirect_jump() {
            let default = entries(items, jump).last().and_then(Item::target);
            // Three more instructions look the target up.
            let clamp = jump.checked_sub(3).zip(default);
            clamp.and_then(|(end, default)| replace_clamp(&mut items[..end], default));
        }
    }
}

/// The table of the indirect jump at index `jump`.
fn entries(items: &[Item], jump: usize) -> impl Iterator<Item = &Item> {
    let rest = items[jump + 1..].iter();
    rest.take_while(|item| matches!(item.link, Link::Entry { .. }))
}

fn replace_clamp(items: &mut [Item], default: u32) -> Option<()> {
    let [.., limit, extension, compare, choice] = items else {
        return None;
    };
    let registers = |item: &Item, opcodes: &[(u8, u8)]| {
        let fits = opcodes.contains(&item.encoding.opcode()) && !item.encoding.is_64_bit();
        item.encoding.registers().filter(|_| fits)
    };
    let (clamped, index) = registers(choice, &[(1, 0x42)])?;
    let compared = registers(compare, &[(0, 0x39), (0, 0x3B)])?;
    let extends = registers(extension, &[(0, 0x89), (0, 0x8B)]);
    let constant = if extends.is_some() {
        &*limit
    } else {
        &*extension
    }
    .encoding;
    if !matches!(constant.opcode(), (0, 0xB8..=0xBF))
        || constant.opcode_register() != clamped
        || ![(clamped, index), (index, clamped)].contains(&compared)
        || extends.is_some_and(|(a, b)| a == clamped || b == clamped)
    {
        return None;
    }
    let cases = constant.immediate()?.to_le_bytes();
    let prefix: &[u8] = if clamped > 7 { &[0x41] } else { &[] };
    let test = [prefix, &[0x81, 0xF8 | clamped & 7], &cases].concat();
    if extends.is_some() {
        limit.encoding = extension.encoding;
    }
    *extension = Item::plain(extension.origin, &register_move(clamped, index, false));
    *compare = Item::plain(compare.origin, &test);
    *choice = Item::plain(choice.origin, &[0x70 | ABOVE_OR_EQUAL, 0]);
    choice.link = Link::Branch {
        condition: ABOVE_OR_EQUAL,
        target: default,
    };
    Some(())
}

/// Threaded dispatch: a jump back to the code that leads to a table becomes a copy of that code. It
/// saves a jump, and the processor predicts each copy apart. The copies share the table.
pub fn replicate(items: Vec<Item>) -> Vec<Item> {
    if !items.iter().any(|item| item.encoding.is_indirect_jump()) {
        return items;
    }
    let mut result = Vec::with_capacity(items.len());
    for (position, &item) in items.iter().enumerate() {
        match way_to_table(&items, position) {
            Some(copied) => {
                let origin = item.origin;
                result.extend(copied.into_iter().map(|copy| Item { origin, ..copy }));
            }
            None => result.push(item),
        }
    }
    result
}

/// What runs from the jump at index `start` to that of an earlier table, if that is little.
fn way_to_table(items: &[Item], start: usize) -> Option<Vec<Item>> {
    let Link::Jump(target) = items[start].link else {
        return None;
    };
    let (mut at, mut copied) = (index_of(items, target), Vec::new());
    for _ in 0..MAX_COPIED {
        let item = items.get(at)?;
        match item.link {
            Link::Jump(target) => at = index_of(items, target),
            _ if item.encoding.is_indirect_jump() => {
                copied.push(*item);
                let is_large = entries(items, at).nth(MIN_ENTRIES).is_some();
                return (at < start && is_large).then_some(copied);
            }
            _ if item.encoding.is_call() || !item.encoding.falls_through() => return None,
            _ => {
                copied.push(*item);
                at += 1;
            }
        }
    }
    None
}
