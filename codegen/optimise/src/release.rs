//! All that differs between the releases of Cranelift, for this crate and those built on it.
//!
//! `cranelifts/build.rs` sets `cranelift_since` for each release after 0.135, up to the one in use.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, MemFlagsData, Opcode, SourceLoc};
use cranelift_codegen::isa::unwind::UnwindInst;

/// The alignment that a function's code needs.
pub fn code_alignment(code: &CompiledCode) -> u64 {
    #[cfg(cranelift_since = "137")]
    return code.buffer.min_alignment.into();
    #[cfg(not(cranelift_since = "137"))]
    return code.buffer.alignment.into();
}

/// Where each run of machine code with one source location starts, in order, and that location.
pub fn source_locations(code: &CompiledCode) -> impl Iterator<Item = (u32, SourceLoc)> {
    code.buffer.get_srclocs_sorted().iter().map(|run| {
        #[cfg(cranelift_since = "137")]
        return (run.start, run.loc.as_abs());
        #[cfg(not(cranelift_since = "137"))]
        return (run.start, run.loc);
    })
}

/// Each call that has a default exception handler: its return address, and the handler's offset.
pub fn default_handlers(code: &CompiledCode) -> impl Iterator<Item = (u32, u32)> {
    code.buffer.call_sites().flat_map(|call| {
        (call.exception_handlers.iter()).filter_map(move |handler| match *handler {
            #[cfg(cranelift_since = "137")]
            cranelift_codegen::MachExceptionHandler::Default(at) => {
                Some((call.ret_addr, at.as_offset()))
            }
            #[cfg(not(cranelift_since = "137"))]
            cranelift_codegen::FinalizedMachExceptionHandler::Default(at) => {
                Some((call.ret_addr, at))
            }
            _ => None,
        })
    })
}

/// What the prologue does to the frame, and at which offsets. 0.137 alone does not tell.
#[allow(unused_variables)]
pub fn unwind_instructions(code: &CompiledCode) -> Option<&[(u32, UnwindInst)]> {
    #[cfg(cranelift_since = "138")]
    return Some(code.buffer.unwind_info());
    #[cfg(all(cranelift_since = "137", not(cranelift_since = "138")))]
    return None;
    #[cfg(not(cranelift_since = "137"))]
    return Some(&code.buffer.unwind_info);
}

/// Whether a function's prologue checks the stack pointer.
pub fn has_stack_limit(function: &Function) -> bool {
    #[cfg(cranelift_since = "139")]
    return function.stack_limit.limit().is_some();
    #[cfg(not(cranelift_since = "139"))]
    return function.stack_limit.is_some();
}

/// Whether an instruction may hand the thread to a signal handler, and then go on.
#[cfg_attr(not(cranelift_since = "139"), allow(unused_variables))]
pub fn is_interrupt_poll(opcode: Opcode) -> bool {
    #[cfg(cranelift_since = "139")]
    return opcode == Opcode::InterruptPoll;
    #[cfg(not(cranelift_since = "139"))]
    return false;
}

/// Promises that an access is naturally aligned.
pub fn set_aligned(flags: &mut MemFlagsData) {
    #[cfg(cranelift_since = "138")]
    flags.set_aligned(true);
    #[cfg(not(cranelift_since = "138"))]
    flags.set_aligned();
}

/// Whether an access is flagged to happen exactly as written.
#[cfg_attr(not(cranelift_since = "138"), allow(unused_variables))]
pub fn is_volatile(flags: MemFlagsData) -> bool {
    #[cfg(cranelift_since = "138")]
    return flags.volatile();
    #[cfg(not(cranelift_since = "138"))]
    return false;
}

/// Sets that flag, if this release has it.
#[cfg_attr(not(cranelift_since = "138"), allow(unused_variables))]
pub fn set_volatile(flags: &mut MemFlagsData, is_volatile: bool) {
    #[cfg(cranelift_since = "138")]
    flags.set_volatile(is_volatile);
}
