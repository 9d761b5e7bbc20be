//! Where the members of a structure or union lie, exactly as gcc places them.

use rustc_hash::FxHashMap;

use super::{TypeId, Types};
use crate::source::Loc;
use crate::symbol::Symbol;

/// A member as it is declared.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub name: Option<Symbol>,
    pub loc: Loc,
    pub ty: TypeId,
    pub width: Option<u8>,
    /// The alignment that `_Alignas` or `aligned` asks for.
    pub align: Option<u32>,
    pub is_packed: bool,
}

impl Member {
    /// An ordinary member, without attributes.
    pub fn new(name: Option<Symbol>, ty: TypeId, loc: Loc) -> Self {
        Self {
            name,
            loc,
            ty,
            width: None,
            align: None,
            is_packed: false,
        }
    }
}

/// What applies to all the members of a record.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecordRules {
    pub is_union: bool,
    pub is_packed: bool,
    /// The alignment that `aligned` on the record asks for.
    pub align: Option<u32>,
    /// The limit that `#pragma pack` puts on the alignment of members.
    pub max_member_align: Option<u32>,
}

/// A member in its place.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `None` for an unnamed bit-field, and for an anonymous structure or union.
    pub name: Option<Symbol>,
    pub ty: TypeId,
    /// In bytes. For a bit-field, where its storage unit begins.
    pub offset: u64,
    /// The alignment that the member has within the record.
    pub align: u32,
    pub bits: Option<BitField>,
}

/// The position of a bit-field within its storage unit, a little-endian integer.
///
/// The unit holds nothing but adjacent bit-fields and padding, so that writing it whole races with
/// no other member. It need not be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// The size of the unit: a power of two where there is room, otherwise anything up to 17.
    pub bytes: u8,
    /// How many bits of the unit lie below the field.
    pub shift: u8,
    /// Zero only for an unnamed bit-field, which is never accessed.
    pub width: u8,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// In order of declaration.
    pub fields: Box<[Field]>,
    /// Whether a member, at any depth, is `const`.
    pub has_const_member: bool,
    /// How deep records and arrays nest in this one.
    pub depth: u32,
    /// For each member name, the field that has it or the anonymous member that holds it.
    pub names: FxHashMap<Symbol, u32>,
}

/// The next free bit of a record, and the alignment that it needs so far.
struct Cursor {
    bit: u128,
    align: u64,
}

impl Cursor {
    fn advance_to(&mut self, align: u64) {
        self.bit = self.bit.next_multiple_of(8 * u128::from(align));
    }
}

impl Types {
    /// Lays out members of complete types; the last may be a flexible array. A size that does not
    /// fit in 64 bits saturates.
    pub fn lay_out(&self, members: &[Member], rules: RecordRules) -> Layout {
        let mut cursor = Cursor {
            bit: 0,
            align: rules.align.map_or(1, u64::from),
        };
        let mut end = 0;
        let mut fields = Vec::with_capacity(members.len());
        for member in members {
            if rules.is_union {
                cursor.bit = 0;
            }
            fields.push(self.place(member, rules, &mut cursor));
            end = end.max(cursor.bit);
        }
        cursor.bit = end;
        cursor.advance_to(cursor.align);
        let size = u64::try_from(cursor.bit / 8).unwrap_or(u64::MAX);
        self.widen_storage_units(&mut fields, size, rules.is_union);

        let mut layout = Layout {
            size,
            align: cursor.align,
            fields: Box::default(),
            has_const_member: false,
            depth: 0,
            names: FxHashMap::default(),
        };
        for (field, index) in fields.iter().zip(0..) {
            let record = self.record(self.innermost_element(field.ty));
            let inner = record.and_then(|record| record.layout.as_ref());
            layout.has_const_member |=
                field.ty.is_const() || inner.is_some_and(|inner| inner.has_const_member);
            let depth = self.depth(field.ty) + inner.map_or(0, |inner| inner.depth);
            layout.depth = layout.depth.max(depth + 1);
            if let Some(name) = field.name {
                layout.names.insert(name, index);
            } else if let Some(inner) = inner {
                (layout.names).extend(inner.names.keys().map(|&name| (name, index)));
            }
        }
        layout.fields = fields.into();
        layout
    }

    fn place(&self, member: &Member, rules: RecordRules, cursor: &mut Cursor) -> Field {
        let is_packed = member.is_packed || rules.is_packed;
        let limit = rules.max_member_align.map_or(u64::MAX, u64::from);
        let natural = self.align_of(member.ty);
        let requested = member.align.map_or(1, u64::from);
        let size = 8 * u128::from(self.size_of(member.ty).unwrap_or(0));
        let align = match member.width {
            // Packing of either kind leaves a zero-width bit-field alone.
            Some(0) => natural.max(requested),
            Some(_) if rules.max_member_align.is_some() => natural.max(requested).min(limit),
            _ if is_packed => requested.min(limit),
            _ => natural.max(requested).min(limit),
        };
        match member.width {
            None | Some(0) => cursor.advance_to(align),
            Some(width) => {
                if member.align.is_some() {
                    cursor.advance_to(requested.min(limit));
                }
                // A bit-field may span no more units of alignment than its type does.
                let unit = 8 * u128::from(natural);
                let spanned = (cursor.bit % unit + u128::from(width)).div_ceil(unit);
                if !is_packed && rules.max_member_align.is_none() && spanned > size / unit {
                    cursor.advance_to(natural);
                }
            }
        }
        let is_padding = member.width.is_some() && member.name.is_none();
        if !is_padding || self.target.unnamed_bit_fields_align() {
            cursor.align = cursor.align.max(align);
        }
        let shift = (cursor.bit % 8) as u8;
        let field = Field {
            name: member.name,
            ty: member.ty,
            offset: u64::try_from(cursor.bit / 8).unwrap_or(u64::MAX),
            align: align as u32,
            bits: member.width.map(|width| BitField {
                bytes: (shift + width).div_ceil(8),
                shift,
                width,
            }),
        };
        cursor.bit += member.width.map_or(size, u128::from);
        field
    }

    /// Grows each bit-field's storage unit from the bytes that it touches to a size that one
    /// instruction can access, preferably that of its type, without reaching another member.
    fn widen_storage_units(&self, fields: &mut [Field], size: u64, is_union: bool) {
        let has_bits = |field: &Field| field.bits.is_some_and(|bits| bits.width > 0);
        let mut start = 0;
        while start < fields.len() {
            let count = fields[start..].iter().take_while(|it| has_bits(it)).count();
            let low = fields[start].offset;
            let next = fields.get(start + count).filter(|_| !is_union);
            let high = next.map_or(size, |field| field.offset);
            for field in &mut fields[start..start + count] {
                self.widen_storage_unit(field, low, high);
            }
            start += count + 1;
        }
    }

    fn widen_storage_unit(&self, field: &mut Field, low: u64, high: u64) {
        let Some(bits) = &mut field.bits else { return };
        let end = field.offset.saturating_add(bits.bytes.into());
        let declared = self.size_of(field.ty).unwrap_or(1).min(8);
        let least = u64::from(bits.bytes.next_power_of_two());
        let candidates = [
            (field.offset / declared * declared, declared),
            (field.offset / least * least, least),
            (field.offset, least),
            (end.saturating_sub(least), least),
        ];
        let fits = |&(offset, bytes): &(u64, u64)| {
            bytes <= 16 && offset >= low && (end..=high).contains(&offset.saturating_add(bytes))
        };
        if let Some((offset, bytes)) = candidates.into_iter().find(fits) {
            bits.shift += 8 * (field.offset - offset) as u8;
            bits.bytes = bytes as u8;
            field.offset = offset;
        }
    }
}
