//! The values and addresses of expressions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Tracer;
use crate::ast::{BinaryOp, Builtin, ExprId, ExprKind, Node, UnaryOp};
use crate::mistakes::callees::builtin_synchronises;
use crate::mistakes::sample::scramble;
use crate::mistakes::term::{Operation, Shape, Term};
use crate::mistakes::trace::{Effect, Time, any_within};
use crate::types::{Length, TypeId, TypeKind};

/// What tells whether two loads from one address yield one value.
#[derive(Default)]
pub struct Memory {
    /// The last store to each address, and its value.
    stores: FxHashMap<Term, (Time, Term)>,
    /// When memory last changed in some other way.
    pub epoch: Time,
    /// When all threads last agreed on it: the start of the outermost team, or its last barrier.
    pub agreed: Time,
}

/// Numerical code is mostly subscripts, and the same ones over and over.
#[derive(Default)]
pub struct Shortcuts {
    /// By the pointer's type, the pointer and the subscript.
    elements: FxHashMap<(TypeId, Term, Term), Term>,
    /// The last conversion that was found to keep every value.
    widening: Option<(TypeId, TypeId)>,
}

impl Tracer<'_, '_> {
    /// Two threads that load from one address without synchronising get one value, or else the
    /// program has a race anyway.
    pub(super) fn load(&mut self, address: Term) -> Term {
        let (stored, value) = (self.memory.stores.get(&address).copied()).unwrap_or((0, address));
        if let Some(start) = self.context.directive_start {
            let since_agreement = self.memory.agreed.max(start)..Time::MAX;
            if stored > start || any_within(&self.trace.synchronisations, since_agreement) {
                return self.terms().derived(&[value, address]);
            }
        }
        let epoch = self.memory.epoch;
        self.terms().intern(Shape::Load {
            address,
            stored,
            epoch,
        })
    }

    pub(super) fn store(&mut self, place: ExprId, address: Term, value: Term) {
        if let Some(object) = self.scalar_at(address) {
            return self.variables.set(object, value);
        }
        let (time, ty) = (self.now(), self.unit[place].ty);
        self.memory.stores.insert(address, (time, value));
        if self.context.directive_start.is_none() || !self.unit.types.is_scalar(ty) {
            self.memory.epoch = time;
        }
    }

    /// What a place holds. No access is recorded.
    pub(super) fn contents(&mut self, place: ExprId, address: Term) -> Term {
        let ty = self.unit[place].ty;
        match (
            self.unit.as_variable(place),
            self.trace.terms.shape(address),
        ) {
            _ if ty.is_volatile() || ty.is_atomic() => self.unknown(),
            (Some(_), Shape::Object(_, object)) => self.value_of(object),
            _ if self.unit.bit_field(place).is_some() => self.terms().derived(&[address]),
            _ => self.load(address),
        }
    }

    pub(super) fn address(&mut self, place: ExprId) -> Term {
        let unit = self.unit;
        let address = self.descend(|this| match unit[place].kind {
            ExprKind::Var(var) => this.address_of(var),
            ExprKind::Temporary(var) => {
                this.declare(var);
                this.address_of(var)
            }
            ExprKind::Deref(pointer) => this.subscripted(pointer),
            ExprKind::Member { base, .. } => {
                let base = this.address(base);
                let offset = match unit.field(place) {
                    Some(field) => {
                        // Each bit-field gets an address of its own, far from all others.
                        let apart = field.bits.map_or(0, |it| (i64::from(it.shift) + 1) << 40);
                        this.terms()
                            .constant((field.offset as i64).wrapping_add(apart))
                    }
                    None => this.unknown(),
                };
                this.terms().offset(base, offset)
            }
            _ => this.unknown(),
        });
        address.unwrap_or(Term::ZERO)
    }

    /// The value of a pointer that is followed at once, so that an array in it does not escape.
    fn subscripted(&mut self, pointer: ExprId) -> Term {
        match self.unit[pointer].kind {
            ExprKind::AddressOf(array) => self.address(array),
            ExprKind::Binary(
                op @ (BinaryOp::PointerAdd | BinaryOp::PointerSubtract),
                base,
                count,
            ) => {
                let start = match self.unit[base].kind {
                    ExprKind::AddressOf(array) => self.address(array),
                    _ => self
                        .descend(|this| this.subscripted(base))
                        .unwrap_or(Term::ZERO),
                };
                let (count, ty) = (self.value(count), self.unit[base].ty);
                if op == BinaryOp::PointerAdd {
                    return self.element(ty, start, count);
                }
                self.operate(op, ty, start, count)
            }
            _ => self.value(pointer),
        }
    }

    fn element(&mut self, ty: TypeId, pointer: Term, count: Term) -> Term {
        if let Some(&address) = self.shortcuts.elements.get(&(ty, pointer, count)) {
            return address;
        }
        let types = &self.unit.types;
        let Some(size) = types.pointee(ty).and_then(|it| types.size_of(it)) else {
            return self.operate(BinaryOp::PointerAdd, ty, pointer, count);
        };
        let terms = self.terms();
        let size = terms.constant(size as i64);
        let bytes = terms.signed(BinaryOp::Multiply, count, size);
        let address = terms.offset(pointer, bytes);
        self.shortcuts
            .elements
            .insert((ty, pointer, count), address);
        address
    }

    /// The value of an expression that goes where the trace does not follow it.
    pub(super) fn stored_value(&mut self, expr: ExprId) -> Term {
        let value = self.value(expr);
        if self.unit.types.is_pointer(self.unit[expr].ty) {
            self.record(Effect::Escape, value, self.unit[expr].loc);
        }
        value
    }

    /// Evaluates an expression for its effects.
    pub(super) fn discard(&mut self, expr: ExprId) {
        let unit = self.unit;
        self.descend(|this| match unit[expr].kind {
            ExprKind::Convert(operand) => this.discard(operand),
            ExprKind::Comma(left, right) => {
                this.discard(left);
                this.discard(right);
            }
            // `(void)x` is how programs say that `x` is meant to be unused.
            ExprKind::Load(place) => {
                let address = this.address(place);
                this.record_at(Effect::Copied, place, address, None);
            }
            ExprKind::Assign { .. } | ExprKind::Update { .. } => _ = this.assignment(expr, false),
            _ => _ = this.value(expr),
        });
    }

    pub(super) fn value(&mut self, mut expr: ExprId) -> Term {
        let unit = self.unit;
        if let ExprKind::Convert(operand) = unit[expr].kind
            && self.shortcuts.widening == Some((unit[operand].ty, unit[expr].ty))
        {
            expr = operand;
        }
        let simple = match unit[expr].kind {
            ExprKind::Int(bits) => Some(self.trace.terms.constant(bits.get() as i64)),
            ExprKind::Load(place) => unit
                .as_variable(place)
                .and_then(|it| self.unwatched_value(it)),
            _ => None,
        };
        if let Some(value) = simple {
            return value;
        }
        self.descend(|this| this.evaluate(expr))
            .unwrap_or(Term::ZERO)
    }

    fn evaluate(&mut self, expr: ExprId) -> Term {
        let (unit, ty) = (self.unit, self.unit[expr].ty);
        match unit[expr].kind {
            ExprKind::Float(bits) => match bits.get() {
                0 => Term::ZERO,
                bits => self
                    .terms()
                    .constant(scramble(bits as i64, (bits >> 64) as i64)),
            },
            ExprKind::Load(place) => {
                let address = self.address(place);
                self.record_at(Effect::Read, place, address, None);
                if unit[place].ty.is_volatile() || unit[place].ty.is_atomic() {
                    self.synchronise();
                }
                self.contents(place, address)
            }
            ExprKind::AddressOf(place) => self.escaped_address(place),
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, unit[operand].ty, ty)
            }
            ExprKind::Unary(op, operand) => self.unary(op, operand),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::And(left, right) => self.choice(left, |it| it.truth(right), |_| Term::ZERO),
            ExprKind::Or(left, right) => self.choice(left, |_| Term::ONE, |it| it.truth(right)),
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => self.choice(condition, |it| it.value(then), |it| it.value(otherwise)),
            ExprKind::Comma(left, right) => {
                self.discard(left);
                self.value(right)
            }
            ExprKind::Assign { .. } | ExprKind::Update { .. } => self.assignment(expr, true),
            ExprKind::Call {
                callee,
                ref arguments,
            } => self.call(expr, callee, arguments),
            ExprKind::Builtin(Builtin::Expect, ref operands) => self.value(operands[0]),
            ExprKind::SizeOf(ty) => self.size_of(ty),
            ExprKind::Bind { var, body } => {
                self.declare(var);
                self.value(body)
            }
            ExprKind::Statements { ref items, value } => {
                items.iter().for_each(|&item| self.statement(item));
                value.map_or(Term::ZERO, |value| self.value(value))
            }
            _ if unit.is_place(expr) => self.escaped_address(expr),
            _ => self.other_operation(expr),
        }
    }

    fn escaped_address(&mut self, place: ExprId) -> Term {
        let address = self.address(place);
        self.record_at(Effect::Escape, place, address, None);
        self.scalar_at(address)
            .inspect(|&object| self.forget(object));
        address
    }

    fn other_operation(&mut self, expr: ExprId) -> Term {
        let mut operands = SmallVec::<[Term; 4]>::new();
        for child in self.unit.children(expr.into()) {
            if let Node::Expr(child) = child {
                operands.push(self.stored_value(child));
            }
        }
        if !matches!(self.unit[expr].kind, ExprKind::Builtin(it, _) if !builtin_synchronises(it)) {
            self.synchronise();
        }
        self.terms().derived(&operands)
    }

    fn truth(&mut self, condition: ExprId) -> Term {
        let value = self.value(condition);
        self.terms().truth(value)
    }

    fn choice(
        &mut self,
        condition: ExprId,
        then: impl FnOnce(&mut Self) -> Term,
        otherwise: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let condition = self.value(condition);
        let (then, otherwise) = self.branch(condition, then, otherwise);
        self.terms().select(condition, then, otherwise)
    }

    fn is_exact(&self, ty: TypeId) -> bool {
        let types = &self.unit.types;
        types.is_pointer(ty) || types.is_integer(ty) && types.bits(ty) <= 64
    }

    pub(super) fn convert(&mut self, value: Term, from: TypeId, to: TypeId) -> Term {
        let types = &self.unit.types;
        if !self.is_exact(from) || !self.is_exact(to) {
            return self.terms().derived(&[value]);
        }
        if types.is_bool(to) {
            return self.terms().truth(value);
        }
        if types.is_pointer(to) || types.is_pointer(from) && types.bits(to) == 64 {
            return value;
        }
        let keeps_value = types.is_integer(from)
            && match (types.is_signed(from), types.is_signed(to)) {
                (true, false) => false,
                (false, true) => types.bits(from) < types.bits(to),
                _ => types.bits(from) <= types.bits(to),
            };
        if !keeps_value {
            return self
                .terms()
                .wrap(value, types.bits(to), types.is_signed(to));
        }
        if from != to {
            self.shortcuts.widening = Some((from, to));
        }
        value
    }

    fn unary(&mut self, op: UnaryOp, operand: ExprId) -> Term {
        let (value, ty) = (self.value(operand), self.unit[operand].ty);
        match op {
            UnaryOp::Not if self.is_exact(ty) => self.terms().not(value),
            UnaryOp::Negate => self.operate(BinaryOp::Subtract, ty, Term::ZERO, value),
            _ => self.terms().derived(&[value]),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Term {
        let start = self.trace.accesses.len();
        let left_value = self.value(left);
        let middle = self.trace.accesses.len();
        let right_value = self.value(right);
        // Floating values are tested by their difference.
        if let BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::Subtract = op {
            let (first, second) = self.trace.accesses[start..].split_at_mut(middle - start);
            for (accesses, operand, expected) in
                [(first, left, right_value), (second, right, left_value)]
            {
                if let Some(read) = accesses.last_mut().filter(|it| it.effect == Effect::Read)
                    && read.place == self.unit.loaded_place(operand)
                {
                    read.value = Some(expected);
                }
            }
        }
        self.operate(op, self.unit[left].ty, left_value, right_value)
    }

    /// `ty` is the type of the left operand.
    pub(super) fn operate(&mut self, op: BinaryOp, ty: TypeId, left: Term, right: Term) -> Term {
        let types = &self.unit.types;
        if !self.is_exact(ty) {
            let terms = self.terms();
            let is_ordering =
                op.is_comparison() && !matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
            return match is_ordering && (terms.is_random(left) || terms.is_random(right)) {
                true => terms.unique(Shape::Chance),
                false => terms.derived(&[left, right]),
            };
        }
        if let (Some(element), false) = (types.pointee(ty), op.is_comparison()) {
            let size = self.size_of(element);
            let terms = self.terms();
            if op == BinaryOp::PointerDifference {
                let bytes = terms.signed(BinaryOp::Subtract, left, right);
                return terms.signed(BinaryOp::Divide, bytes, size);
            }
            let mut bytes = terms.signed(BinaryOp::Multiply, right, size);
            if let BinaryOp::PointerSubtract | BinaryOp::Subtract = op {
                bytes = terms.signed(BinaryOp::Subtract, Term::ZERO, bytes);
            }
            return terms.offset(left, bytes);
        }
        let is_unsigned = !types.is_signed(ty);
        let result = self
            .terms()
            .binary(Operation { op, is_unsigned }, left, right);
        match is_unsigned && !op.is_comparison() {
            true => self.terms().wrap(result, types.bits(ty), false),
            false => result,
        }
    }

    fn size_of(&mut self, ty: TypeId) -> Term {
        let types = &self.unit.types;
        if let Some(size) = types.size_of(ty) {
            return self.terms().constant(size as i64);
        }
        let TypeKind::Array { element, length } = types.kind(ty) else {
            return self.unknown();
        };
        let length = match length {
            Length::Fixed(length) => self.terms().constant(length as i64),
            Length::Variable(var) => {
                let object = self.object_of(var);
                self.value_of(object)
            }
            _ => self.unknown(),
        };
        let element = self.size_of(element);
        self.terms().signed(BinaryOp::Multiply, length, element)
    }
}
