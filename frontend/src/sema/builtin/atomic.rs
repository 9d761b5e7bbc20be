//! The `__atomic_*` builtins, and their forerunners, `__sync_*`.

use super::{Call, Sema};
use crate::ast::{AtomicOp, BinaryOp, Builtin, ExprId, ExprKind, FetchOp, MemoryOrder};
use crate::types::{TypeId, Types};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    /// The operands of `op`, then the order.
    ByValue(AtomicOp),
    /// The same, but values come and go through pointers.
    ByAddress(AtomicOp),
    /// The operands of `op`, then anything.
    Sync(AtomicOp, MemoryOrder),
    SyncCompareAndSwap {
        yields_old: bool,
    },
    SyncRelease,
    TestAndSet,
    Clear,
    SignalFence,
    IsLockFree,
}

/// Reads the likes of `fetch_add` and `add_fetch`, with `joint` between the two words.
fn fetch(name: &str, joint: &str) -> Option<AtomicOp> {
    let (operator, yields_new) = match name.strip_prefix("fetch") {
        Some(rest) => (rest.strip_prefix(joint)?, false),
        None => (name.strip_suffix("fetch")?.strip_suffix(joint)?, true),
    };
    let op = match operator {
        "add" => FetchOp::Add,
        "sub" => FetchOp::Subtract,
        "and" => FetchOp::And,
        "or" => FetchOp::Or,
        "xor" => FetchOp::Xor,
        "nand" => FetchOp::Nand,
        _ => return None,
    };
    Some(AtomicOp::Fetch { op, yields_new })
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(name) = name.strip_prefix("__sync_") {
            return Self::sync_named(name);
        }
        Some(match name.strip_prefix("__atomic_")? {
            "load_n" => Self::ByValue(AtomicOp::Load),
            "store_n" => Self::ByValue(AtomicOp::Store),
            "exchange_n" => Self::ByValue(AtomicOp::Exchange),
            "compare_exchange_n" => Self::ByValue(AtomicOp::CompareExchange),
            "thread_fence" => Self::ByValue(AtomicOp::ThreadFence),
            "load" => Self::ByAddress(AtomicOp::Load),
            "store" => Self::ByAddress(AtomicOp::Store),
            "exchange" => Self::ByAddress(AtomicOp::Exchange),
            "compare_exchange" => Self::ByAddress(AtomicOp::CompareExchange),
            "test_and_set" => Self::TestAndSet,
            "clear" => Self::Clear,
            "signal_fence" => Self::SignalFence,
            "always_lock_free" | "is_lock_free" => Self::IsLockFree,
            name => Self::ByValue(fetch(name, "_")?),
        })
    }

    fn sync_named(name: &str) -> Option<Self> {
        let sizes = ["_1", "_2", "_4", "_8", "_16"];
        let without_size = sizes.iter().find_map(|size| name.strip_suffix(size));
        Some(match without_size.unwrap_or(name) {
            "bool_compare_and_swap" => Self::SyncCompareAndSwap { yields_old: false },
            "val_compare_and_swap" => Self::SyncCompareAndSwap { yields_old: true },
            "lock_test_and_set" => Self::Sync(AtomicOp::Exchange, MemoryOrder::Acquire),
            "lock_release" => Self::SyncRelease,
            "synchronize" => Self::Sync(AtomicOp::ThreadFence, MemoryOrder::SeqCst),
            name => Self::Sync(fetch(name, "_and_")?, MemoryOrder::SeqCst),
        })
    }
}

fn operand_count(op: AtomicOp) -> usize {
    match op {
        AtomicOp::ThreadFence => 0,
        AtomicOp::Load => 1,
        AtomicOp::CompareExchange => 3,
        _ => 2,
    }
}

impl Sema<'_> {
    pub(super) fn atomic_builtin(&mut self, operation: Operation, call: Call) -> Option<ExprId> {
        let loc = call.loc;
        match operation {
            Operation::ByValue(op) => {
                let order = self.trailing_order(op, call, operand_count(op))?;
                let result = self.atomic_by_value(op, order, call)?;
                Some(self.ignoring(call, operand_count(op), result))
            }
            Operation::ByAddress(op) => self.atomic_by_address(op, call),
            Operation::Sync(op, order) => {
                self.check_count(call, operand_count(op)..=usize::MAX)?;
                self.atomic_by_value(op, order, call)
            }
            Operation::SyncCompareAndSwap { yields_old } => self.compare_and_swap(call, yields_old),
            Operation::SyncRelease => {
                self.check_count(call, 1..=usize::MAX)?;
                let (pointer, ty) = self.sync_object(call)?;
                let operands = [pointer, self.int(0, ty, loc)];
                Some(self.atomic(AtomicOp::Store, MemoryOrder::Release, &operands, call))
            }
            Operation::TestAndSet => {
                let old = self.write_flag(AtomicOp::Exchange, 1, call)?;
                Some(self.convert(old, TypeId::BOOL))
            }
            Operation::Clear => self.write_flag(AtomicOp::Store, 0, call),
            Operation::SignalFence => {
                self.exactly::<1>(call)?;
                let barrier = self.primitive(Builtin::CompilerBarrier, &[], TypeId::VOID, loc);
                Some(self.ignoring(call, 0, barrier))
            }
            Operation::IsLockFree => self.is_lock_free(call),
        }
    }

    /// Checks the arguments after the first `count`, and gives the order that they ask for.
    fn trailing_order(&mut self, op: AtomicOp, call: Call, count: usize) -> Option<MemoryOrder> {
        use MemoryOrder::{AcqRel, Acquire, Relaxed, Release, SeqCst};
        if op != AtomicOp::CompareExchange {
            self.check_count(call, count + 1..=count + 1)?;
            return Some(match (op, self.memory_order(call, count)?) {
                (AtomicOp::Load, Release | AcqRel) | (AtomicOp::Store, Acquire | AcqRel) => SeqCst,
                (_, order) => order,
            });
        }
        // Whether it may fail spuriously, and the orders on success and on failure.
        self.check_count(call, count + 3..=count + 3)?;
        let success = self.memory_order(call, count + 1)?;
        Some(match (success, self.memory_order(call, count + 2)?) {
            (order, Relaxed) | (order @ (Acquire | AcqRel), Acquire) => order,
            _ => SeqCst,
        })
    }

    fn memory_order(&mut self, call: Call, index: usize) -> Option<MemoryOrder> {
        let order = self.operand(call, index, "a memory order", Types::is_integer)?;
        Some(match self.int_constant(order) {
            Some(0) => MemoryOrder::Relaxed,
            Some(1 | 2) => MemoryOrder::Acquire,
            Some(3) => MemoryOrder::Release,
            Some(4) => MemoryOrder::AcqRel,
            _ => MemoryOrder::SeqCst,
        })
    }

    /// The first argument as a pointer to a plain type, and that type.
    fn atomic_object(&mut self, op: AtomicOp, call: Call) -> Option<(ExprId, TypeId)> {
        let pointer = self.operand(call, 0, "a pointer", Types::is_pointer)?;
        let types = &self.unit.types;
        let object = types.pointee(self.ty(pointer))?;
        let is_countable =
            types.is_pointer(object) || (types.is_integer(object) && !types.is_bool(object));
        if !types.is_complete(object) || types.is_array(object) {
            return self.misuse(call, 0, "a pointer to a complete type that is no array");
        } else if matches!(op, AtomicOp::Fetch { .. }) && !is_countable {
            return self.misuse(call, 0, "a pointer to an integer or to a pointer");
        } else if object.is_const() && op != AtomicOp::Load {
            return self.misuse(call, 0, "a pointer to an object that can be modified");
        }
        let ty = types.plain(object);
        let plain = self.unit.types.pointer_to(ty);
        Some((self.convert(pointer, plain), ty))
    }

    fn sync_object(&mut self, call: Call) -> Option<(ExprId, TypeId)> {
        let (pointer, ty) = self.atomic_object(AtomicOp::Store, call)?;
        if !self.unit.types.is_integer(ty) && !self.unit.types.is_pointer(ty) {
            return self.misuse(call, 0, "a pointer to an integer or to a pointer");
        }
        Some((pointer, ty))
    }

    /// An argument to store in an object of type `ty`. Like gcc, this mixes integers and pointers.
    fn atomic_value(&mut self, call: Call, index: usize, ty: TypeId) -> Option<ExprId> {
        let from = self.value_type(call.arguments[index]);
        let is_word = |ty| self.unit.types.is_integer(ty) || self.unit.types.is_pointer(ty);
        if is_word(from) && is_word(ty) {
            return Some(self.convert(call.arguments[index], ty));
        }
        self.passed_as(call, index, ty)
    }

    /// An argument that points to a buffer for a value of type `ty`.
    fn atomic_buffer(&mut self, call: Call, index: usize, ty: TypeId) -> Option<ExprId> {
        let must_be = "a pointer to an object of the same size as that of argument 1";
        let pointer = self.operand(call, index, must_be, |types, it| {
            let fits = |it| types.is_void(it) || types.size_of(it) == types.size_of(ty);
            types.pointee(it).is_some_and(fits)
        })?;
        let buffer = self.unit.types.aliasing(ty);
        let buffer = self.unit.types.pointer_to(buffer);
        Some(self.convert(pointer, buffer))
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        order: MemoryOrder,
        operands: &[ExprId],
        call: Call,
    ) -> ExprId {
        let object = operands
            .first()
            .and_then(|&it| self.unit.types.pointee(self.ty(it)));
        let ty = match (op, object) {
            (AtomicOp::Store, _) | (_, None) => TypeId::VOID,
            (AtomicOp::CompareExchange, _) => TypeId::BOOL,
            (_, Some(object)) => object,
        };
        let operands = operands.into();
        self.expr(
            ExprKind::Atomic {
                op,
                order,
                operands,
            },
            ty,
            call.loc,
        )
    }

    fn atomic_by_value(&mut self, op: AtomicOp, order: MemoryOrder, call: Call) -> Option<ExprId> {
        if op == AtomicOp::ThreadFence {
            return Some(self.atomic(op, order, &[], call));
        }
        let (pointer, ty) = self.atomic_object(op, call)?;
        let mut operands = vec![pointer];
        if op == AtomicOp::CompareExchange {
            operands.push(self.atomic_buffer(call, 1, ty)?);
        }
        if op != AtomicOp::Load {
            operands.push(self.atomic_value(call, operands.len(), ty)?);
        }
        Some(self.atomic(op, order, &operands, call))
    }

    fn atomic_by_address(&mut self, op: AtomicOp, call: Call) -> Option<ExprId> {
        let has_result = matches!(op, AtomicOp::Load | AtomicOp::Exchange);
        let count = operand_count(op) + usize::from(has_result);
        let order = self.trailing_order(op, call, count)?;
        let (pointer, ty) = self.atomic_object(op, call)?;
        let mut operands = vec![pointer];
        for index in 1..count {
            operands.push(self.atomic_buffer(call, index, ty)?);
        }
        let destination = operands.pop_if(|_| has_result);
        if let [_, .., last] = &mut operands[..] {
            let source = self.deref(*last, call.loc);
            *last = self.value(source);
        }
        let mut result = self.atomic(op, order, &operands, call);
        if let Some(destination) = destination {
            let target = self.deref(destination, call.loc);
            let kind = ExprKind::Assign {
                target,
                value: result,
            };
            let assignment = self.expr(kind, ty, call.loc);
            result = self.convert(assignment, TypeId::VOID);
        }
        Some(self.ignoring(call, count, result))
    }

    fn compare_and_swap(&mut self, call: Call, yields_old: bool) -> Option<ExprId> {
        self.check_count(call, 3..=usize::MAX)?;
        let (pointer, ty) = self.sync_object(call)?;
        let expected = self.atomic_value(call, 1, ty)?;
        let desired = self.atomic_value(call, 2, ty)?;
        Some(self.with_variable(expected, |sema, found| {
            let operands = [pointer, sema.address_of(found, call.loc), desired];
            let (op, order) = (AtomicOp::CompareExchange, MemoryOrder::SeqCst);
            let stored = sema.atomic(op, order, &operands, call);
            if yields_old {
                sema.comma(stored, found, call.loc)
            } else {
                stored
            }
        }))
    }

    /// Stores in the byte that the first argument points to.
    fn write_flag(&mut self, op: AtomicOp, value: i128, call: Call) -> Option<ExprId> {
        let order = self.trailing_order(op, call, 1)?;
        let pointer = self.operand(call, 0, "a pointer", Types::is_pointer)?;
        let flag = self.unit.types.pointer_to(TypeId::UCHAR);
        let operands = [
            self.convert(pointer, flag),
            self.int(value, TypeId::UCHAR, call.loc),
        ];
        let result = self.atomic(op, order, &operands, call);
        Some(self.ignoring(call, 1, result))
    }

    /// `(size, pointer)`: whether the size is 1, 2, 4 or 8.
    fn is_lock_free(&mut self, call: Call) -> Option<ExprId> {
        self.exactly::<2>(call)?;
        let (size, loc) = (self.passed_as(call, 0, TypeId::ULONG)?, call.loc);
        let answer = self.with_value(size, |sema, size| {
            let never = sema.int(0, TypeId::INT, loc);
            [1, 2, 4, 8].into_iter().fold(never, |so_far, bytes| {
                let bytes = sema.int(bytes, TypeId::ULONG, loc);
                let is_equal = sema.binary(BinaryOp::Equal, size, bytes, loc);
                sema.or(so_far, is_equal, loc)
            })
        });
        let answer = self.convert(answer, TypeId::BOOL);
        Some(self.ignoring(call, 1, answer))
    }
}
