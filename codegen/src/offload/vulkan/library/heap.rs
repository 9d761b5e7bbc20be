//! `malloc` and its kin, on a pool that the runtime provides.
//!
//! Blocks are taken from the front, without a lock. Only the last one can be used again at once;
//! the runtime empties the pool between kernels when all have been freed.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, TrapCode, Value};
use forklift_abi::vulkan::builtin::{HEAP, Pool};

use super::{ALIGNED, Outcome, allocator, builtin, field, resize};
use crate::Emitter;
use crate::error::Result;
use crate::offload::vulkan::source::Source;

const NEWEST: i32 = 8;
/// Begins the name of each routine for storage of run-time size, which ends with a version.
const SCRATCH: &str = "__forklift_scratch_";

/// The alignment of `malloc`, and the size of a block's header.
const ALIGN: i64 = 16;
/// In the header, just before the caller's bytes: the block's bounds in the pool as two `i32`s, and
/// for the storage of a [scope](crate::scratch), the scope's next older block.
const START: i32 = -4;
const END: i32 = -8;
const OLDER: i32 = -16;

/// The host's routines for storage of run-time size need threads' keys, so ours replace them.
pub(super) fn drop_host_routines(source: &mut Source) {
    let definitions = std::mem::take(&mut source.definitions).into_iter();
    source.definitions = definitions
        .filter(|it| !source.name(it.id).starts_with(SCRATCH))
        .collect();
}

pub(super) fn routine(omp: &mut Emitter, name: &str, operands: &[Value]) -> Result<Outcome> {
    let operands: Vec<_> = operands.iter().map(|&it| resize(omp, it, I64)).collect();
    let usual = omp.word(ALIGN);
    let is_scratch = |stem| {
        name.strip_prefix(SCRATCH)
            .is_some_and(|it| it.starts_with(stem))
    };
    Ok(Outcome::Returns(match (name, &*operands) {
        ("malloc", &[size]) => allocate(omp, size, usual)?,
        ("aligned_alloc", &[align, size]) => allocate(omp, size, align)?,
        ("calloc", &[count, size]) => allocate_zeroed(omp, count, size, usual)?,
        ("omp_alloc", &[size, handle]) => {
            let align = allocator::alignment(omp, handle, usual);
            allocate(omp, size, align)?
        }
        ("omp_aligned_alloc", &[align, size, handle]) => {
            let align = allocator::alignment(omp, handle, align);
            allocate(omp, size, align)?
        }
        ("omp_calloc", &[count, size, handle]) => {
            let align = allocator::alignment(omp, handle, usual);
            allocate_zeroed(omp, count, size, align)?
        }
        ("omp_aligned_calloc", &[align, count, size, handle]) => {
            let align = allocator::alignment(omp, handle, align);
            allocate_zeroed(omp, count, size, align)?
        }
        ("omp_init_allocator", &[_, count, traits]) => allocator::create(omp, count, traits)?,
        ("omp_destroy_allocator", _) => return Ok(Outcome::Done),
        ("free", &[memory]) | ("omp_free", &[memory, _]) => {
            return omp
                .if_then(memory, |omp| free(omp, memory))
                .map(|()| Outcome::Done);
        }
        (_, &[scope, size, align]) if is_scratch("allocate") => {
            let memory = allocate(omp, size, align)?;
            omp.ins().trapz(memory, TrapCode::STACK_OVERFLOW);
            let older = omp.ins().load(I64, ALIGNED, scope, NEWEST);
            omp.ins().store(ALIGNED, older, memory, OLDER);
            omp.ins().store(ALIGNED, memory, scope, NEWEST);
            memory
        }
        (_, &[scope, keep]) if is_scratch("release") => {
            return release(omp, scope, keep).map(|()| Outcome::Done);
        }
        _ => return Ok(Outcome::Unknown),
    }))
}

/// Takes `size` bytes, an `i64`, from a pool, and goes on with their address and bounds if it can.
pub(super) fn take(
    omp: &mut Emitter,
    pool: Value,
    size: Value,
    then: impl FnOnce(&mut Emitter, Value, [Value; 2]) -> Result<()>,
) -> Result<()> {
    let taken = field(omp, pool, offset_of!(Pool, taken));
    let capacity = omp
        .ins()
        .load(I32, ALIGNED, pool, offset_of!(Pool, size) as i32);
    let [full, done] = [(); 2].map(|()| omp.builder.create_block());

    let again = omp.loop_header();
    let start = omp.ins().atomic_load(I32, ALIGNED, taken);
    let room = omp.ins().isub(capacity, start);
    let room = omp.ins().uextend(I64, room);
    let is_full = omp.ins().icmp(IntCC::UnsignedGreaterThan, size, room);
    omp.leave_if(is_full, full);
    let size = omp.ins().ireduce(I32, size);
    let end = omp.ins().iadd(start, size);
    let found = omp.ins().atomic_cas(ALIGNED, taken, start, end);
    let is_overtaken = omp.ins().bxor(found, start);
    omp.leave_if(is_overtaken, again);
    omp.builder.seal_block(again);

    let (first, offset) = (
        field(omp, pool, size_of::<Pool>()),
        omp.ins().uextend(I64, start),
    );
    let address = omp.ins().iadd(first, offset);
    then(omp, address, [start, end])?;
    omp.ins().jump(done, &[]);
    omp.proceed_in(full);
    count(omp, pool, offset_of!(Pool, refused), 1);
    omp.fall_into(done);
    Ok(())
}

fn count(omp: &mut Emitter, pool: Value, counter: usize, change: i32) {
    let (counter, change) = (field(omp, pool, counter), omp.int(change));
    omp.ins()
        .atomic_rmw(I32, ALIGNED, AtomicRmwOp::Add, counter, change);
}

/// No pool is this large, and sums and products of two such numbers do not wrap.
fn clamp(omp: &mut Emitter, size: Value) -> Value {
    let most = omp.word(1 << 31);
    omp.ins().umin(size, most)
}

fn allocate(omp: &mut Emitter, size: Value, align: Value) -> Result<Value> {
    let (pool, null) = (builtin(omp, HEAP)?, omp.word(0));
    let (size, align) = (clamp(omp, size), clamp(omp, align));
    let (size, align) = (
        omp.align_up(size, ALIGN as usize),
        omp.at_least(align, ALIGN),
    );
    let (total, memory) = (omp.ins().iadd(size, align), omp.variable(I64, null));
    take(omp, pool, total, |omp, block, [start, end]| {
        let (past, mask) = (omp.ins().iadd(block, align), omp.ins().ineg(align));
        let address = omp.ins().band(past, mask);
        omp.ins().store(ALIGNED, start, address, START);
        omp.ins().store(ALIGNED, end, address, END);
        count(omp, pool, offset_of!(Pool, in_use), 1);
        omp.builder.def_var(memory, address);
        Ok(())
    })?;
    Ok(omp.builder.use_var(memory))
}

fn allocate_zeroed(omp: &mut Emitter, count: Value, size: Value, align: Value) -> Result<Value> {
    let (count, size) = (clamp(omp, count), clamp(omp, size));
    let size = omp.ins().imul(count, size);
    let memory = allocate(omp, size, align)?;
    omp.if_then(memory, |omp| {
        let (zero, config) = (omp.ins().iconst(I8, 0), omp.module.target_config());
        omp.builder.call_memset(config, memory, zero, size);
        Ok(())
    })?;
    Ok(memory)
}

fn free(omp: &mut Emitter, memory: Value) -> Result<()> {
    let pool = builtin(omp, HEAP)?;
    let [start, end] = [START, END].map(|offset| omp.ins().load(I32, ALIGNED, memory, offset));
    let taken = field(omp, pool, offset_of!(Pool, taken));
    omp.ins().atomic_cas(ALIGNED, taken, end, start);
    count(omp, pool, offset_of!(Pool, in_use), -1);
    Ok(())
}

/// Frees a scope's blocks that are newer than `keep`.
fn release(omp: &mut Emitter, scope: Value, keep: Value) -> Result<()> {
    let (done, again) = (omp.builder.create_block(), omp.loop_header());
    let newest = omp.ins().load(I64, ALIGNED, scope, NEWEST);
    let is_kept = omp.ins().icmp(IntCC::Equal, newest, keep);
    omp.leave_if(is_kept, done);
    let older = omp.ins().load(I64, ALIGNED, newest, OLDER);
    omp.ins().store(ALIGNED, older, scope, NEWEST);
    free(omp, newest)?;
    omp.ins().jump(again, &[]);
    omp.builder.seal_block(again);
    omp.proceed_in(done);
    Ok(())
}
