//! `__builtin_object_size`: how many bytes lie from a pointer to the end of its object.
//!
//! Too small an answer would stop a correct program, so any doubt widens it or makes it unknown.

use super::{Value, evaluate};
use crate::ast::{BinaryOp, Builtin, ExprId, ExprKind, Linkage, Unit, VarId};
use crate::symbol::Interner;
use crate::types::TypeId;

/// How many operators and variables are followed for one answer.
const MAX_STEPS: u32 = 64;

/// The builtin's second argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeKind {
    /// The object is the innermost member that the pointer was taken from.
    pub is_of_member: bool,
    /// The answer is the least that may remain, not the most.
    pub is_minimum: bool,
}

impl SizeKind {
    pub fn unknown(self) -> u64 {
        if self.is_minimum { 0 } else { u64::MAX }
    }
}

/// The most bytes that an object has on either side of a pointer.
#[derive(Clone, Copy)]
struct Span {
    before: i128,
    after: i128,
    is_exact: bool,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    whole: Option<Span>,
    member: Option<Span>,
}

impl Span {
    fn of(size: u64) -> Self {
        Self {
            before: 0,
            after: size.into(),
            is_exact: true,
        }
    }

    fn moved(self, bytes: Option<i128>) -> Self {
        let size = self.before + self.after;
        Self {
            before: bytes.map_or(size, |it| self.before + it),
            after: bytes.map_or(size, |it| self.after - it),
            is_exact: self.is_exact && bytes.is_some(),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            before: self.before.max(other.before),
            after: self.after.max(other.after),
            is_exact: self.is_exact && other.is_exact && self.after == other.after,
        }
    }
}

impl Extent {
    fn of(size: Option<u64>) -> Self {
        let whole = size.map(Span::of);
        let member = whole;
        Self { whole, member }
    }

    fn moved(self, bytes: Option<i128>) -> Self {
        let whole = self.whole.map(|it| it.moved(bytes));
        // `container_of` steps back out of a member.
        let member = self.member.map(|it| it.moved(bytes));
        let member = member.filter(|it| it.before >= 0).or(whole);
        Self { whole, member }
    }
}

/// `value_of` gives the expression that a pointer variable is sure to hold, if there is one.
pub fn object_size(
    unit: &Unit,
    names: &Interner,
    pointer: ExprId,
    kind: SizeKind,
    value_of: &dyn Fn(VarId) -> Option<ExprId>,
) -> Option<u64> {
    let mut tracer = Tracer {
        unit,
        names,
        value_of,
        steps: MAX_STEPS,
    };
    let extent = tracer.pointer(pointer)?;
    let span = if kind.is_of_member {
        extent.member
    } else {
        extent.whole
    };
    let span = span.filter(|it| it.before >= 0 && (it.is_exact || !kind.is_minimum))?;
    u64::try_from(span.after.max(0)).ok()
}

struct Tracer<'a> {
    unit: &'a Unit,
    names: &'a Interner,
    value_of: &'a dyn Fn(VarId) -> Option<ExprId>,
    steps: u32,
}

impl Tracer<'_> {
    fn pointer(&mut self, expr: ExprId) -> Option<Extent> {
        let unit = self.unit;
        self.steps = self.steps.checked_sub(1)?;
        let pointee = unit.types.pointee(unit[expr].ty)?;
        match unit[expr].kind {
            ExprKind::Convert(operand) => self.pointer(operand),
            ExprKind::AddressOf(place) => self.place(place),
            ExprKind::Load(place) => match unit[place].kind {
                ExprKind::Var(var) => self.pointer((self.value_of)(var)?),
                _ => None,
            },
            ExprKind::Binary(
                op @ (BinaryOp::PointerAdd | BinaryOp::PointerSubtract),
                base,
                count,
            ) => {
                let sign = if op == BinaryOp::PointerAdd { 1 } else { -1 };
                let step = self.int(count).zip(unit.types.size_of(pointee));
                let bytes =
                    step.and_then(|(count, size)| (count as i64).checked_mul(sign * size as i64));
                Some(self.pointer(base)?.moved(bytes.map(i128::from)))
            }
            ExprKind::Conditional {
                then, otherwise, ..
            } => {
                let (first, second) = (self.pointer(then)?, self.pointer(otherwise)?);
                let either = |a: Option<Span>, b: Option<Span>| Some(a?.or(b?));
                Some(Extent {
                    whole: either(first.whole, second.whole),
                    member: either(first.member, second.member),
                })
            }
            ExprKind::Builtin(Builtin::Alloca { .. }, ref size) => self.allocation(size),
            ExprKind::Call {
                callee,
                ref arguments,
            } => {
                let function = &unit[unit.direct_callee(callee)?];
                match (self.names.bytes(function.name), &arguments[..]) {
                    _ if function.linkage != Linkage::External || function.body.is_some() => None,
                    (b"malloc" | b"calloc", factors @ [_, ..])
                    | (b"realloc" | b"aligned_alloc", [_, factors @ ..]) => {
                        self.allocation(factors)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn int(&self, expr: ExprId) -> Option<i128> {
        match evaluate(self.unit, expr)? {
            Value::Int(value) => Some(value),
            _ => None,
        }
    }

    fn allocation(&self, factors: &[ExprId]) -> Option<Extent> {
        let multiply = |size: u64, &it| size.checked_mul(self.int(it)?.try_into().ok()?);
        Some(Extent::of(factors.iter().try_fold(1, multiply)))
    }

    fn place(&mut self, place: ExprId) -> Option<Extent> {
        let unit = self.unit;
        self.steps = self.steps.checked_sub(1)?;
        match unit[place].kind {
            ExprKind::Var(var) | ExprKind::Temporary(var) => {
                let is_sized = !unit[var].symbol.is_weak && !self.is_open_ended(unit[var].ty);
                Some(Extent::of(
                    unit.types.size_of(unit[var].ty).filter(|_| is_sized),
                ))
            }
            ExprKind::String(_) => Some(Extent::of(unit.types.size_of(unit[place].ty))),
            ExprKind::Deref(pointer) => self.pointer(pointer),
            ExprKind::Member { base, index } => {
                let (record, field) = (unit.types.record(unit[base].ty)?, unit.field(place)?);
                let outer = self.place(base).unwrap_or_default();
                let whole = outer.moved(Some(field.offset.into())).whole;
                // Programs allocate room beyond a last member, whatever length it is declared with.
                let is_last = index as usize + 1 == unit.types.fields(unit[base].ty).len();
                let size = unit.types.size_of(field.ty);
                let size = size.filter(|&size| size > 0 && !is_last && !record.is_union);
                let member = size.map(Span::of).or(whole);
                Some(Extent { whole, member })
            }
            _ => None,
        }
    }

    /// Whether a variable may have more bytes than its type: it has none, or a flexible member.
    fn is_open_ended(&self, ty: TypeId) -> bool {
        let types = &self.unit.types;
        let last = types.fields(ty).last().map(|field| field.ty);
        types.size_of(ty).is_none_or(|size| size == 0)
            || last.is_some_and(|it| self.is_open_ended(it))
    }
}
