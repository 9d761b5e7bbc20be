//! Storage whose size is known only at run time, and which lasts until its scope ends.
//!
//! Cranelift cannot move the stack pointer, so it has no `alloca`. A [`Scope`] stands in for it:
//!
//! ```
//! # use cranelift_codegen::ir::{Function, InstBuilder, MemFlagsData, types};
//! # use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
//! # use cranelift_module::{Module, ModuleResult};
//! use forklift_codegen::scratch::Scope;
//!
//! # fn example(builder: &mut FunctionBuilder, module: &mut dyn Module) -> ModuleResult<()> {
//! # let size = builder.ins().iconst(types::I64, 4096);
//! let scope = Scope::open(builder, module);
//! let buffer = scope.allocate(builder, module, size, 64)?;
//! builder.ins().store(MemFlagsData::trusted(), size, buffer, 0);
//! scope.close(builder, module)?;
//! # Ok(())
//! # }
//! ```
//!
//! A scope is a stack slot. Small requests are served from the slot itself, without a call, and
//! the rest by `malloc`. Storage that is never closed, because a `longjmp` went past it, is freed
//! when a later scope that needs the heap lies where it lay on the stack, or when its thread ends.
//! Nothing is assumed about the order of stacks, so signal stacks are safe, and so are coroutines
//! that have a stack each, even if they change threads. One that is never resumed leaks its storage.
//!
//! Two kinds of program take for granted that such storage is on the stack, and can't use more than
//! 256 bytes in a scope: those whose coroutines share a stack by copying it, where one's scope
//! looks like another's that was abandoned; and those with a conservative collector that does not
//! scan what `malloc` gives.
//!
//! The routines that do this are emitted into the module, and need only the C library. They use
//! no thread-local data, so they work in a JIT as well.

// `ModuleError` is large, but it is what every caller handles already.
#![allow(clippy::result_large_err)]

mod routines;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, StackSlot, StackSlotData, StackSlotKind, Value, types};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{Module, ModuleResult};

pub(crate) use routines::Routine;

// The layout of a scope's slot. Objects share the routines, so a change needs new names for them.
/// How many bytes of the buffer are taken.
const USED: i32 = 0;
/// The newest of the scope's heap blocks, or null.
const NEWEST: i32 = 8;
const BUFFER: i32 = 16;
const BUFFER_SIZE: i64 = 256;
const SLOT_SIZE: i64 = BUFFER as i64 + BUFFER_SIZE;
/// The most that Cranelift aligns a slot to, and the least that any storage is aligned to.
const ALIGN: i64 = 16;

/// A set of allocations that are freed together. It belongs to the function that opened it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(StackSlot);

/// The state of a [`Scope`] at some point, kept in memory so that it survives `longjmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint(StackSlot);

impl Scope {
    /// Opens an empty scope. This must run before any of the scope's other code does.
    pub fn open<M: Module + ?Sized>(builder: &mut FunctionBuilder<'_>, module: &mut M) -> Self {
        let scope = Self(new_slot(builder, SLOT_SIZE));
        let zero = builder.ins().iconst(module.isa().pointer_type(), 0);
        store(builder, zero, scope.0, USED);
        store(builder, zero, scope.0, NEWEST);
        scope
    }

    /// Returns the address of `size` fresh bytes, aligned to `align` rounded up to a power of two.
    ///
    /// `size` is an unsigned integer. As with a stack, the program is stopped if it is too large.
    pub fn allocate<M: Module + ?Sized>(
        self,
        builder: &mut FunctionBuilder<'_>,
        module: &mut M,
        size: Value,
        align: u64,
    ) -> ModuleResult<Value> {
        let allocate = Routine::Allocate.import(module, builder.func)?;
        let align = align.clamp(ALIGN as u64, 1 << 62).next_power_of_two() as i64;
        let size = match builder.func.dfg.value_type(size) {
            types::I64 => size,
            _ => builder.ins().uextend(types::I64, size),
        };
        let from_heap = |builder: &mut FunctionBuilder<'_>| {
            let scope = builder.ins().stack_addr(types::I64, self.0, 0);
            let align = builder.ins().iconst(types::I64, align);
            let call = builder.ins().call(allocate, &[scope, size, align]);
            builder.inst_results(call)[0]
        };
        if align > ALIGN {
            return Ok(from_heap(builder));
        }

        let [small, large, done] = [(); 3].map(|()| builder.create_block());
        let address = builder.append_block_param(done, types::I64);
        let used = load(builder, self.0, USED);
        let capacity = builder.ins().iconst(types::I64, BUFFER_SIZE);
        let room = builder.ins().isub(capacity, used);
        let too_large = builder.ins().icmp(IntCC::UnsignedGreaterThan, size, room);
        builder.ins().brif(too_large, large, &[], small, &[]);
        builder.seal_block(small);
        builder.seal_block(large);

        builder.switch_to_block(small);
        let end = builder.ins().iadd(used, size);
        let end = align_up(builder, end, ALIGN);
        store(builder, end, self.0, USED);
        let buffer = builder.ins().stack_addr(types::I64, self.0, BUFFER);
        let in_frame = builder.ins().iadd(buffer, used);
        builder.ins().jump(done, &[in_frame.into()]);

        builder.switch_to_block(large);
        let on_heap = from_heap(builder);
        builder.ins().jump(done, &[on_heap.into()]);

        builder.seal_block(done);
        builder.switch_to_block(done);
        Ok(address)
    }

    /// Frees all of the scope's storage, and leaves it open and empty. Emit it on each way out.
    pub fn close<M: Module + ?Sized>(
        self,
        builder: &mut FunctionBuilder<'_>,
        module: &mut M,
    ) -> ModuleResult<()> {
        let zero = builder.ins().iconst(types::I64, 0);
        self.shrink(builder, module, zero, zero)
    }

    /// Notes what has been allocated so far.
    pub fn checkpoint(self, builder: &mut FunctionBuilder<'_>) -> Checkpoint {
        let copy = new_slot(builder, BUFFER.into());
        for field in [USED, NEWEST] {
            let value = load(builder, self.0, field);
            store(builder, value, copy, field);
        }
        Checkpoint(copy)
    }

    /// Frees what was allocated after `checkpoint`. The scope must not have been closed since.
    pub fn rewind<M: Module + ?Sized>(
        self,
        builder: &mut FunctionBuilder<'_>,
        module: &mut M,
        checkpoint: Checkpoint,
    ) -> ModuleResult<()> {
        let [used, newest] = [USED, NEWEST].map(|field| load(builder, checkpoint.0, field));
        self.shrink(builder, module, used, newest)
    }

    fn shrink<M: Module + ?Sized>(
        self,
        builder: &mut FunctionBuilder<'_>,
        module: &mut M,
        used: Value,
        keep: Value,
    ) -> ModuleResult<()> {
        let release = Routine::Release.import(module, builder.func)?;
        let [on_heap, done] = [(); 2].map(|()| builder.create_block());
        store(builder, used, self.0, USED);
        let newest = load(builder, self.0, NEWEST);
        let unchanged = builder.ins().icmp(IntCC::Equal, newest, keep);
        builder.ins().brif(unchanged, done, &[], on_heap, &[]);

        builder.seal_block(on_heap);
        builder.switch_to_block(on_heap);
        let scope = builder.ins().stack_addr(types::I64, self.0, 0);
        builder.ins().call(release, &[scope, keep]);
        builder.ins().jump(done, &[]);

        builder.seal_block(done);
        builder.switch_to_block(done);
        Ok(())
    }
}

fn new_slot(builder: &mut FunctionBuilder<'_>, size: i64) -> StackSlot {
    let slot = StackSlotData::new(
        StackSlotKind::ExplicitSlot,
        size as u32,
        ALIGN.ilog2() as u8,
    );
    builder.create_sized_stack_slot(slot)
}

fn load(builder: &mut FunctionBuilder<'_>, slot: StackSlot, offset: i32) -> Value {
    builder
        .ins()
        .stack_load(types::I64, types::I64, slot, offset)
}

fn store(builder: &mut FunctionBuilder<'_>, value: Value, slot: StackSlot, offset: i32) {
    builder.ins().stack_store(types::I64, value, slot, offset);
}

fn align_up(builder: &mut FunctionBuilder<'_>, value: Value, align: i64) -> Value {
    let raised = builder.ins().iadd_imm_s(value, align - 1);
    builder.ins().band_imm_s(raised, -align)
}
