//! Shorter encodings of single instructions.

use super::encoding::{Memory, RSP};
use super::{Item, Link};

pub fn shorten(items: &mut [Item]) {
    for item in items.iter_mut().filter(|item| item.link == Link::None) {
        if let Some(bytes) = shorter(item) {
            *item = Item::plain(item.origin, &bytes);
        }
    }
}

/// `mov source, destination`.
pub fn register_move(destination: u8, source: u8, is_64_bit: bool) -> Vec<u8> {
    let rex = u8::from(is_64_bit) << 3 | (destination >> 3) << 2 | source >> 3;
    let prefix = (rex != 0).then_some(0x40 | rex);
    let modrm = 0xC0 | (destination & 7) << 3 | source & 7;
    prefix.into_iter().chain([0x8B, modrm]).collect()
}

fn shorter(item: &Item) -> Option<Vec<u8>> {
    let encoding = &item.encoding;
    let small = || i8::try_from(encoding.immediate()?).ok().map(|it| it as u8);
    match (encoding.opcode(), item.bytes()) {
        // Arithmetic with a four-byte immediate.
        ((0, 0x81), _) => {
            let ([head, operand, _], small) = (encoding.parts(), small()?);
            Some([&head[..head.len() - 1], &[0x83], operand, &[small]].concat())
        }
        // A `lea` that adds nothing.
        ((0, 0x8D), [0x40..=0x4F | 0x8D, ..]) => match encoding.memory()? {
            Memory::Based {
                base,
                has_index: false,
                displacement: 0,
            } if base != RSP => Some(register_move(
                encoding.register(),
                base,
                encoding.is_64_bit(),
            )),
            _ => None,
        },
        // `al` to `bl` need no prefix.
        (_, [0x40, rest @ ..]) if matches!(rest, [0x80, 0xC0..=0xFF, ..]) => {
            (rest[1] & 7 < 4).then(|| rest.to_vec())
        }
        // Extending to 32 bits clears the rest.
        ((1, 0xB6 | 0xB7), [0x48, rest @ ..]) => encoding.memory().map(|_| rest.to_vec()),
        _ => None,
    }
}
