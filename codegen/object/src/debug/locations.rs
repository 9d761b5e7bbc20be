//! Where a variable is, as a DWARF expression, or as a list of them for a variable that moves.

use std::ops::Range;

use cranelift_codegen::gimli;
use cranelift_codegen::gimli::write::{AttributeValue, Expression, Location, LocationList};
use cranelift_module::FuncId;
use cranelift_module::FuncOrDataId::Func;

use super::Storage;
use super::code_map::{CodeMap, Holder};
use super::entries::Entries;
use crate::elf::address_of;

impl Entries<'_, '_> {
    /// The value for `DW_AT_location`, unless the variable is nowhere.
    pub(super) fn location(
        &mut self,
        function: Option<FuncId>,
        storage: Storage,
        history: &[(Range<usize>, Storage)],
    ) -> Option<AttributeValue> {
        if history.is_empty()
            && let Some(fixed) = self.fixed_location(function, storage)
        {
            return Some(AttributeValue::Exprloc(fixed));
        }
        let (id, code) = (function?, self.writer.code(function?)?);
        let whole = 0..code.bytes.len() as u32;
        let places = |storage| match self.fixed_location(function, storage) {
            Some(fixed) => vec![(whole.clone(), fixed)],
            None => labelled_places(&code.map, storage),
        };
        let mut found = Vec::new();
        if history.is_empty() {
            found = places(storage);
        }
        for (instructions, storage) in history {
            let pieces = code.map.code_of(instructions);
            for (bytes, data) in places(*storage) {
                found.extend(overlaps(&pieces, bytes).map(|part| (part, data.clone())));
            }
        }
        let list = found.into_iter().map(|(bytes, data)| Location::StartEnd {
            begin: address_of(Func(id), bytes.start),
            end: address_of(Func(id), bytes.end),
            data,
        });
        let list: Vec<_> = list.collect();
        let list = (!list.is_empty()).then_some(LocationList(list))?;
        Some(AttributeValue::LocationListRef(
            self.dwarf.unit.locations.add(list),
        ))
    }

    fn fixed_location(&self, function: Option<FuncId>, storage: Storage) -> Option<Expression> {
        let Storage::Constant(bits) = storage else {
            return self.address(function, storage);
        };
        let mut expression = Expression::new();
        expression.op_constu(bits);
        expression.op(gimli::DW_OP_stack_value);
        Some(expression)
    }
}

/// The parts of the code in which a labelled value is live, and the variable's location in each.
fn labelled_places(map: &CodeMap, storage: Storage) -> Vec<(Range<u32>, Expression)> {
    let (label, offset) = match storage {
        Storage::Labelled(label) => (label, None),
        Storage::BehindLabelled(label, offset) => (label, Some(i64::from(offset))),
        _ => return Vec::new(),
    };
    let place = |(bytes, holder): &(Range<u32>, Holder)| {
        let mut expression = Expression::new();
        match (*holder, offset) {
            (Holder::Register(register), None) => expression.op_reg(register),
            (Holder::Register(register), Some(offset)) => expression.op_breg(register, offset),
            (Holder::Frame(spilled), None) => expression.op_fbreg(spilled),
            (Holder::Frame(spilled), Some(offset)) => {
                expression.op_fbreg(spilled);
                expression.op_deref();
                expression.op_consts(offset);
                expression.op(gimli::DW_OP_plus);
            }
        }
        (bytes.clone(), expression)
    };
    map.holders(label).iter().map(place).collect()
}

/// The parts of `bytes` that lie in `pieces`, which are in order.
fn overlaps(pieces: &[Range<u32>], bytes: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let first = pieces.partition_point(|piece| piece.end <= bytes.start);
    let overlapping = (pieces[first..].iter()).take_while(move |piece| piece.start < bytes.end);
    overlapping.map(move |piece| piece.start.max(bytes.start)..piece.end.min(bytes.end))
}
