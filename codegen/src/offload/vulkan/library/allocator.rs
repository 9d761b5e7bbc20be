//! OpenMP's allocators. All draw on the one heap, so a handle holds only an alignment.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::ALIGNED;
use crate::Emitter;
use crate::error::Result;

/// A handle is its alignment shifted by this, which leaves 0 for the predefined allocators.
const SHIFT: i64 = 16;

/// An `omp_alloctrait_t` is an `i32` key, and a word at this offset.
const VALUE: i32 = 8;
const TRAIT_SIZE: usize = 16;
const ALIGNMENT: i64 = 2;
const POOL_SIZE: i64 = 4;
const FALLBACK: i64 = 5;
const DEFAULT_MEMORY_FALLBACK: i64 = 11;

/// `omp_init_allocator`. It gives `omp_null_allocator` for a limited pool that does not fall back
/// on the default memory, since nothing counts what each allocator holds.
pub(super) fn create(omp: &mut Emitter, count: Value, traits: Value) -> Result<Value> {
    let (zero, one) = (omp.word(0), omp.word(1));
    let usual = omp.word(DEFAULT_MEMORY_FALLBACK);
    let settings = [(ALIGNMENT, one), (POOL_SIZE, zero), (FALLBACK, usual)];
    let settings = settings.map(|(key, default)| (key, omp.variable(I64, default)));
    omp.for_elements([traits], TRAIT_SIZE, Some(count), |omp, [each]| {
        let key = omp.ins().load(I32, ALIGNED, each, 0);
        let value = omp.ins().load(I64, ALIGNED, each, VALUE);
        // `omp_atv_default` is all ones.
        let is_stated = omp.ins().icmp_imm_s(IntCC::NotEqual, value, -1);
        for (wanted, setting) in settings {
            let is_wanted = omp.ins().icmp_imm_s(IntCC::Equal, key, wanted);
            let (applies, old) = (
                omp.ins().band(is_wanted, is_stated),
                omp.builder.use_var(setting),
            );
            let new = omp.ins().select(applies, value, old);
            omp.builder.def_var(setting, new);
        }
        Ok(())
    })?;
    let [align, pool_size, fallback] = settings.map(|it| omp.builder.use_var(it.1));
    let handle = omp.ins().ishl_imm_u(align, SHIFT);
    let falls_back = omp.ins().icmp(IntCC::Equal, fallback, usual);
    let limited = omp.ins().select(falls_back, handle, zero);
    Ok(omp.ins().select(pool_size, limited, handle))
}

/// The alignment that an allocator gives a request for at `least` this one.
pub(super) fn alignment(omp: &mut Emitter, handle: Value, least: Value) -> Value {
    let own = omp.ins().ushr_imm_u(handle, SHIFT);
    omp.ins().umax(own, least)
}
