//! List items under an `iterator` modifier.

use super::item::Listed;
use crate::ast::directive::{Extent, IteratorRange};
use crate::ast::{BinaryOp, ExprId, ExprKind};
use crate::openmp::header::item::ListItem;
use crate::sema::Sema;
use crate::types::TypeId;

/// Gives an item the iterators that it uses.
pub fn iterate_item(
    sema: &mut Sema,
    listed: &mut Listed,
    item: &ListItem,
    iterators: &[IteratorRange],
) {
    let unit = &sema.unit;
    let lengths = item
        .sections
        .iter()
        .flat_map(|it| [Some(it.length), it.stride]);
    let parts: Vec<ExprId> = lengths.flatten().chain([item.place]).collect();
    let is_used = |range: &&IteratorRange| parts.iter().any(|&it| unit.mentions(it, range.var));
    listed.iterators = iterators.iter().filter(is_used).cloned().collect();
    if let [range] = &listed.iterators[..]
        && item.sections.is_empty()
        && let Some(extent) = adjacent_elements(sema, item.place, range)
    {
        listed.item.extent = extent;
        listed.iterators.clear();
    }
}

/// The section that `array[i]` covers as `i` counts up by one. Mapped one by one, its elements
/// would not be adjacent on the device.
fn adjacent_elements(sema: &mut Sema, place: ExprId, range: &IteratorRange) -> Option<Extent> {
    let unit = &sema.unit;
    let (ty, loc) = (unit[place].ty, unit[place].loc);
    let ExprKind::Deref(address) = unit[place].kind else {
        return None;
    };
    let ExprKind::Binary(BinaryOp::PointerAdd, array, index) = unit[address].kind else {
        return None;
    };
    let is_iterator = matches!(unit[unit.without_conversions(index)].kind, ExprKind::Load(it)
        if matches!(unit[it].kind, ExprKind::Var(var) if var == range.var));
    let is_unit_step = unit.int_value(range.step) == Some(1);
    let has_effects = [range.begin, range.end]
        .iter()
        .any(|&it| unit.has_side_effects(it));
    if !is_iterator || !is_unit_step || has_effects || unit.mentions(array, range.var) {
        return None;
    }
    let is_empty = sema.binary(BinaryOp::LessEqual, range.end, range.begin, loc);
    let count = sema.binary(BinaryOp::Subtract, range.end, range.begin, loc);
    let (size, zero) = (sema.size_of(ty, loc), sema.int(0, TypeId::ULONG, loc));
    let bytes = sema.binary(BinaryOp::Multiply, size, count, loc);
    Some(Extent {
        begin: sema.binary(BinaryOp::Add, array, range.begin, loc),
        bytes: sema.conditional(is_empty, zero, bytes, loc),
    })
}
