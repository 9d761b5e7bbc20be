//! `atomic`: recognises the forms of its statement, and turns each into one operation on `x`.
//!
//! The names are those of the specification: `x` is the location, `v` captures its value, `r`
//! captures the result of a comparison, and `e` and `d` are operands.

pub mod forms;

use self::forms::{Capture, Change, Form, Kind};
use super::Checker;
use crate::ast::directive::{Atomic, AtomicOperation, Construct, FetchOperator};
use crate::ast::{BinaryOp, ExprId, ExprKind, MemoryOrder, StmtId, UnaryOp};
use crate::diagnostic::Checked;
use crate::openmp::header::clause::Argument;
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::ClauseName;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

/// Rewrites a form in terms of the old value of `x` and of operands that are evaluated beforehand.
struct Builder<'p, 'a> {
    sema: &'p mut Sema<'a>,
    x: ExprId,
    /// The type of `x`'s value.
    ty: TypeId,
    old: ExprId,
    loc: Loc,
    setup: Vec<StmtId>,
}

impl Builder<'_, '_> {
    fn operation(&mut self, change: Change) -> AtomicOperation {
        match change {
            Change::None => AtomicOperation::Read,
            Change::Write(e) => AtomicOperation::Write(self.operand(e)),
            Change::Compound { op, e, computation } => {
                let old = self.sema.convert(self.old, computation);
                let kind = ExprKind::Binary(op, old, self.operand(e));
                let value = self.sema.expr(kind, computation, self.loc);
                self.update(value)
            }
            Change::Formula(formula) => {
                let value = self.with_old_value(formula);
                self.update(value)
            }
            Change::Conditional { test, d } => {
                let condition = self.with_old_value(test);
                let value = self.stored_operand(test, condition, d);
                AtomicOperation::Update {
                    condition: Some(self.bitwise(condition).unwrap_or(condition)),
                    value: self.sema.convert(value, self.ty),
                }
            }
        }
    }

    fn operand(&mut self, value: ExprId) -> ExprId {
        self.sema.hoist(value, &mut self.setup)
    }

    /// A copy of an operator's tree that reads the old value in place of `x`.
    fn with_old_value(&mut self, expr: ExprId) -> ExprId {
        let unit = &self.sema.unit;
        let ty = unit[expr].ty;
        let kind = match unit[expr].kind {
            _ if !forms::reads(unit, expr, self.x) => return self.operand(expr),
            ExprKind::Convert(operand) => ExprKind::Convert(self.with_old_value(operand)),
            ExprKind::Binary(op, left, right) => {
                ExprKind::Binary(op, self.with_old_value(left), self.with_old_value(right))
            }
            ExprKind::Load(place) if unit.same_expression(place, self.x) => return self.old,
            _ => return self.operand(expr),
        };
        self.sema.expr(kind, ty, self.loc)
    }

    /// `==` on floating values as a comparison of their bits. Otherwise a loop that retries until
    /// its exchange succeeds would never end on a NaN.
    fn bitwise(&mut self, condition: ExprId) -> Option<ExprId> {
        let unit = &self.sema.unit;
        let ExprKind::Binary(BinaryOp::Equal, left, right) = unit[condition].kind else {
            return None;
        };
        let bits = match unit
            .types
            .size_of(self.ty)
            .filter(|_| unit.types.is_float(self.ty))?
        {
            4 => TypeId::UINT,
            8 => TypeId::ULONG,
            _ => return None,
        };
        let [left, right] = [left, right].map(|it| self.bits_of(it, bits));
        Some(self.sema.binary(BinaryOp::Equal, left, right, self.loc))
    }

    /// Only a vector converts to an integer without changing its bits.
    fn bits_of(&mut self, value: ExprId, bits: TypeId) -> ExprId {
        let sema = &mut *self.sema;
        let (value, vector) = (
            sema.convert(value, self.ty),
            sema.unit.types.vector_of(self.ty, 1),
        );
        let lane = sema.expr(ExprKind::Unary(UnaryOp::Splat, value), vector, self.loc);
        sema.expr(ExprKind::Convert(lane), bits, self.loc)
    }

    /// What a conditional update stores. In `x < e ? e : x`, the test has evaluated it already.
    fn stored_operand(&mut self, test: ExprId, rewritten: ExprId, d: ExprId) -> ExprId {
        let unit = &self.sema.unit;
        if let ExprKind::Binary(_, left, right) = unit[test].kind
            && let ExprKind::Binary(_, new_left, new_right) = unit[rewritten].kind
            && unit.has_side_effects(d)
        {
            let pairs = [(left, new_left), (right, new_right)];
            if let Some((_, e)) = pairs.iter().find(|it| forms::same_operand(unit, it.0, d)) {
                return *e;
            }
        }
        self.operand(d)
    }

    fn update(&mut self, value: ExprId) -> AtomicOperation {
        match self.as_fetch(value) {
            Some((operator, e)) => AtomicOperation::Fetch(operator, self.sema.convert(e, self.ty)),
            None => AtomicOperation::Update {
                condition: None,
                value: self.sema.convert(value, self.ty),
            },
        }
    }

    /// The operator and operand of an update that one instruction can do.
    fn as_fetch(&self, value: ExprId) -> Option<(FetchOperator, ExprId)> {
        let unit = &self.sema.unit;
        let types = &unit.types;
        let is_word = |ty| types.is_integer(ty) && !types.is_bool(ty) && types.bits(ty) <= 64;
        if !is_word(self.ty) || unit.bit_field(self.x).is_some() {
            return None;
        }
        // Looks through a conversion that keeps all the bits of `x`'s width.
        let widened = |expr: ExprId| match unit[expr].kind {
            ExprKind::Convert(inner) if is_word(unit[inner].ty) => {
                let keeps_bits = is_word(unit[expr].ty)
                    && types.bits(unit[expr].ty).min(types.bits(unit[inner].ty))
                        >= types.bits(self.ty);
                if keeps_bits { inner } else { expr }
            }
            _ => expr,
        };
        let ExprKind::Binary(op, left, right) = unit[widened(value)].kind else {
            return None;
        };
        let operator = match op {
            BinaryOp::Add => FetchOperator::Add,
            BinaryOp::Subtract => FetchOperator::Subtract,
            BinaryOp::BitAnd => FetchOperator::And,
            BinaryOp::BitOr => FetchOperator::Or,
            BinaryOp::BitXor => FetchOperator::Xor,
            _ => return None,
        };
        let operand = match widened(left) == self.old {
            true => right,
            false => (widened(right) == self.old && op != BinaryOp::Subtract).then_some(left)?,
        };
        let reads_old = unit.search(operand, |node| (node == self.old.into()).then_some(()));
        reads_old.is_none().then_some((operator, operand))
    }

    fn capture(&mut self, capture: Capture, operation: AtomicOperation) -> StmtId {
        let condition = match operation {
            AtomicOperation::Update { condition, .. } => condition,
            _ => None,
        };
        let (target, value) = match (capture, condition) {
            (Capture::New(v), _) => (v, self.new_value(operation)),
            (Capture::Outcome(r), Some(condition)) => (r, condition),
            (Capture::Old(v) | Capture::OldOnFailure(v) | Capture::Outcome(v), _) => (v, self.old),
        };
        let sema = &mut *self.sema;
        let value = sema.convert(value, sema.unit.types.plain(sema.unit[target].ty));
        let assignment = sema.assign(target, value, self.loc);
        let assignment = self.sema.evaluate(assignment);
        let (Capture::OldOnFailure(_), Some(condition)) = (capture, condition) else {
            return assignment;
        };
        let body = self.sema.sequence(Vec::new(), self.loc);
        self.sema.branch(condition, body, Some(assignment))
    }

    /// What `x` holds after the operation.
    fn new_value(&mut self, operation: AtomicOperation) -> ExprId {
        let (sema, loc) = (&mut *self.sema, self.loc);
        let value = match operation {
            AtomicOperation::Read => self.old,
            AtomicOperation::Write(value) => value,
            AtomicOperation::Update { condition, value } => match condition {
                Some(condition) => sema.conditional(condition, value, self.old, loc),
                None => value,
            },
            AtomicOperation::Fetch(operator, e) => {
                let op = match operator {
                    FetchOperator::Add => BinaryOp::Add,
                    FetchOperator::Subtract => BinaryOp::Subtract,
                    FetchOperator::And => BinaryOp::BitAnd,
                    FetchOperator::Or => BinaryOp::BitOr,
                    FetchOperator::Xor => BinaryOp::BitXor,
                };
                let old = sema.convert(self.old, TypeId::ULONG);
                sema.binary(op, old, e, loc)
            }
        };
        let value = sema.convert(value, self.ty);
        let Some(field) = sema.unit.bit_field(self.x) else {
            return value;
        };
        // Shifting the field to the top and back drops the bits that it cannot hold.
        let types = &sema.unit.types;
        let (wide, is_signed) = (types.bits(self.ty).max(64), types.is_signed(self.ty));
        let [unsigned, extended] = [false, is_signed].map(|is_signed| {
            crate::types::IntKind::of_size((wide / 8).into(), is_signed)
                .map_or(self.ty, TypeId::int)
        });
        let spare = sema.int((wide - u32::from(field.width)).into(), TypeId::INT, loc);
        let value = sema.convert(value, unsigned);
        let top = sema.binary(BinaryOp::ShiftLeft, value, spare, loc);
        let top = sema.convert(top, extended);
        sema.binary(BinaryOp::ShiftRight, top, spare, loc)
    }
}

pub fn atomic_construct(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    body: StmtId,
) -> Checked<Construct> {
    let kind = Kind::of(header);
    let loc = sema.unit[body].loc;
    let Some(form) = Form::recognise(&sema.unit, kind, body) else {
        let message = format!("this statement is not a form of '{}'", kind.name());
        let help = format!("write {}", kind.examples());
        return Err(sema.fail_with_help(loc, message, help));
    };
    check_atomic_form(sema, header, kind, &form, loc)?;
    let order = atomic_order(sema, omp, header, kind)?;

    let ty = sema.unit.types.plain(sema.unit[form.x].ty);
    if let Some(var) = sema.unit.root_variable(form.x) {
        sema.unit[var].is_address_taken = true;
    }
    let old = sema.declare_local(None, ty, loc);
    let mut builder = Builder {
        x: form.x,
        ty,
        old: sema.read_variable(old, loc),
        loc,
        setup: Vec::new(),
        sema,
    };
    let operation = builder.operation(form.change);
    let captures = (form.captures.iter()).map(|&capture| builder.capture(capture, operation));
    let captures: Vec<_> = captures.collect();
    let setup = builder.setup;
    Ok(Construct::Atomic(Atomic {
        location: form.x,
        order,
        setup,
        old,
        operation,
        capture: (!captures.is_empty()).then(|| sema.sequence(captures, loc)),
    }))
}

fn check_atomic_form(
    sema: &mut Sema,
    header: &Header,
    kind: Kind,
    form: &Form,
    loc: Loc,
) -> Checked {
    for clause in [ClauseName::Fail, ClauseName::Weak] {
        if let Some(given) = header.find(clause).filter(|_| !kind.compares) {
            return Err(sema.fail(given.loc, format!("'{clause}' needs 'atomic compare'")));
        }
    }
    let unit = &sema.unit;
    let ty = unit[form.x].ty;
    let problem = if !unit.types.is_scalar(ty) {
        format!("needs a scalar, not type '{}'", sema.display(ty))
    } else if header.has(ClauseName::Weak) && !form.tests_equality(unit) {
        "with 'weak' must compare with '=='".to_owned()
    } else if form.has_location_as_result(unit) {
        "cannot capture a value in its own location".to_owned()
    } else {
        if form.has_location_as_operand(unit) {
            sema.warn(
                "openmp",
                loc,
                "an operand reads the location of this 'atomic', and not atomically",
            );
        }
        return Ok(());
    };
    Err(sema.fail(loc, format!("'{}' {problem}", kind.name())))
}

fn atomic_order(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    kind: Kind,
) -> Checked<MemoryOrder> {
    use MemoryOrder::*;
    let given = header.memory_order();
    let forbidden = match given {
        Some(Release) if kind.only_reads() => Some(ClauseName::Release),
        Some(Acquire) if kind.only_writes() => Some(ClauseName::Acquire),
        _ => None,
    };
    if let Some(clause) = forbidden {
        let message = format!("'{}' cannot have the order '{clause}'", kind.name());
        return Err(sema.fail(header.loc, message));
    }
    if given.is_none() {
        omp.declared.first_default_order.get_or_insert(header.loc);
    }
    let order = match given.or(omp.declared.atomic_order) {
        Some(AcqRel) if kind.only_reads() => Acquire,
        Some(AcqRel) if kind.only_writes() => Release,
        Some(Release) if kind.only_reads() => Relaxed,
        Some(Acquire) if kind.only_writes() => Relaxed,
        order => order.unwrap_or(Relaxed),
    };
    let on_failure = find_argument!(header, Argument::MemoryOrder(order) => order);
    Ok(match (order, on_failure) {
        (_, Some(SeqCst)) => SeqCst,
        (Relaxed, Some(Acquire)) => Acquire,
        (Release, Some(Acquire)) => AcqRel,
        _ => order,
    })
}
