//! `-Wformat`: the arguments of `printf` and its kin, checked against a literal format.
//!
//! Only a mismatch that gives wrong output is reported, and checking stops at anything unusual.
//! `-Wformat-security` is here too.

use super::Sema;
use crate::ast::{BinaryOp, Builtin, ExprId, ExprKind, FunctionId, Linkage, Unit};
use crate::types::{FloatKind, TypeId};

/// Which arguments of a function are the format and the first value, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    string: usize,
    first: usize,
}

impl Format {
    /// What a `format` attribute says, if it is one that is checked.
    pub fn new(style: &str, string: Option<u16>, first: Option<u16>) -> Option<Self> {
        let (string, first) = (usize::from(string?), usize::from(first?));
        let is_printf = matches!(
            super::attribute::without_underscores(style),
            "printf" | "gnu_printf"
        );
        (is_printf && 0 < string && string < first).then_some(Self { string, first })
    }
}

/// What a conversion takes.
#[derive(Clone, Copy)]
enum Wanted {
    Int,
    Long,
    Double,
    LongDouble,
    Pointer,
}

/// What the conversions of a format take, in order; `None` if one is not understood.
fn conversions(mut format: &[u8]) -> Option<Vec<Wanted>> {
    let mut wanted = Vec::new();
    while let Some(percent) = memchr::memchr(b'%', format) {
        let text = &format[percent + 1..];
        let length = text
            .iter()
            .position(|it| !b"-+ #'.*0123456789hlLjzt".contains(it))?;
        let modifiers = &text[..length];
        wanted.extend(
            modifiers
                .iter()
                .filter(|&&it| it == b'*')
                .map(|_| Wanted::Int),
        );
        let is_long = modifiers.iter().any(|it| b"lLjzt".contains(it));
        wanted.extend(match text[length] {
            b'%' | b'm' => None,
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if is_long => Some(Wanted::Long),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' => Some(Wanted::Int),
            b's' | b'p' | b'n' => Some(Wanted::Pointer),
            letter if !b"aAeEfFgG".contains(&letter) => return None,
            _ if modifiers.contains(&b'L') => Some(Wanted::LongDouble),
            _ => Some(Wanted::Double),
        });
        format = &text[length + 1..];
    }
    Some(wanted)
}

/// Whether a format is neither a literal, nor a constant that holds one, nor a translation of one.
fn may_come_from_outside(unit: &Unit, format: ExprId) -> bool {
    let format = unit.without_conversions(format);
    let is_outside = |&it: &ExprId| may_come_from_outside(unit, it);
    match unit[format].kind {
        ExprKind::Conditional {
            then, otherwise, ..
        } => [then, otherwise].iter().any(is_outside),
        ExprKind::Comma(_, last) | ExprKind::Binary(BinaryOp::PointerAdd, last, _) => {
            is_outside(&last)
        }
        ExprKind::Call { ref arguments, .. } => (arguments
            .iter()
            .filter(|&&it| unit.types.is_pointer(unit[it].ty)))
        .all(|it| is_outside(it) || unit.int_value(*it).is_some()),
        ExprKind::AddressOf(place) | ExprKind::Load(place) => match unit[place].kind {
            ExprKind::String(_) => false,
            _ => !(unit.root_variable(place)).is_some_and(|it| {
                unit[it].initializer.is_some()
                    && unit.types.innermost_element(unit[it].ty).is_const()
            }),
        },
        _ => unit.int_value(format).is_none(),
    }
}

impl Sema<'_> {
    pub(super) fn format_by_name(&self, function: FunctionId) -> Option<Format> {
        let function = &self.unit[function];
        let string = match self.names.bytes(function.name) {
            b"printf" => 1,
            b"fprintf" | b"sprintf" => 2,
            b"snprintf" => 3,
            _ => return None,
        };
        let first = string + 1;
        (function.linkage == Linkage::External && self.options.builtins)
            .then_some(Format { string, first })
    }

    pub(super) fn check_format(
        &mut self,
        function: FunctionId,
        arguments: &[ExprId],
    ) -> Option<()> {
        let Format { string, first } = *self.formats.get(&function)?;
        let format = self.unit.without_conversions(*arguments.get(string - 1)?);
        if arguments.len() < first && may_come_from_outside(&self.unit, format) {
            let message = "the format is not a literal, and has no values: use \"%s\" before it";
            self.lint("format-security", self.loc(format), message);
        }
        let ExprKind::AddressOf(place) = self.unit[format].kind else {
            return None;
        };
        let ExprKind::String(literal) = self.unit[place].kind else {
            return None;
        };
        let wanted = conversions(self.unit[literal].bytes.split(|&it| it == 0).next()?)?;
        let values = arguments.get(first - 1..)?;
        let is_pack = |&it: &ExprId| {
            matches!(
                self.unit[it].kind,
                ExprKind::Builtin(Builtin::ArgumentPack, _)
            )
        };
        if values.iter().any(is_pack) {
            return None;
        }
        if values.len() < wanted.len() {
            let (wanted, given) = (wanted.len(), values.len());
            let message = format!("the format takes {wanted} values, but is given {given}");
            self.lint("format", self.loc(format), message);
        }
        for (wanted, &value) in wanted.into_iter().zip(values) {
            if let Some(expected) = self.unless_suited(wanted, self.ty(value)) {
                let found = self.display(self.ty(value));
                self.lint(
                    "format",
                    self.loc(value),
                    format!("the format takes {expected} here, not '{found}'"),
                );
            }
        }
        Some(())
    }

    /// What a conversion takes, in words, unless `ty` will do.
    fn unless_suited(&self, wanted: Wanted, ty: TypeId) -> Option<&'static str> {
        let types = &self.unit.types;
        let is_int = |bits| types.is_integer(ty) && types.bits(ty) == bits;
        let is_float =
            |kind| types.float_kind(ty).map(|it| types.format(it)) == Some(types.format(kind));
        let (is_suited, words) = match wanted {
            Wanted::Int => (is_int(32), "an 'int'"),
            Wanted::Long => (is_int(64), "a 64-bit integer"),
            Wanted::Double => (is_float(FloatKind::Double), "a 'double'"),
            Wanted::LongDouble => (is_float(FloatKind::LongDouble), "a 'long double'"),
            Wanted::Pointer => (types.is_pointer(ty), "a pointer"),
        };
        (!is_suited && !ty.is_error()).then_some(words)
    }
}
