//! The values that numbers and quoted text spell, apart from their types.

/// An integer constant.
pub struct Integer {
    pub value: u128,
    pub is_decimal: bool,
    /// It has a `u` suffix.
    pub is_unsigned: bool,
    /// The number of `l`s in its suffix.
    pub longs: usize,
}

impl Integer {
    pub fn parse(spelling: &[u8]) -> Result<Self, &'static str> {
        let (radix, text) = match spelling {
            [b'0', b'x' | b'X', rest @ ..] => (16, rest),
            [b'0', b'b' | b'B', rest @ ..] => (2, rest),
            [b'0', ..] => (8, spelling),
            _ => (10, spelling),
        };
        let (mut value, mut length) = (0_u128, 0);
        for &byte in text {
            if let Some(digit) = char::from(byte).to_digit(radix) {
                value = value * u128::from(radix) + u128::from(digit);
                if value > u64::MAX.into() {
                    return Err("is too large for any integer type");
                }
            } else if byte != b'\'' {
                break;
            }
            length += 1;
        }
        let (is_unsigned, size) = match &text[length..] {
            _ if length == 0 => return Err("has no digits"),
            [b'0'..=b'9', ..] => return Err("has a digit that its base does not allow"),
            [b'u' | b'U', size @ ..] | [size @ .., b'u' | b'U'] => (true, size),
            size => (false, size),
        };
        if !matches!(size, b"" | b"l" | b"L" | b"ll" | b"LL") {
            return Err("has an invalid suffix");
        }
        Ok(Self {
            value,
            is_decimal: radix == 10,
            is_unsigned,
            longs: size.len(),
        })
    }
}

/// The prefix of a character constant or string literal, and the text between its quotes.
pub fn split_quoted(spelling: &[u8]) -> (&[u8], &[u8]) {
    let quote = spelling.iter().position(|it| matches!(it, b'\'' | b'"'));
    let (prefix, quoted) = spelling.split_at(quote.unwrap_or(0));
    (
        prefix,
        quoted
            .get(1..quoted.len().saturating_sub(1))
            .unwrap_or_default(),
    )
}

/// Something doubtful in quoted text, which still has a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    UnknownEscape,
    OutOfRange,
}

/// Gives `emit` the code units of quoted text: UTF-8, UTF-16 or UTF-32, as `unit_size` says.
pub fn code_units(
    mut text: &[u8],
    unit_size: u64,
    mut emit: impl FnMut(u32),
) -> Result<Option<Doubt>, &'static str> {
    let mut doubt = None;
    loop {
        let (plain, rest) = text.split_at(memchr::memchr(b'\\', text).unwrap_or(text.len()));
        if unit_size == 1 {
            plain.iter().for_each(|&byte| emit(byte.into()));
        } else {
            let plain = str::from_utf8(plain).map_err(|_| "wide text must be valid UTF-8")?;
            plain
                .chars()
                .for_each(|it| encode(it, unit_size, &mut emit));
        }
        let [_, letter, after @ ..] = rest else {
            return Ok(doubt);
        };
        text = after;
        match letter {
            b'u' | b'U' => {
                let wanted = if *letter == b'u' { 4 } else { 8 };
                let (value, count) = digits(&mut text, 16, wanted);
                let character = char::from_u32(value as u32).filter(|_| count == wanted);
                encode(
                    character.ok_or("invalid universal character name")?,
                    unit_size,
                    &mut emit,
                );
            }
            b'x' | b'0'..=b'7' => {
                let (radix, most) = if *letter == b'x' {
                    (16, usize::MAX)
                } else {
                    (8, 3)
                };
                text = &rest[if radix == 16 { 2 } else { 1 }..];
                let (value, 1..) = digits(&mut text, radix, most) else {
                    return Err("'\\x' needs hexadecimal digits");
                };
                let mask = u64::MAX >> (64 - 8 * unit_size);
                doubt = doubt.or((value > mask).then_some(Doubt::OutOfRange));
                emit((value & mask) as u32);
            }
            b'\\' | b'\'' | b'"' | b'?' | b'(' | b'[' | b'{' | b'%' => emit((*letter).into()),
            b'e' | b'E' => emit(27),
            _ => match b"abtnvfr".iter().position(|it| it == letter) {
                Some(index) => emit(7 + index as u32),
                None => (doubt, text) = (Some(Doubt::UnknownEscape), &rest[1..]),
            },
        }
    }
}

/// Takes at most `most` digits, and returns their value and their number.
fn digits(text: &mut &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text
        .iter()
        .take(most)
        .map_while(|&it| char::from(it).to_digit(radix));
    let (value, count) = digits.fold((0_u64, 0), |(value, count), digit| {
        (
            value
                .saturating_mul(radix.into())
                .saturating_add(digit.into()),
            count + 1,
        )
    });
    *text = &text[count..];
    (value, count)
}

fn encode(character: char, unit_size: u64, emit: &mut impl FnMut(u32)) {
    match unit_size {
        1 => character
            .encode_utf8(&mut [0; 4])
            .bytes()
            .for_each(|it| emit(it.into())),
        2 => character
            .encode_utf16(&mut [0; 2])
            .iter()
            .for_each(|&it| emit(it.into())),
        _ => emit(character.into()),
    }
}
