//! Expressions, evaluated to a place, to a value, or for their effects.

use cranelift_codegen::ir::Value;
use smallvec::SmallVec;

use super::place::Base;
use super::{Address, FunctionLowerer, Operand, Place, Repr};
use crate::ast::{BinaryOp, ExprId, ExprKind, StmtId, UnaryOp};
use crate::types::TypeId;

impl FunctionLowerer<'_, '_> {
    /// Evaluates an expression whose type is an integer, a pointer or a real floating type.
    pub fn scalar(&mut self, expr: ExprId) -> Value {
        self.value(expr).scalar()
    }

    /// Evaluates an expression for its effects.
    pub fn discard(&mut self, expr: ExprId) {
        if self.unit.is_place(expr) {
            self.place(expr);
        } else {
            self.value(expr);
        }
    }

    pub fn place(&mut self, expr: ExprId) -> Place {
        let unit = self.unit;
        let ty = unit[expr].ty;
        match unit[expr].kind {
            ExprKind::Var(var) => self.variable_place(var),
            ExprKind::Function(function) => Place::at(self.function_address(function), ty),
            ExprKind::String(string) => {
                let data = self.parent.string_id(string, self.loc);
                Place::in_memory(Address::new(Base::Data(data)), ty)
            }
            ExprKind::Deref(pointer) => Place::in_memory(self.pointee(pointer), ty),
            ExprKind::Member { base, index } => {
                let record = self.place(base);
                let field = &self.types.fields(unit[base].ty)[index as usize];
                self.member(record, field, ty)
            }
            ExprKind::Temporary(var) => {
                self.declare(var);
                self.variable_place(var)
            }
            _ => {
                let value = self.value(expr);
                Place::in_memory(self.spill(value, ty), ty)
            }
        }
    }

    /// Evaluates a pointer, keeping what is known about where it points.
    fn pointee(&mut self, pointer: ExprId) -> Address {
        let unit = self.unit;
        match unit[pointer].kind {
            ExprKind::AddressOf(place) => {
                let place = self.place(place);
                self.memory_of(place)
            }
            // Programs that read a float's bits through a cast break the aliasing rule, and
            // expect it to work wherever the cast is in plain sight.
            ExprKind::Convert(operand) if self.types.is_pointer(unit[operand].ty) => {
                let original = self.types.pointee(unit[operand].ty);
                let is_cast = original.is_some_and(|ty| !self.types.is_void(ty));
                self.pointee(operand).punned_if(is_cast)
            }
            ExprKind::Binary(BinaryOp::PointerAdd, base, index) => {
                let (start, ty) = (self.pointee(base), unit[base].ty);
                let size = self.types.pointee(ty).and_then(|ty| self.types.size_of(ty));
                if let (Some(index), Some(size)) = (unit.int_value(index), size) {
                    return start.plus((index as u64).wrapping_mul(size));
                }
                let (base, index) = (self.pointer(start), self.scalar(index));
                let sum = self.pointer_arithmetic(BinaryOp::PointerAdd, ty, base, index);
                Address::of(sum).punned_if(start.is_punned)
            }
            _ => Address::of(self.scalar(pointer)),
        }
    }

    pub fn value(&mut self, expr: ExprId) -> Operand {
        let unit = self.unit;
        let (ty, loc) = (unit[expr].ty, unit[expr].loc);
        match unit[expr].kind {
            ExprKind::Int(bits) | ExprKind::Float(bits) => {
                Operand::Scalar(self.constant(self.scalar_type(ty), bits.get()))
            }
            ExprKind::Load(place) => {
                let place = self.place(place);
                self.load(place)
            }
            ExprKind::Var(_)
            | ExprKind::Function(_)
            | ExprKind::String(_)
            | ExprKind::Deref(_)
            | ExprKind::Member { .. }
            | ExprKind::Temporary(_) => {
                let place = self.place(expr);
                self.load(place)
            }
            ExprKind::AddressOf(place) => {
                let place = self.place(place);
                Operand::Scalar(self.address_of(place))
            }
            ExprKind::Convert(operand) if self.types.is_void(ty) => {
                self.discard(operand);
                Operand::Void
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, unit[operand].ty, ty)
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::And(..) | ExprKind::Or(..) => {
                self.truth_as(expr, ty)
            }
            ExprKind::Unary(op, operand) => {
                let value = self.value(operand);
                self.unary(op, ty, value)
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.operand_of(left), self.right_operand(op, right));
                self.binary(op, unit[left].ty, a, b)
            }
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => self.conditional(condition, then, otherwise, ty),
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            ExprKind::Assign { target, value } => {
                // The value first, so that no address is held across a call of `setjmp`.
                let value = self.value(value);
                let target = self.place(target);
                self.set_loc(loc);
                self.store(target, value)
            }
            ExprKind::Update {
                op,
                target,
                value,
                computation,
                yields_old,
            } => {
                let right = self.right_operand(op, value);
                let target = self.place(target);
                self.set_loc(loc);
                self.update(target, op, right, computation, yields_old)
            }
            ExprKind::Call {
                callee,
                ref arguments,
            } => self.call(expr, callee, arguments),
            ExprKind::Builtin(builtin, ref operands) => self.builtin(builtin, operands, ty),
            ExprKind::Atomic {
                op,
                order,
                ref operands,
            } => self.atomic_builtin(op, order, operands),
            ExprKind::SizeOf(measured) => Operand::Scalar(self.size_of(measured)),
            ExprKind::Bind { var, body } => {
                self.declare(var);
                self.value(body)
            }
            ExprKind::Statements { ref items, value } => self.statement_expr(items, value, ty),
            ExprKind::Unsupported(message) => {
                self.parent.diagnostics.error(loc, message);
                self.zero_of(ty)
            }
            ExprKind::Error => self.zero_of(ty),
        }
    }

    /// Evaluates an operand of a binary operator. A real operand of complex arithmetic stays real,
    /// as an imaginary zero would spoil infinities and signed zeros.
    fn operand_of(&mut self, expr: ExprId) -> Operand {
        let unit = self.unit;
        if let ExprKind::Convert(operand) = unit[expr].kind
            && self.types.is_complex(unit[expr].ty)
            && self.types.is_real(unit[operand].ty)
        {
            let value = self.value(operand);
            return self.convert(value, unit[operand].ty, self.part_type(unit[expr].ty));
        }
        self.value(expr)
    }

    /// The one count by which all lanes of a vector are shifted stays a scalar too.
    fn right_operand(&mut self, op: BinaryOp, expr: ExprId) -> Operand {
        match self.unit[expr].kind {
            ExprKind::Unary(UnaryOp::Splat, count) if op.is_shift() => self.value(count),
            _ => self.operand_of(expr),
        }
    }

    /// Applies a compound assignment, and gives the old or the new value.
    fn update(
        &mut self,
        target: Place,
        op: BinaryOp,
        right: Operand,
        computation: TypeId,
        yields_old: bool,
    ) -> Operand {
        let compute = |this: &mut Self, old| {
            let left = this.convert(old, target.ty, computation);
            let result = this.binary(op, computation, left, right);
            this.convert(result, computation, target.ty)
        };
        if target.ty.is_atomic() {
            let (old, new) = self.atomic_update(target, op, right, computation, compute);
            return if yields_old { old } else { new };
        }
        let old = match self.load(target) {
            old @ Operand::Memory(_) if yields_old => Operand::Memory(self.copy_of(old, target.ty)),
            old => old,
        };
        let new = compute(self, old);
        let new = self.store(target, new);
        if yields_old { old } else { new }
    }

    fn conditional(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        ty: TypeId,
    ) -> Operand {
        if let Some(constant) = self.unit.int_value(condition) {
            return self.value(if constant != 0 { then } else { otherwise });
        }
        let [first, second, end] = [(); 3].map(|()| self.builder.create_block());
        let mut parameter = |ty| self.builder.append_block_param(end, ty);
        let result = match Repr::of(self.types, ty) {
            Repr::Void => Operand::Void,
            Repr::Scalar(scalar) => Operand::Scalar(parameter(scalar)),
            Repr::Complex(part) => Operand::Complex(parameter(part), parameter(part)),
            Repr::Memory => Operand::Memory(self.new_temporary(ty)),
        };
        self.branch(condition, first, second);
        for (block, arm) in [(first, then), (second, otherwise)] {
            self.start_block(block);
            if self.is_dead() {
                continue;
            }
            let mut arguments = SmallVec::<[Value; 2]>::new();
            match (result, self.value(arm)) {
                (Operand::Void, _) => {}
                (Operand::Memory(address), value) => {
                    self.store(Place::in_memory(address, ty), value);
                }
                (_, Operand::Complex(real, imaginary)) => arguments.extend([real, imaginary]),
                (_, value) => arguments.push(value.scalar()),
            }
            self.jump(end, &arguments);
        }
        self.start_block(end);
        self.builder.ensure_inserted_block();
        result
    }

    fn statement_expr(&mut self, items: &[StmtId], value: Option<ExprId>, ty: TypeId) -> Operand {
        let scope = self.open_scope();
        let outside = self.depth();
        self.statements(items);
        let mut result = match value {
            Some(value) if !self.is_dead() => self.value(value),
            _ => self.zero_of(ty),
        };
        if matches!(result, Operand::Memory(_)) && self.depth() != outside {
            result = Operand::Memory(self.copy_of(result, ty));
        }
        self.close_scope(scope);
        result
    }
}
