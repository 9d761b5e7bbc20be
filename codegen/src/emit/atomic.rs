//! Atomic accesses of 1 to 16 bytes.
//!
//! Cranelift's atomics are sequentially consistent and take only integers, so floats travel as
//! their bits, and a weaker order only saves the fence of a store. Sixteen bytes go to libatomic,
//! as they do from gcc and clang, so that all agree on how such an object is locked.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I128};
use cranelift_codegen::ir::{AtomicRmwOp, Block, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::Variable;
use forklift_abi::entry::system;
use target_lexicon::Architecture;

use super::ir::POINTER;
use super::region::{State, Token};
use super::{Emitter, Operator, clauses};
use crate::Construct;
use crate::error::Result;

const ALIGNED: MemFlagsData = MemFlagsData::trusted();
/// C11's `memory_order_seq_cst`.
const SEQ_CST: i32 = 5;
const WIDE: usize = 16;

/// How an atomic access orders the thread's other accesses, as in C11.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Not at all.
    #[default]
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both.
    AcqRel,
    /// Both, and all threads see all such accesses in one order.
    SeqCst,
}

/// A location to access atomically.
///
/// Its type is an integer, `f32` or `f64`, and its address is a multiple of its size. An `i128`
/// may lie anywhere, and needs libatomic.
///
/// ```
/// # use forklift_codegen::{*, cranelift_codegen::ir::{types::*, InstBuilder, Value}};
/// # fn example(omp: &mut Emitter, count: Value, one: Value, x: Value) -> Result<(), Error> {
/// let ticket = omp.atomic_update(Atomic::new(I32, count), Operator::Add, one)?;
///
/// let retry = omp.begin_atomic(Atomic::new(F64, x).order(Order::SeqCst))?;
/// let root = omp.builder().ins().sqrt(retry.old());
/// omp.end_atomic(retry, root)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    ty: Type,
    address: Value,
    order: Order,
}

impl Atomic {
    /// The `ty` at `address`, with relaxed order.
    pub fn new(ty: Type, address: Value) -> Self {
        let order = Order::Relaxed;
        Self { ty, address, order }
    }

    clauses! {
        /// Sets the memory order.
        order(order: Order) => order = order;
    }
}

/// An atomic update whose new value the host computes.
#[derive(Debug)]
#[must_use = "pass it to `Emitter::end_atomic`"]
pub struct Retry {
    token: Token,
    attempt: Attempt,
}

impl Retry {
    /// The value that is being replaced. After the update, it is the one that was replaced.
    pub fn old(&self) -> Value {
        self.attempt.old
    }
}

/// A compare-and-exchange loop that has been opened.
#[derive(Debug)]
struct Attempt {
    atomic: Atomic,
    header: Block,
    seen: Variable,
    old_bits: Value,
    old: Value,
}

impl Emitter<'_, '_> {
    /// `atomic read`.
    pub fn atomic_load(&mut self, atomic: Atomic) -> Result<Value> {
        self.admit_atomic(atomic, &[])?;
        let bits = self.load_bits(atomic)?;
        Ok(self.value_of(bits, atomic.ty))
    }

    /// `atomic write`.
    pub fn atomic_store(&mut self, atomic: Atomic, value: Value) -> Result<()> {
        self.admit_atomic(atomic, &[value])?;
        if atomic.ty == I128 || atomic.order == Order::SeqCst {
            // An exchange is cheaper than the fence that Cranelift puts after a store.
            return self.exchange(atomic, value).map(drop);
        }
        let bits = self.bits_of(value, atomic.ty);
        self.store_release(bits, atomic.address);
        Ok(())
    }

    /// Stores `value`, and returns what it replaced.
    pub fn atomic_exchange(&mut self, atomic: Atomic, value: Value) -> Result<Value> {
        self.admit_atomic(atomic, &[value])?;
        self.exchange(atomic, value)
    }

    /// Combines `operand` into the location, and returns what was there before.
    pub fn atomic_update(&mut self, atomic: Atomic, op: Operator, operand: Value) -> Result<Value> {
        self.admit_atomic(atomic, &[operand])?;
        self.expect_operator(op, atomic.ty)?;
        self.update(atomic, op, operand)
    }

    /// Stores `new` if the location has the bits of `expected`. Returns what was there before, and
    /// an `i8` that says whether it was replaced.
    pub fn atomic_compare_exchange(
        &mut self,
        atomic: Atomic,
        expected: Value,
        new: Value,
    ) -> Result<(Value, Value)> {
        self.admit_atomic(atomic, &[expected, new])?;
        let [expected, new] = [expected, new].map(|value| self.bits_of(value, atomic.ty));
        let found = self.compare_exchange(atomic, expected, new)?;
        let is_replaced = self.ins().icmp(IntCC::Equal, found, expected);
        Ok((self.value_of(found, atomic.ty), is_replaced))
    }

    /// Starts an update by the host's own code, which computes a new value from [`Retry::old`].
    /// That code runs again whenever another thread got in between, so it should do nothing else.
    pub fn begin_atomic(&mut self, atomic: Atomic) -> Result<Retry> {
        self.admit_atomic(atomic, &[])?;
        Ok(Retry {
            attempt: self.open_attempt(atomic)?,
            token: self.push(State::InToken),
        })
    }

    /// Ends that update by storing `new`.
    pub fn end_atomic(&mut self, retry: Retry, new: Value) -> Result<()> {
        self.close(&retry.token)?;
        self.expect(new, retry.attempt.atomic.ty, "new value")?;
        self.close_attempt(&retry.attempt, new)
    }

    fn admit_atomic(&mut self, atomic: Atomic, operands: &[Value]) -> Result<()> {
        self.admit(Construct::Atomic)?;
        self.expect_scalar(atomic.ty)?;
        self.expect(atomic.address, POINTER, "address")?;
        (operands.iter()).try_for_each(|&operand| self.expect(operand, atomic.ty, "operand"))
    }

    pub(super) fn expect_scalar(&self, ty: Type) -> Result<()> {
        if !(ty.is_int() || ty == F32 || ty == F64) {
            return Err(self.bad_operand("type", "an integer, f32 or f64"));
        }
        Ok(())
    }

    pub(crate) fn bits_of(&mut self, value: Value, ty: Type) -> Value {
        if ty.is_int() {
            return value;
        }
        self.ins().bitcast(ty.as_int(), MemFlagsData::new(), value)
    }

    pub(crate) fn value_of(&mut self, bits: Value, ty: Type) -> Value {
        if ty.is_int() {
            return bits;
        }
        self.ins().bitcast(ty, MemFlagsData::new(), bits)
    }

    pub(super) fn load_acquire(&mut self, ty: Type, address: Value) -> Value {
        self.ins().atomic_load(ty, ALIGNED, address)
    }

    /// Every x86 store is a release. The sequence points keep Cranelift from merging or moving it.
    pub(super) fn store_release(&mut self, bits: Value, address: Value) {
        self.ins().sequence_point();
        match self.module.isa().triple().architecture {
            Architecture::X86_64 if !self.is_on_gpu() => {
                self.ins().store(ALIGNED, bits, address, 0)
            }
            _ => self.ins().atomic_store(ALIGNED, bits, address),
        };
        self.ins().sequence_point();
    }

    fn load_bits(&mut self, atomic: Atomic) -> Result<Value> {
        if atomic.ty != I128 {
            return Ok(self.load_acquire(atomic.ty.as_int(), atomic.address));
        }
        let old = self.slot(WIDE, WIDE);
        let arguments: [&dyn super::runtime::Argument; 4] =
            [&WIDE, &atomic.address, &old, &SEQ_CST];
        self.invoke(&system::ATOMIC_LOAD, &arguments)?;
        Ok(self.load(I128, old, 0))
    }

    /// Takes and returns bits.
    pub(super) fn compare_exchange(
        &mut self,
        atomic: Atomic,
        expected: Value,
        new: Value,
    ) -> Result<Value> {
        let Atomic { ty, address, .. } = atomic;
        if ty != I128 {
            return Ok(self.ins().atomic_cas(ALIGNED, address, expected, new));
        }
        let [found, new] = [expected, new].map(|bits| {
            let slot = self.slot(WIDE, WIDE);
            self.store(bits, slot, 0);
            slot
        });
        self.invoke(
            &system::ATOMIC_COMPARE_EXCHANGE,
            &[&WIDE, &address, &found, &new, &SEQ_CST, &SEQ_CST],
        )?;
        Ok(self.load(I128, found, 0))
    }

    fn exchange(&mut self, atomic: Atomic, value: Value) -> Result<Value> {
        let Atomic { ty, address, .. } = atomic;
        if ty == I128 {
            let attempt = self.open_attempt(atomic)?;
            self.close_attempt(&attempt, value)?;
            return Ok(attempt.old);
        }
        let bits = self.bits_of(value, ty);
        let old = (self.ins()).atomic_rmw(ty.as_int(), ALIGNED, AtomicRmwOp::Xchg, address, bits);
        Ok(self.value_of(old, ty))
    }

    pub(crate) fn update(&mut self, atomic: Atomic, op: Operator, operand: Value) -> Result<Value> {
        let Atomic { ty, address, .. } = atomic;
        // A minimum or maximum seldom changes, and then the loop below has nothing to write.
        let instruction = match op {
            _ if !ty.is_int() || ty == I128 => None,
            Operator::Add => Some(AtomicRmwOp::Add),
            Operator::And => Some(AtomicRmwOp::And),
            Operator::Or => Some(AtomicRmwOp::Or),
            Operator::Xor => Some(AtomicRmwOp::Xor),
            _ => None,
        };
        if let Some(op) = instruction {
            return Ok(self.ins().atomic_rmw(ty, ALIGNED, op, address, operand));
        }
        let attempt = self.open_attempt(atomic)?;
        let new = self.apply(op, ty, attempt.old, operand);
        self.close_attempt(&attempt, new)?;
        Ok(attempt.old)
    }

    fn open_attempt(&mut self, atomic: Atomic) -> Result<Attempt> {
        let first = self.load_bits(atomic)?;
        let seen = self.variable(atomic.ty.as_int(), first);
        let header = self.loop_header();
        let old_bits = self.builder.use_var(seen);
        Ok(Attempt {
            atomic,
            header,
            seen,
            old_bits,
            old: self.value_of(old_bits, atomic.ty),
        })
    }

    fn close_attempt(&mut self, attempt: &Attempt, new: Value) -> Result<()> {
        let (atomic, done) = (attempt.atomic, self.builder.create_block());
        let new = self.bits_of(new, atomic.ty);
        if atomic.order == Order::Relaxed {
            let is_unchanged = self.ins().icmp(IntCC::Equal, new, attempt.old_bits);
            self.leave_if(is_unchanged, done);
        }
        let found = self.compare_exchange(atomic, attempt.old_bits, new)?;
        self.builder.def_var(attempt.seen, found);
        let is_replaced = self.ins().icmp(IntCC::Equal, found, attempt.old_bits);
        self.ins().brif(is_replaced, done, &[], attempt.header, &[]);
        self.builder.seal_block(attempt.header);
        self.proceed_in(done);
        Ok(())
    }
}
