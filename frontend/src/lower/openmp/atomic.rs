//! The `atomic` construct.

use crate::ast::directive::{Atomic, AtomicOperation, FetchOperator};
use crate::ast::{ExprId, FetchOp, MemoryOrder};
use crate::lower::{FunctionLowerer, Operand, Place};

impl FunctionLowerer<'_, '_> {
    pub(super) fn atomic_construct(&mut self, atomic: &Atomic) {
        self.scoped(|this| {
            this.statements(&atomic.setup);
            let place = this.place(atomic.location);
            let old = this.new_local(atomic.old);
            this.rebind(atomic.old, old);
            this.atomic_operation(atomic, place, old);
            this.statements(atomic.capture.as_slice());
        });
    }

    /// Works on `place`, and leaves in `old` what it held.
    fn atomic_operation(&mut self, atomic: &Atomic, place: Place, old: Place) {
        let order = atomic.order;
        let found = match atomic.operation {
            AtomicOperation::Read => self.atomic_load(place, order),
            AtomicOperation::Write(value) => {
                let value = self.value(value);
                if atomic.capture.is_none() {
                    return self.atomic_store(place, value, order);
                }
                self.atomic_exchange(place, value, order)
            }
            AtomicOperation::Fetch(operator, value) => {
                let op = match operator {
                    FetchOperator::Add => FetchOp::Add,
                    FetchOperator::Subtract => FetchOp::Subtract,
                    FetchOperator::And => FetchOp::And,
                    FetchOperator::Or => FetchOp::Or,
                    FetchOperator::Xor => FetchOp::Xor,
                };
                let value = self.scalar(value);
                Operand::Scalar(self.atomic_fetch(place, op, value, order))
            }
            AtomicOperation::Update { condition, value } => {
                return self.update_atomically(place, old, order, condition, value);
            }
        };
        self.store(old, found);
    }

    fn update_atomically(
        &mut self,
        place: Place,
        old: Place,
        order: MemoryOrder,
        condition: Option<ExprId>,
        value: ExprId,
    ) {
        let end = self.builder.create_block();
        // Most comparisons fail, as in a running maximum, and then need not own the cache line.
        if let Some(condition) = condition {
            let found = self.atomic_load(place, order);
            self.store(old, found);
            let attempt = self.builder.create_block();
            self.branch(condition, attempt, end);
            self.start_block(attempt);
        }
        self.atomic_modify(place, order, |this, found| {
            this.store(old, found);
            let Some(condition) = condition else {
                return this.value(value);
            };
            let new = this.new_register(old.ty);
            this.store(new, found);
            let [replace, chosen] = [(); 2].map(|()| this.builder.create_block());
            this.branch(condition, replace, chosen);
            this.start_block(replace);
            let value = this.value(value);
            this.store(new, value);
            this.fall_into(chosen);
            this.load(new)
        });
        self.fall_into(end);
    }
}
