//! The builtins that build a vector lane by lane.

use super::{Call, Sema};
use crate::ast::{BinaryOp, ExprId, Part};
use crate::source::Loc;
use crate::types::{TypeId, TypeKind, Types};

/// The element type and the number of lanes.
fn shape(types: &Types, ty: TypeId) -> Option<(TypeId, u32)> {
    match types.kind(ty) {
        TypeKind::Vector { element, lanes } => Some((element, lanes)),
        _ => None,
    }
}

impl Sema<'_> {
    fn lane(&mut self, vector: ExprId, index: u32, loc: Loc) -> ExprId {
        let index = self.int(index.into(), TypeId::LONG, loc);
        self.subscript(vector, index, loc)
    }

    fn vector_from(
        &mut self,
        ty: TypeId,
        loc: Loc,
        mut lane: impl FnMut(&mut Self, u32) -> ExprId,
    ) -> ExprId {
        let (element, lanes) = shape(&self.unit.types, ty).unwrap_or((TypeId::ERROR, 0));
        let size = self.unit.types.size_of(element).unwrap_or(0);
        let part = |index| {
            let value = lane(self, index);
            Part {
                offset: u64::from(index) * size,
                bits: None,
                value: self.convert(value, element),
            }
        };
        let parts = (0..lanes).map(part).collect();
        self.aggregate_of(ty, parts, loc)
    }

    pub fn convert_vector(&mut self, vector: ExprId, ty: TypeId, loc: Loc) -> ExprId {
        let lanes = |ty| shape(&self.unit.types, ty).map(|(_, lanes)| lanes);
        if self.is_error(vector) || ty.is_error() {
            return self.error_expr(loc);
        }
        if lanes(ty).is_none() || lanes(ty) != lanes(self.ty(vector)) {
            return self.reject(loc, "expected two vector types with as many lanes each");
        }
        self.with_variable(vector, |sema, vector| {
            sema.vector_from(ty, loc, |sema, index| sema.lane(vector, index, loc))
        })
    }

    /// gcc's `(a, mask)` or `(a, b, mask)`.
    pub(super) fn shuffle(&mut self, call: Call) -> Option<ExprId> {
        self.check_count(call, 2..=3)?;
        let (loc, last) = (call.loc, call.arguments.len() - 1);
        let a = self.operand(call, 0, "a vector", Types::is_vector)?;
        let ty = self.ty(a);
        let (_, lanes) = shape(&self.unit.types, ty)?;
        let b = self.operand(call, last - 1, "like argument 1", |_, it| it == ty)?;
        let mask = self.operand(call, last, "a vector of as many integers", |types, it| {
            shape(types, it).is_some_and(|(lane, count)| types.is_integer(lane) && count == lanes)
        })?;
        let pick = move |sema: &mut Self, [a, b, mask]: [ExprId; 3], index| {
            let choice = sema.lane(mask, index, loc);
            let [within, is_second] = [lanes - 1, lanes].map(|bits| {
                let bits = sema.int(bits.into(), TypeId::INT, loc);
                sema.binary(BinaryOp::BitAnd, choice, bits, loc)
            });
            let [a, b] = [a, b].map(|vector| sema.subscript(vector, within, loc));
            sema.conditional(is_second, b, a, loc)
        };
        Some(self.with_variable(a, |sema, a| {
            sema.with_variable(if last == 1 { a } else { b }, |sema, b| {
                sema.with_variable(mask, |sema, mask| {
                    sema.vector_from(ty, loc, |sema, index| pick(sema, [a, b, mask], index))
                })
            })
        }))
    }

    /// clang's `(a, b, index...)`, where -1 stands for any lane.
    pub(super) fn shuffle_by_constants(&mut self, call: Call) -> Option<ExprId> {
        self.check_count(call, 3..=usize::MAX)?;
        let a = self.operand(call, 0, "a vector", Types::is_vector)?;
        let (element, first) = shape(&self.unit.types, self.ty(a))?;
        let b = self.operand(call, 1, "a vector of the same elements", |types, it| {
            shape(types, it).is_some_and(|(lane, _)| lane == element)
        })?;
        let (_, second) = shape(&self.unit.types, self.ty(b))?;
        let last = i128::from(first + second) - 1;
        let choices = (2..call.arguments.len())
            .map(|index| Some(self.constant_operand(call, index, -1..=last)?.max(0) as u32))
            .collect::<Option<Vec<_>>>()?;
        if !choices.len().is_power_of_two() {
            self.error(call.loc, "the number of lanes must be a power of two");
            return None;
        }
        let ty = self.unit.types.vector_of(element, choices.len() as u32);
        Some(self.with_variable(a, |sema, a| {
            sema.with_variable(b, |sema, b| {
                sema.vector_from(ty, call.loc, |sema, index| match choices[index as usize] {
                    choice if choice < first => sema.lane(a, choice, call.loc),
                    choice => sema.lane(b, choice - first, call.loc),
                })
            })
        }))
    }
}
