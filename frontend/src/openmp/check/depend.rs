//! Checks dependences, iterators and sink offsets.

use super::argument::is_omp_type;
use super::item::item_span;
use crate::ast::ExprId;
use crate::ast::directive::{DependKind, Dependence, IteratorRange};
use crate::diagnostic::Checked;
use crate::openmp::header::item::ListItem;
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

pub fn dependence_on(sema: &mut Sema, item: &ListItem, kind: DependKind) -> Checked<Dependence> {
    if item.is_empty(&sema.unit) {
        let text = &item.text;
        return Err(sema.fail(item.loc, format!("'{text}' in 'depend' has length zero")));
    }
    Ok(Dependence::On(kind, item_span(sema, item)?))
}

pub fn check_depend_object(sema: &mut Sema, item: &ListItem) -> Checked<ExprId> {
    let ty = sema.unit[item.place].ty;
    if !item.sections.is_empty() || !is_omp_type(sema, ty, "omp_depend_t") {
        let text = &item.text;
        let message = format!("'{text}' is not an object of type 'omp_depend_t'");
        return Err(sema.fail(item.loc, message));
    }
    Ok(item.place)
}

pub fn check_iterators(sema: &mut Sema, ranges: Vec<IteratorRange>) -> Checked<Vec<IteratorRange>> {
    for range in &ranges {
        let mentioned = |other: &&IteratorRange| {
            let bounds = [range.begin, range.end, range.step];
            (bounds.iter()).any(|&bound| sema.unit.mentions(bound, other.var))
        };
        if let Some(other) = ranges.iter().find(mentioned) {
            let name = sema.variable_name(other.var);
            let message = format!("the range of an iterator cannot use the iterator '{name}'");
            return Err(sema.fail(sema.unit[range.var].loc, message));
        }
    }
    Ok(ranges)
}

pub fn declare_iterator(
    sema: &mut Sema,
    name: Symbol,
    ty: TypeId,
    [begin, end, step]: [ExprId; 3],
    loc: Loc,
) -> Checked<IteratorRange> {
    let types = &sema.unit.types;
    let problem = if !(types.is_integer(ty) || types.is_pointer(ty)) || ty.is_const() {
        "must be a modifiable integer or pointer"
    } else if sema.int_constant(step) == Some(0) {
        "has a step of zero"
    } else {
        return Ok(IteratorRange {
            begin: sema.coerce(begin, ty.unqualified()),
            end: sema.coerce(end, ty.unqualified()),
            step,
            var: sema.declare_local(Some(name), ty, loc),
        });
    };
    Err(sema.fail(loc, format!("iterator {} {problem}", sema.quote(name))))
}

pub fn check_sink_offset(sema: &mut Sema, offset: ExprId, loc: Loc) -> Checked<i64> {
    let is_narrow = sema.unit[offset].ty == TypeId::UINT;
    match sema.int_constant(offset) {
        // `- 1u` has wrapped around.
        Some(offset) if is_narrow => Ok((offset as i32).into()),
        Some(offset) => Ok(offset as i64),
        None => Err(sema.fail(loc, "the offset in a 'sink' must be an integer constant")),
    }
}
