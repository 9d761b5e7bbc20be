//! Numbers, character constants and string literals.

use super::Sema;
use super::limits::MAX_FLOATING_CONSTANT;
use crate::ast::{Bits, Builtin, ExprId, ExprKind, StringLiteral};
use crate::constant::spelling::{Doubt, Integer, code_units, split_quoted};
use crate::constant::{IntType, Real};
use crate::options::Standard;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{FloatKind, IntKind, Length, TypeId};

/// The length of a floating constant without its suffix; `None` if this is not one.
fn floating_length(spelling: &[u8]) -> Option<usize> {
    let is_hexadecimal = matches!(spelling, [b'0', b'x' | b'X', ..]);
    let (start, radix, exponent) = if is_hexadecimal {
        (2, 16, b'p')
    } else {
        (0, 10, b'e')
    };
    let past = |start: usize, radix| {
        let is_digit = |&&it: &&u8| char::from(it).is_digit(radix) || it == b'\'';
        start + spelling[start..].iter().take_while(is_digit).count()
    };
    let whole = past(start, radix);
    let mut end = if spelling.get(whole) == Some(&b'.') {
        past(whole + 1, radix)
    } else {
        whole
    };
    if spelling
        .get(end)
        .is_some_and(|it| it.to_ascii_lowercase() == exponent)
    {
        let has_sign = matches!(spelling.get(end + 1), Some(b'+' | b'-'));
        end = past(end + 1 + usize::from(has_sign), 10);
    }
    (end > whole).then_some(end)
}

/// The type that a floating suffix asks for, and whether it makes the constant imaginary.
fn floating_suffix(suffix: &[u8]) -> Option<(FloatKind, bool)> {
    let (size, is_imaginary) = match suffix {
        [b'i' | b'I' | b'j' | b'J', size @ ..] | [size @ .., b'i' | b'I' | b'j' | b'J'] => {
            (size, true)
        }
        _ => (suffix, false),
    };
    let kind = match size {
        [] | [b'd' | b'D'] => FloatKind::Double,
        [b'l' | b'L' | b'w' | b'W'] => FloatKind::LongDouble,
        [b'q' | b'Q'] => FloatKind::Float128,
        [b'f' | b'F', bits @ ..] => match bits {
            b"" => FloatKind::Float,
            b"32" => FloatKind::Float32,
            b"32x" => FloatKind::Float32x,
            b"64" => FloatKind::Float64,
            b"64x" => FloatKind::Float64x,
            b"128" => FloatKind::Float128,
            _ => return None,
        },
        _ => return None,
    };
    Some((kind, is_imaginary))
}

impl Sema<'_> {
    pub fn number(&mut self, symbol: Symbol, loc: Loc) -> ExprId {
        let spelling = self.names.bytes(symbol);
        let problem = match Integer::parse(spelling) {
            Ok(integer) => return self.integer(&integer, loc),
            Err(problem) => problem,
        };
        let result = match floating_length(spelling) {
            Some(length) => self.floating(symbol, length, loc),
            None => Err(problem),
        };
        result.unwrap_or_else(|problem| {
            self.reject(
                loc,
                format!("the constant '{:.50}' {problem}", self.names.name(symbol)),
            )
        })
    }

    /// Gives an integer constant the first type that holds it (C17 6.4.4.1).
    fn integer(&mut self, integer: &Integer, loc: Loc) -> ExprId {
        use IntKind::{Int, Long, LongLong, UInt, ULong, ULongLong};
        let may_be_unsigned = integer.is_unsigned || !integer.is_decimal;
        let fits = |kind: &&IntKind| {
            let bits = 8 * kind.size() as u32;
            match **kind == kind.unsigned() {
                true => may_be_unsigned && integer.value >> bits == 0,
                false => !integer.is_unsigned && integer.value >> (bits - 1) == 0,
            }
        };
        let kinds = &[Int, UInt, Long, ULong, LongLong, ULongLong][2 * integer.longs..];
        let kind = kinds.iter().find(fits).copied().unwrap_or_else(|| {
            let message = "the integer constant is so large that it is unsigned";
            self.warn("implicitly-unsigned-literal", loc, message);
            if integer.longs == 2 { ULongLong } else { ULong }
        });
        self.expr(
            ExprKind::Int(Bits::new(integer.value)),
            TypeId::int(kind),
            loc,
        )
    }

    fn floating(
        &mut self,
        symbol: Symbol,
        length: usize,
        loc: Loc,
    ) -> Result<ExprId, &'static str> {
        if length > MAX_FLOATING_CONSTANT {
            return Err("is longer than the limit of 20000 characters");
        }
        let (digits, suffix) = self.names.bytes(symbol).split_at(length);
        let (kind, is_imaginary) = floating_suffix(suffix).ok_or("has an invalid suffix")?;
        let text: String = digits
            .iter()
            .filter(|&&it| it != b'\'')
            .map(|&it| char::from(it))
            .collect();
        let is_whole = text.ends_with(|it: char| it.is_ascii_digit() || it == '.');
        let value = Real::parse(&text, self.unit.types.format(kind)).filter(|_| is_whole);
        let value = value.ok_or("is not a valid floating constant")?;
        if value.is_infinite() {
            self.warn(
                "overflow",
                loc,
                format!("the constant is too large for '{}'", kind.name()),
            );
        }
        let mut literal =
            |bits| self.expr(ExprKind::Float(Bits::new(bits)), TypeId::float(kind), loc);
        if !is_imaginary {
            return Ok(literal(value.bits()));
        }
        let parts = Box::new([literal(0), literal(value.bits())]);
        Ok(self.expr(
            ExprKind::Builtin(Builtin::Complex, parts),
            TypeId::complex(kind),
            loc,
        ))
    }

    /// The type of one character of text that has this prefix.
    fn character_type(&self, prefix: &[u8]) -> TypeId {
        match prefix {
            b"L" if self.unit.types.target().wchar_is_signed() => TypeId::INT,
            b"L" | b"U" => TypeId::UINT,
            b"u" => TypeId::int(IntKind::UShort),
            b"u8" if self.is_at_least(Standard::C23) => TypeId::UCHAR,
            _ => TypeId::CHAR,
        }
    }

    /// Gives `emit` the code units of one token; false after an error.
    fn decode(
        &mut self,
        symbol: Symbol,
        character: TypeId,
        loc: Loc,
        emit: impl FnMut(u32),
    ) -> bool {
        let size = self.unit.types.size_of(character).unwrap_or(1);
        let result = code_units(split_quoted(self.names.bytes(symbol)).1, size, emit);
        match result {
            Ok(None) => {}
            Ok(Some(Doubt::UnknownEscape)) => {
                self.warn("unknown-escape-sequence", loc, "unknown escape sequence")
            }
            Ok(Some(Doubt::OutOfRange)) => {
                self.warn("overflow", loc, "an escape sequence is out of range")
            }
            Err(problem) => self.error(loc, problem),
        }
        result.is_ok()
    }

    pub fn character(&mut self, symbol: Symbol, loc: Loc) -> ExprId {
        let prefix = split_quoted(self.names.bytes(symbol)).0;
        let (is_plain, ty) = (prefix.is_empty(), self.character_type(prefix));
        let (mut count, mut last, mut packed) = (0_usize, 0, 0_u32);
        let emit = |unit| (count, last, packed) = (count + 1, unit, packed << 8 | unit);
        if !self.decode(symbol, ty, loc, emit) {
            return self.error_expr(loc);
        }
        match count {
            0 => return self.reject(loc, "empty character constant"),
            1 => {}
            _ => self.warn(
                "multichar",
                loc,
                "the character constant holds several characters",
            ),
        }
        match (is_plain, count) {
            (true, 1) => self.int(
                IntType::of(&self.unit.types, ty).wrap(last.into()),
                TypeId::INT,
                loc,
            ),
            (true, _) => self.int(packed.into(), TypeId::INT, loc),
            (false, _) => self.int(last.into(), ty, loc),
        }
    }

    /// Joins one or more string literals.
    pub fn string(&mut self, pieces: &[(Symbol, Loc)]) -> ExprId {
        let loc = pieces[0].1;
        let prefixes = pieces
            .iter()
            .map(|it| split_quoted(self.names.bytes(it.0)).0);
        let mut prefixes = prefixes.filter(|prefix| !prefix.is_empty());
        let prefix = prefixes.next().unwrap_or_default();
        if prefixes.any(|other| other != prefix) {
            return self.reject(
                loc,
                "string literals with different prefixes cannot be joined",
            );
        }
        let character = self.character_type(prefix);
        let size = self.unit.types.size_of(character).unwrap_or(1) as usize;
        let mut bytes = Vec::with_capacity(self.names.bytes(pieces[0].0).len() * size);
        for &(symbol, loc) in pieces {
            let emit = |unit: u32| match size {
                1 => bytes.push(unit as u8),
                _ => bytes.extend(&unit.to_le_bytes()[..size]),
            };
            if !self.decode(symbol, character, loc, emit) {
                return self.error_expr(loc);
            }
        }
        self.string_of(bytes, character, loc)
    }

    /// A string literal that holds these bytes, and then a terminator.
    pub fn string_of(&mut self, mut bytes: Vec<u8>, character: TypeId, loc: Loc) -> ExprId {
        let size = self.unit.types.size_of(character).unwrap_or(1);
        bytes.resize(bytes.len() + size as usize, 0);
        let ty = self
            .unit
            .types
            .array_of(character, Length::Fixed(bytes.len() as u64 / size));
        let literal = StringLiteral {
            bytes: bytes.into(),
            unit_size: size as u8,
        };
        let entry = self.strings.entry(literal);
        let id = *entry.or_insert_with_key(|literal| self.unit.strings.push(literal.clone()));
        self.expr(ExprKind::String(id), ty, loc)
    }
}
