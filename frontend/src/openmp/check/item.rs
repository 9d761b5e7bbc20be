//! Makes the places and extents of list items: lvalues, array sections and shaped pointers.

use crate::ast::directive::Extent;
use crate::ast::{BinaryOp, ExprId, ExprKind};
use crate::diagnostic::{Checked, Reported};
use crate::openmp::header::item::{ListItem, Section, fixed_length};
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::{Length, TypeId, TypeKind};

pub fn check_list_item(sema: &mut Sema, item: ListItem) -> Checked<ListItem> {
    let unit = &sema.unit;
    let ListItem { place, loc, .. } = item;
    if unit[place].ty.is_error() {
        return Err(Reported);
    }
    if !unit.is_place(place) || unit.types.is_function(unit[place].ty) {
        let text = &item.text;
        return Err(sema.fail(loc, format!("'{text}' is not a variable or other object")));
    }
    Ok(item)
}

/// The array of these sizes at which a pointer points.
pub fn give_shape(sema: &mut Sema, operand: ExprId, sizes: &[ExprId], loc: Loc) -> Checked<ExprId> {
    let pointer = sema.value(operand);
    let types = &sema.unit.types;
    let pointee = types.pointee(sema.unit[pointer].ty);
    let Some(mut ty) = pointee.filter(|&ty| types.is_complete(ty)) else {
        return Err(sema.fail(
            loc,
            "only a pointer to a complete type can be given a shape",
        ));
    };
    let mut lengths = Vec::new();
    for &size in sizes.iter().rev() {
        let size = sema.convert(size, TypeId::ULONG);
        let length = sema.hidden_local(size);
        lengths.push(length);
        ty = sema.unit.types.array_of(ty, Length::Variable(length));
    }
    let ty = sema.unit.types.pointer_to(ty);
    let mut shaped = sema.convert(pointer, ty);
    for var in lengths {
        let kind = ExprKind::Bind { var, body: shaped };
        shaped = sema.expr(kind, ty, loc);
    }
    Ok(sema.deref(shaped, loc))
}

/// The length of `p[:]`, for a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownLength {
    Refused,
    Zero,
}

pub fn make_section(
    sema: &mut Sema,
    base: ExprId,
    [lower, length, stride]: [Option<ExprId>; 3],
    unknown: UnknownLength,
    loc: Loc,
) -> Checked<Section> {
    let is_array = sema.unit.types.is_array(sema.unit[base].ty);
    let base = if is_array { base } else { sema.value(base) };
    let is_assumed = unknown == UnknownLength::Zero && !is_array && lower.is_none();
    let lower = lower.unwrap_or_else(|| sema.int(0, TypeId::LONG, loc));
    let element = sema.subscript(base, lower, loc);
    if sema.unit[element].ty.is_error() {
        return Err(Reported);
    }
    let length = match length {
        Some(length) => length,
        None if is_assumed => sema.int(0, TypeId::LONG, loc),
        None => remaining_length(sema, base, lower, stride, loc)?,
    };
    let section = Section {
        base,
        element,
        lower,
        length,
        stride: stride.filter(|&stride| sema.unit.int_value(stride) != Some(1)),
    };
    check_section_bounds(sema, &section, loc)?;
    Ok(section)
}

/// The length of a section that runs to the end of its array.
fn remaining_length(
    sema: &mut Sema,
    array: ExprId,
    lower: ExprId,
    stride: Option<ExprId>,
    loc: Loc,
) -> Checked<ExprId> {
    let size = match sema.unit.types.kind(sema.unit[array].ty) {
        TypeKind::Array {
            length: Length::Fixed(size),
            ..
        } => sema.int(size.into(), TypeId::LONG, loc),
        TypeKind::Array {
            length: Length::Variable(size),
            ..
        } => {
            let size = sema.variable(size, loc);
            sema.convert(size, TypeId::LONG)
        }
        _ => {
            let message = "this array section needs a length, as the array's size is unknown";
            return Err(sema.fail(loc, message));
        }
    };
    let remaining = sema.binary(BinaryOp::Subtract, size, lower, loc);
    let Some(stride) = stride else {
        return Ok(remaining);
    };
    let one = sema.int(1, TypeId::LONG, loc);
    let slack = sema.binary(BinaryOp::Subtract, stride, one, loc);
    let rounded = sema.binary(BinaryOp::Add, remaining, slack, loc);
    Ok(sema.binary(BinaryOp::Divide, rounded, stride, loc))
}

fn check_section_bounds(sema: &mut Sema, section: &Section, loc: Loc) -> Checked {
    let unit = &sema.unit;
    let lower = unit.int_value(section.lower);
    let length = unit.int_value(section.length);
    let stride = section.stride.and_then(|stride| unit.int_value(stride));
    // An array that ends a structure may be longer than its type says.
    let is_member = matches!(unit[section.base].kind, ExprKind::Member { .. });
    let size = fixed_length(unit, section.base).filter(|&size| !is_member || size > 1);
    let problem = if length.is_some_and(|length| length < 0) {
        "has a negative length"
    } else if stride.is_some_and(|stride| stride <= 0) {
        "has a stride that is not positive"
    } else if size.is_some() && lower.is_some_and(|lower| lower < 0) {
        "starts before its array"
    } else if size.is_some_and(|size| lower.unwrap_or(0) + length.unwrap_or(0) > size) {
        "runs past the end of its array"
    } else {
        return Ok(());
    };
    Err(sema.fail(loc, format!("this array section {problem}")))
}

/// The storage of an item, which must be contiguous.
pub fn item_extent(sema: &mut Sema, item: &ListItem) -> Checked<Extent> {
    if item.has_gaps(&sema.unit) {
        let text = &item.text;
        return Err(sema.fail(item.loc, format!("'{text}' is not contiguous in memory")));
    }
    item_span(sema, item)
}

/// Where an item starts, and how many bytes its elements hold.
pub fn item_span(sema: &mut Sema, item: &ListItem) -> Checked<Extent> {
    let (unit, loc) = (&sema.unit, item.loc);
    let ty = unit[item.place].ty;
    let problem = if item.sections.iter().any(|it| it.stride.is_some()) {
        Some("has a stride, which only 'target update' allows")
    } else if unit.bit_field(item.place).is_some() {
        Some("is a bit-field, which has no address")
    } else if !unit.types.is_complete(ty) {
        Some("has an incomplete type")
    } else {
        None
    };
    if let Some(problem) = problem {
        let text = &item.text;
        return Err(sema.fail(loc, format!("'{text}' {problem}")));
    }
    let mut bytes = sema.size_of(ty, loc);
    for section in item.split_sections().1 {
        let length = sema.convert(section.length, TypeId::ULONG);
        bytes = sema.binary(BinaryOp::Multiply, bytes, length, loc);
    }
    let begin = sema.address_of(item.place, loc);
    Ok(Extent { begin, bytes })
}
