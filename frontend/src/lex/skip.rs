//! Passing over text without making tokens of it: splices, comments and whole lines.
//!
//! Most of a system header is comments, false groups and macros that are never used, so these
//! routines see more bytes than the rest of the compiler together.

use memchr::{memchr, memchr2};

/// The length of the backslash and line break at the start of `text`, if it starts with them.
/// As in gcc, blanks may stand between the two.
#[inline]
pub fn splice_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\\")?;
    let blanks = rest.iter().position(|&byte| !is_blank(byte))?;
    match rest[blanks..] {
        [b'\r', b'\n', ..] => Some(blanks + 3),
        [b'\r' | b'\n', ..] => Some(blanks + 2),
        _ => None,
    }
}

#[inline]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c)
}

/// The first position from `position` on that is not in a splice.
#[inline]
pub fn after_splices(text: &[u8], mut position: usize) -> usize {
    while let Some(length) = splice_length(&text[position..]) {
        position += length;
    }
    position
}

/// `text` without the splice that it ends with, if it ends with one.
fn strip_final_splice(text: &[u8]) -> Option<&[u8]> {
    let line = match text {
        [line @ .., b'\r', b'\n'] | [line @ .., b'\r' | b'\n'] => line,
        _ => return None,
    };
    let last = line.iter().rposition(|&byte| !is_blank(byte))?;
    (line[last] == b'\\').then_some(&line[..last])
}

/// The position after the block comment whose text starts at `start`, if the comment ends.
pub fn block_comment_end(text: &[u8], start: usize) -> Option<usize> {
    let mut position = start;
    loop {
        position += memchr(b'/', &text[position..])?;
        let mut before = &text[start..position];
        while let Some(shorter) = strip_final_splice(before) {
            before = shorter;
        }
        position += 1;
        if before.ends_with(b"*") {
            return Some(position);
        }
    }
}

/// The position of the first line break from `start` on that is not part of a splice.
pub fn line_end(text: &[u8], start: usize) -> usize {
    let mut position = start;
    while let Some(offset) = memchr2(b'\n', b'\r', &text[position..]) {
        let end = position + offset;
        position = end
            + if text[end..].starts_with(b"\r\n") {
                2
            } else {
                1
            };
        if strip_final_splice(&text[start..position]).is_none() {
            return end;
        }
    }
    text.len()
}

/// The position of the first byte from `start` on that may end a line, or start a comment, a
/// literal or a splice.
#[inline]
pub fn next_special(text: &[u8], start: usize) -> usize {
    static IS_SPECIAL: [bool; 256] = {
        let mut table = [false; 256];
        let mut bytes: &[u8] = b"\n\r/\"'\\";
        while let [byte, rest @ ..] = bytes {
            table[*byte as usize] = true;
            bytes = rest;
        }
        table
    };
    let is_special = |byte: &u8| IS_SPECIAL[usize::from(*byte)];
    let (chunks, _) = text[start..].as_chunks::<8>();
    let is_plain = |chunk: &&[u8; 8]| !chunk.iter().fold(false, |any, byte| any | is_special(byte));
    let start = start + 8 * chunks.iter().take_while(is_plain).count();
    let offset = text[start..].iter().position(is_special);
    offset.map_or(text.len(), |offset| start + offset)
}
