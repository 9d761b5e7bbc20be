//! Atomic operations on places of any type.
//!
//! An object of 1, 2, 4, 8 or 16 bytes is handled as an integer, by the emitter. Any other goes to
//! the generic routines of libatomic, which take its size and work through memory.

use cranelift_codegen::ir::{InstBuilder, Value, types::I8};
use forklift_codegen::{Atomic, Operator, Order};

use super::call::Argument;
use super::place::Site;
use super::{Address, FunctionLowerer, Operand, Place};
use crate::ast::{AtomicOp, BinaryOp, ExprId, FetchOp, MemoryOrder};
use crate::target::Target;
use crate::types::{IntKind, TypeId};

/// The bytes that an atomic operation works on.
#[derive(Clone, Copy)]
struct Cell {
    pointer: Value,
    size: u64,
    /// The unsigned integer of that size, and the emitter's view of it, if there is one.
    integer: Option<(TypeId, Atomic)>,
}

/// `__ATOMIC_SEQ_CST`. Calls to libatomic are too slow for a weaker order to matter.
const SEQ_CST: u128 = 5;

impl FunctionLowerer<'_, '_> {
    fn cell(&mut self, place: Place, order: MemoryOrder) -> Cell {
        let (size, is_aligned) = match place.site {
            Site::Bits(unit, bits) => {
                let size = u64::from(bits.bytes);
                (size, (unit.offset as u64).is_multiple_of(size))
            }
            _ => (self.fixed_size(place.ty), true),
        };
        let pointer = self.address_of(place);
        let order = match order {
            MemoryOrder::Relaxed => Order::Relaxed,
            MemoryOrder::Acquire => Order::Acquire,
            MemoryOrder::Release => Order::Release,
            MemoryOrder::AcqRel => Order::AcqRel,
            MemoryOrder::SeqCst => Order::SeqCst,
        };
        let integer = IntKind::of_size(size, false).filter(|_| is_aligned);
        let integer = integer.map(TypeId::int).map(|ty| {
            let atomic = Atomic::new(self.scalar_type(ty), pointer);
            (ty, atomic.order(order))
        });
        Cell {
            pointer,
            size,
            integer,
        }
    }

    /// Calls a generic routine of libatomic with the cell, some buffers and `orders` orders.
    fn call_libatomic(
        &mut self,
        name: &str,
        cell: Cell,
        buffers: &[Address],
        orders: usize,
    ) -> Value {
        let size = Argument::scalar(self.word(cell.size), TypeId::ULONG);
        let mut arguments = vec![size, Argument::scalar(cell.pointer, TypeId::VOID_POINTER)];
        for &buffer in buffers {
            arguments.push(Argument::scalar(self.pointer(buffer), TypeId::VOID_POINTER));
        }
        let order = self.constant(self.scalar_type(TypeId::INT), SEQ_CST);
        arguments.extend([Argument::scalar(order, TypeId::INT)].repeat(orders));
        self.call_library(name, TypeId::BOOL, &arguments).scalar()
    }

    /// Takes an integer from the emitter.
    fn atomic_result(&mut self, outcome: Result<Value, impl ToString>, ty: TypeId) -> Operand {
        let value = self.check(outcome);
        value.map_or_else(|| self.zero_of(ty), Operand::Scalar)
    }

    fn new_buffer(&mut self, cell: Cell) -> Address {
        let buffer = self.new_storage(cell.size, Target::MAX_ALIGN);
        buffer.punned_if(true)
    }

    /// Copies the cell into a new buffer.
    fn snapshot(&mut self, cell: Cell) -> Address {
        let buffer = self.new_buffer(cell);
        if let Some((ty, atomic)) = cell.integer {
            let outcome = self.omp().atomic_load(atomic);
            let bits = self.atomic_result(outcome, ty);
            self.store(Place::in_memory(buffer, ty), bits);
        } else {
            self.call_libatomic("__atomic_load", cell, &[buffer], 1);
        }
        buffer
    }

    pub fn atomic_load(&mut self, place: Place, order: MemoryOrder) -> Operand {
        let cell = self.cell(place, order);
        if let (Some((integer, atomic)), Site::Memory(_)) = (cell.integer, place.site) {
            let outcome = self.omp().atomic_load(atomic);
            let bits = self.atomic_result(outcome, integer);
            return self.reinterpret(bits, integer, place.ty);
        }
        let buffer = self.snapshot(cell);
        self.load(moved_to(place, buffer))
    }

    pub fn atomic_store(&mut self, place: Place, value: Operand, order: MemoryOrder) {
        if let Site::Memory(_) = place.site
            && IntKind::of_size(self.fixed_size(place.ty), false).is_some()
            && let Some((integer, atomic)) = self.cell(place, order).integer
        {
            let bits = self.reinterpret(value, place.ty, integer).scalar();
            let outcome = self.omp().atomic_store(atomic, bits);
            self.check(outcome);
        } else {
            self.atomic_exchange(place, value, order);
        }
    }

    /// Gives the old value.
    pub fn atomic_exchange(&mut self, place: Place, value: Operand, order: MemoryOrder) -> Operand {
        if let Site::Bits(..) = place.site {
            return self.atomic_modify(place, order, |_, _| value).0;
        }
        let cell = self.cell(place, order);
        let Some((integer, atomic)) = cell.integer else {
            let buffers = [self.spill(value, place.ty), self.new_buffer(cell)];
            self.call_libatomic("__atomic_exchange", cell, &buffers, 1);
            return self.operand_at(buffers[1], place.ty);
        };
        let bits = self.reinterpret(value, place.ty, integer).scalar();
        let outcome = self.omp().atomic_exchange(atomic, bits);
        let old = self.atomic_result(outcome, integer);
        self.reinterpret(old, integer, place.ty)
    }

    /// Applies `op` to an integer or a pointer that is no bit-field, and gives the old value.
    pub fn atomic_fetch(
        &mut self,
        place: Place,
        op: FetchOp,
        value: Value,
        order: MemoryOrder,
    ) -> Value {
        let (operator, operand) = match op {
            FetchOp::Add => (Operator::Add, value),
            FetchOp::Subtract => (Operator::Add, self.builder.ins().ineg(value)),
            FetchOp::And => (Operator::And, value),
            FetchOp::Or => (Operator::Or, value),
            FetchOp::Xor => (Operator::Xor, value),
            FetchOp::Nand => {
                let nand = |this: &mut Self, old: Operand| {
                    Operand::Scalar(this.fetched(op, old.scalar(), value))
                };
                return self.atomic_modify(place, order, nand).0.scalar();
            }
        };
        let Some((integer, atomic)) = self.cell(place, order).integer else {
            unreachable!("every integer has the size of one");
        };
        let outcome = self.omp().atomic_update(atomic, operator, operand);
        self.atomic_result(outcome, integer).scalar()
    }

    /// What `op` leaves in an object that held `old`.
    fn fetched(&mut self, op: FetchOp, old: Value, value: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            FetchOp::Add => ins.iadd(old, value),
            FetchOp::Subtract => ins.isub(old, value),
            FetchOp::And => ins.band(old, value),
            FetchOp::Or => ins.bor(old, value),
            FetchOp::Xor => ins.bxor(old, value),
            FetchOp::Nand => {
                let both = ins.band(old, value);
                self.builder.ins().bnot(both)
            }
        }
    }

    /// Replaces a value by what `compute` makes of it, trying again until no other thread has come
    /// between. Gives the old and the new value.
    pub fn atomic_modify(
        &mut self,
        place: Place,
        order: MemoryOrder,
        compute: impl FnOnce(&mut Self, Operand) -> Operand,
    ) -> (Operand, Operand) {
        let cell = self.cell(place, order);
        if let (Some((integer, atomic)), Site::Memory(_)) = (cell.integer, place.site) {
            let attempt = self.omp().begin_atomic(atomic);
            let Some(attempt) = self.check(attempt) else {
                return (self.zero_of(place.ty), self.zero_of(place.ty));
            };
            let old = self.reinterpret(Operand::Scalar(attempt.old()), integer, place.ty);
            let new = compute(self, old);
            let bits = self.reinterpret(new, place.ty, integer).scalar();
            let outcome = self.omp().end_atomic(attempt, bits);
            self.check(outcome);
            return (old, new);
        }
        let (expected, desired) = (self.snapshot(cell), self.new_buffer(cell));
        let [retry, done] = [(); 2].map(|()| self.builder.create_block());
        self.jump(retry, &[]);
        self.start_open_block(retry);
        let old = self.load(moved_to(place, expected));
        let new = compute(self, old);
        // The neighbours of a bit-field keep their values.
        if let Site::Bits(..) = place.site {
            for offset in (0..cell.size).step_by(8) {
                let word = |buffer: Address| Place::in_memory(buffer.plus(offset), TypeId::LONG);
                self.assign(word(desired), word(expected));
            }
        }
        let new = self.store(moved_to(place, desired), new);
        let stored = self.compare_exchange(cell, expected, desired);
        self.branch_on(stored, done, retry);
        self.builder.seal_block(retry);
        self.start_block(done);
        (old, new)
    }

    /// Gives whether the cell held `*expected` and now holds `*desired`. If not, `*expected` gets
    /// what it held. It must not be written otherwise: by then another thread may own it.
    fn compare_exchange(&mut self, cell: Cell, expected: Address, desired: Address) -> Value {
        let Some((integer, _)) = cell.integer else {
            return self.call_libatomic("__atomic_compare_exchange", cell, &[expected, desired], 2);
        };
        let desired = self.operand_at(desired, integer).scalar();
        self.compare_exchange_bits(cell, expected, desired)
    }

    fn compare_exchange_bits(&mut self, cell: Cell, expected: Address, desired: Value) -> Value {
        let Some((integer, atomic)) = cell.integer else {
            unreachable!("only a cell of an integer's size has bits");
        };
        let expected = Place::in_memory(expected.punned_if(true), integer);
        let guess = self.load(expected).scalar();
        let outcome = self.omp().atomic_compare_exchange(atomic, guess, desired);
        let Some((found, stored)) = self.check(outcome) else {
            return self.zero(I8);
        };
        let [failed, end] = [(); 2].map(|()| self.builder.create_block());
        self.branch_on(stored, end, failed);
        self.start_block(failed);
        self.store(expected, Operand::Scalar(found));
        self.fall_into(end);
        stored
    }

    /// A compound assignment to an `_Atomic` place. `compute` gives the new value from the old.
    pub fn atomic_update(
        &mut self,
        place: Place,
        op: BinaryOp,
        right: Operand,
        computation: TypeId,
        compute: impl FnOnce(&mut Self, Operand) -> Operand,
    ) -> (Operand, Operand) {
        let fetch = match op {
            _ if self.types.is_bool(place.ty) || !self.types.is_integer(computation) => None,
            BinaryOp::Add => Some(FetchOp::Add),
            BinaryOp::Subtract => Some(FetchOp::Subtract),
            BinaryOp::BitAnd => Some(FetchOp::And),
            BinaryOp::BitOr => Some(FetchOp::Or),
            BinaryOp::BitXor => Some(FetchOp::Xor),
            _ => None,
        };
        let (Some(fetch), Site::Memory(_)) = (fetch, place.site) else {
            return self.atomic_modify(place, MemoryOrder::SeqCst, compute);
        };
        let value = self.convert(right, computation, place.ty).scalar();
        let old = self.atomic_fetch(place, fetch, value, MemoryOrder::SeqCst);
        let new = self.fetched(fetch, old, value);
        (Operand::Scalar(old), Operand::Scalar(new))
    }

    pub fn fence(&mut self, order: MemoryOrder) {
        self.builder.ins().sequence_point();
        if order == MemoryOrder::SeqCst
            || order != MemoryOrder::Relaxed && self.parent.target.reorders_memory()
        {
            self.builder.ins().fence();
        }
    }

    pub fn atomic_builtin(
        &mut self,
        op: AtomicOp,
        order: MemoryOrder,
        operands: &[ExprId],
    ) -> Operand {
        let Some((&pointer, rest)) = operands.split_first() else {
            self.fence(order);
            return Operand::Void;
        };
        let ty = self.types.pointee(self.unit[pointer].ty);
        let place = Place::at(self.scalar(pointer), ty.unwrap_or(TypeId::CHAR));
        let values: Vec<_> = rest.iter().map(|&operand| self.value(operand)).collect();
        match op {
            AtomicOp::Load => self.atomic_load(place, order),
            AtomicOp::Store => {
                self.atomic_store(place, values[0], order);
                Operand::Void
            }
            AtomicOp::Exchange => self.atomic_exchange(place, values[0], order),
            AtomicOp::CompareExchange => {
                let (cell, expected) = (self.cell(place, order), Address::of(values[0].scalar()));
                Operand::Scalar(if let Some((integer, _)) = cell.integer {
                    let desired = self.reinterpret(values[1], place.ty, integer).scalar();
                    self.compare_exchange_bits(cell, expected, desired)
                } else {
                    let desired = self.spill(values[1], place.ty);
                    self.compare_exchange(cell, expected, desired)
                })
            }
            AtomicOp::Fetch { op, yields_new } => {
                let value = values[0].scalar();
                let old = self.atomic_fetch(place, op, value, order);
                Operand::Scalar(if yields_new {
                    self.fetched(op, old, value)
                } else {
                    old
                })
            }
            AtomicOp::ThreadFence => Operand::Void,
        }
    }
}

/// The same place, without its qualifiers, in a private copy of its cell.
fn moved_to(place: Place, buffer: Address) -> Place {
    let bits = match place.site {
        Site::Bits(_, bits) => Some(bits),
        _ => None,
    };
    Place::within(buffer, 0, bits, place.ty.unqualified())
}
