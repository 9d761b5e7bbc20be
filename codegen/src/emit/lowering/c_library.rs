//! Memory and messages from the C library, for the lowerings that have no libomp.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::DataDescription;

use crate::emit::ir::{MEMORY, POINTER, WORD};
use crate::error::Result;
use crate::{Emitter, Severity};

const STANDARD_ERROR: i64 = 2;
/// Where the address that `malloc` gave is kept, relative to the aligned one.
const BLOCK: i32 = -(WORD as i32);

/// Aligns by hand, as no aligned allocator is common to Unix and Windows.
pub(super) fn allocate(omp: &mut Emitter, size: Value, align: usize) -> Result<Value> {
    let align = align.max(WORD);
    let padded = omp.ins().iadd_imm_s(size, align as i64);
    let block = omp.call_named("malloc", &[padded], &[POINTER])?[0];
    let memory = omp.variable(POINTER, block);
    omp.if_then(block, |omp| {
        let first = omp.ins().iadd_imm_s(block, WORD as i64);
        let aligned = omp.align_up(first, align);
        omp.ins().store(MEMORY, block, aligned, BLOCK);
        omp.builder.def_var(memory, aligned);
        Ok(())
    })?;
    Ok(omp.builder.use_var(memory))
}

pub(super) fn free(omp: &mut Emitter, memory: Value) -> Result<()> {
    omp.if_then(memory, |omp| {
        let block = omp.ins().load(POINTER, MEMORY, memory, BLOCK);
        omp.call_named("free", &[block], &[]).map(drop)
    })
}

pub(super) fn report(omp: &mut Emitter, severity: Severity, message: Value) -> Result<()> {
    let kind = match severity {
        Severity::Warning => "warning",
        Severity::Fatal => "error",
    };
    print(omp, &format!("{}: {kind}: ", omp.location))?;
    let length = omp.call_named("strlen", &[message], &[I64])?[0];
    write(omp, message, length)?;
    print(omp, "\n")?;
    if severity == Severity::Fatal {
        omp.call_named("abort", &[], &[])?;
    }
    Ok(())
}

fn print(omp: &mut Emitter, text: &str) -> Result<()> {
    let data = omp.module.declare_anonymous_data(false, false)?;
    let mut description = DataDescription::new();
    description.define(text.as_bytes().into());
    description.set_align(WORD as u64);
    omp.module.define_data(data, &description)?;
    let (address, length) = (omp.data_address(data), omp.word(text.len() as i64));
    write(omp, address, length)
}

fn write(omp: &mut Emitter, bytes: Value, length: Value) -> Result<()> {
    // As a whole word, it suits the targets that want an `int` extended.
    let file = omp.word(STANDARD_ERROR);
    omp.call_named("write", &[file, bytes, length], &[I64])
        .map(drop)
}
