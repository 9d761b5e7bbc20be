//! Assignments, and the forms in which programs accumulate a value.

use super::Tracer;
use crate::ast::directive::ReductionOperator;
use crate::ast::{Arm, BinaryOp, ExprId, ExprKind, StmtKind, Unit};
use crate::mistakes::callees::Callee;
use crate::mistakes::term::Term;
use crate::mistakes::trace::{Access, Effect};

impl Tracer<'_, '_> {
    /// An `Assign` or an `Update`, whose result `is_used` or not.
    pub(super) fn assignment(&mut self, expr: ExprId, is_used: bool) -> Term {
        let unit = self.unit;
        let (ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. }) =
            unit[expr].kind
        else {
            return self.unknown();
        };
        let (address, ty) = (self.address(target), unit[target].ty);
        let earlier = self.trace.accesses.len();
        let operand = self.stored_value(value);
        let (effect, new, result) = match unit[expr].kind {
            ExprKind::Update {
                op,
                computation,
                yields_old,
                ..
            } => {
                let old = self.contents(target, address);
                let wide = self.convert(old, ty, computation);
                let new = self.operate(op, computation, wide, operand);
                let new = self.convert(new, computation, ty);
                (
                    Effect::Update(operator_of(op)),
                    new,
                    if yields_old { old } else { new },
                )
            }
            _ => match self.absorb_reads(earlier, address) {
                0 => (Effect::Write, operand, operand),
                reads => (
                    Effect::Update(self.accumulation(target, value, reads)),
                    operand,
                    operand,
                ),
            },
        };
        // `volatile` makes no update atomic, but programs do signal with plain stores of it.
        let is_signal = ty.is_atomic() || ty.is_volatile() && effect == Effect::Write;
        if is_signal {
            self.synchronise();
        }
        self.record_at(effect, target, address, Some(operand));
        if is_used && effect != Effect::Write {
            self.record_at(Effect::Read, target, address, None);
        }
        if is_signal {
            self.synchronise();
        }
        self.store(target, address, new);
        match unit.bit_field(target) {
            Some(_) => self.terms().derived(&[result]),
            None => result,
        }
    }

    /// Makes the reads of an address, from the access numbered `first` on, part of an update.
    /// Returns how many there are.
    fn absorb_reads(&mut self, first: usize, address: Term) -> usize {
        let mut count = 0;
        for access in &mut self.trace.accesses[first..] {
            if access.effect == Effect::Read && access.address == address {
                access.effect = Effect::PartOfUpdate;
                count += 1;
            }
        }
        count
    }

    /// The operator with which `target = value` accumulates. `value` `uses` the target this often.
    fn accumulation(
        &mut self,
        target: ExprId,
        value: ExprId,
        uses: usize,
    ) -> Option<ReductionOperator> {
        let unit = self.unit;
        let value = unit.without_conversions(value);
        match unit[value].kind {
            ExprKind::Call {
                callee,
                ref arguments,
            } => {
                let Callee::Extremum { is_max } =
                    self.callees.classify(unit.direct_callee(callee)?)
                else {
                    return None;
                };
                let is_operand = arguments.iter().any(|&it| reads(unit, it, target));
                is_operand.then_some(extremum(is_max))
            }
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => {
                let (rival, wins_if_greater) = contest(unit, condition, target)?;
                let is_rival = |arm| are_alike(unit, arm, rival);
                match (reads(unit, then, target), reads(unit, otherwise, target)) {
                    (false, true) if is_rival(then) => Some(extremum(wins_if_greater)),
                    (true, false) if is_rival(otherwise) => Some(extremum(!wins_if_greater)),
                    _ => None,
                }
            }
            // `x = x + x * rate` is no sum.
            _ if uses > 1 => None,
            _ => chain_operator(unit, value, target),
        }
    }

    /// Makes one update of `if (v > x) x = v;`, whose accesses start at the one numbered `first`.
    pub(super) fn absorb_extremum(&mut self, arm: &Arm, first: usize) {
        let unit = self.unit;
        if !matches!(unit[arm.condition].kind, ExprKind::Binary(op, ..) if op.is_comparison()) {
            return;
        }
        for item in unit.block_items(arm.body) {
            if let StmtKind::Expr(expr) = unit[item].kind
                && let ExprKind::Assign { target, value } =
                    unit[unit.without_conversions(expr)].kind
                && let Some((rival, is_max)) = contest(unit, arm.condition, target)
                && are_alike(unit, rival, value)
            {
                join_test_and_store(&mut self.trace.accesses[first..], target, extremum(is_max));
            }
        }
    }
}

/// The update takes the place of the test, which is certain to run as the store is not.
fn join_test_and_store(accesses: &mut [Access], target: ExprId, operator: ReductionOperator) {
    let is_store = |it: &Access| it.place == Some(target) && it.effect == Effect::Write;
    let Some(position) = accesses.iter().position(is_store) else {
        return;
    };
    let (earlier, later) = accesses.split_at_mut(position);
    let store = &mut later[0];
    let is_test = |it: &&mut Access| it.effect == Effect::Read && it.address == store.address;
    if let Some(test) = earlier.iter_mut().find(is_test) {
        (test.effect, test.value) = (Effect::Update(Some(operator)), store.value);
        store.effect = Effect::PartOfUpdate;
        std::mem::swap(&mut test.loc, &mut store.loc);
    }
}

fn extremum(is_max: bool) -> ReductionOperator {
    match is_max {
        true => ReductionOperator::Max,
        false => ReductionOperator::Min,
    }
}

fn operator_of(op: BinaryOp) -> Option<ReductionOperator> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Subtract => ReductionOperator::Add,
        BinaryOp::Multiply => ReductionOperator::Multiply,
        BinaryOp::BitAnd => ReductionOperator::BitAnd,
        BinaryOp::BitOr => ReductionOperator::BitOr,
        BinaryOp::BitXor => ReductionOperator::BitXor,
        _ => return None,
    })
}

fn reads(unit: &Unit, expr: ExprId, place: ExprId) -> bool {
    (unit.loaded_place(expr)).is_some_and(|it| unit.same_expression(it, place))
}

fn are_alike(unit: &Unit, a: ExprId, b: ExprId) -> bool {
    unit.same_expression(unit.without_conversions(a), unit.without_conversions(b))
}

/// What a condition compares `place` with, and whether it holds when that is the greater.
fn contest(unit: &Unit, condition: ExprId, place: ExprId) -> Option<(ExprId, bool)> {
    let (greater, lesser) = match unit[condition].kind {
        ExprKind::Binary(BinaryOp::Greater | BinaryOp::GreaterEqual, left, right) => (left, right),
        ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, left, right) => (right, left),
        _ => return None,
    };
    match reads(unit, lesser, place) {
        true => Some((greater, true)),
        false => reads(unit, greater, place).then_some((lesser, false)),
    }
}

/// The operator of a chain such as `a + place - b`.
fn chain_operator(unit: &Unit, value: ExprId, place: ExprId) -> Option<ReductionOperator> {
    let link = |expr| match unit[unit.without_conversions(expr)].kind {
        ExprKind::Binary(BinaryOp::Subtract, left, _) => Some((ReductionOperator::Add, left, left)),
        ExprKind::Binary(op, left, right) => Some((operator_of(op)?, left, right)),
        ExprKind::And(left, right) => Some((ReductionOperator::LogicalAnd, left, right)),
        ExprKind::Or(left, right) => Some((ReductionOperator::LogicalOr, left, right)),
        _ => None,
    };
    let (operator, ..) = link(value)?;
    let links = std::iter::successors(link(value), |&(_, left, _)| link(left));
    links
        .take_while(|it| it.0 == operator)
        .any(|(_, left, right)| reads(unit, left, place) || reads(unit, right, place))
        .then_some(operator)
}
