//! Calls to libomp's variadic entry points, of which Cranelift has no notion.
//!
//! The variable arguments are all words, and most targets pass those as they pass any others. Two
//! differ:
//!
//! - Apple's arm64 puts them on the stack. So do we, by filling the argument registers first.
//! - On x86-64 System V, `%al` bounds the vector registers in use, and some builds of libomp
//!   compute a jump from it. A stub clears it.

use cranelift_codegen::ir::types::F64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_module::FuncId;
use forklift_abi::Entry;
use target_lexicon::Architecture;

use crate::Emitter;
use crate::emit::ir::POINTER;
use crate::error::Result;

const ARM64_ARGUMENT_REGISTERS: usize = 8;

/// Jumps to the address in `%xmm0`, which leaves every integer argument in place. It has no
/// relocation, so it suits an object and a JIT alike.
const X86_STUB: [u8; 10] = [
    0x66, 0x49, 0x0f, 0x7e, 0xc3, // movq %xmm0, %r11
    0x31, 0xc0, // xor %eax, %eax
    0x41, 0xff, 0xe3, // jmp *%r11
];

/// Calls `entry`, which returns nothing, with its `fixed` arguments and then `words`.
pub(super) fn call(
    omp: &mut Emitter,
    entry: &Entry,
    fixed: &[Value],
    words: &[Value],
) -> Result<()> {
    let isa = omp.module.isa();
    let (architecture, convention) = (isa.triple().architecture, isa.default_call_conv());
    let mut arguments = fixed.to_vec();
    if convention == CallConv::AppleAarch64 {
        arguments.resize(ARM64_ARGUMENT_REGISTERS, omp.word(0));
    }
    arguments.extend(words);
    let is_x86 = matches!(architecture, Architecture::X86_64 | Architecture::X86_64h);
    if !is_x86 || convention == CallConv::WindowsFastcall {
        return omp.call(entry, &arguments).map(drop);
    }

    let target = omp.import(entry, fixed.len())?;
    let target = omp.ins().func_addr(POINTER, target);
    arguments.push(omp.value_of(target, F64));
    let stub = x86_stub(omp)?;
    let signature = omp.signature_for(&arguments, &[]);
    let stub = omp.refer_as(stub, signature);
    omp.ins().call(stub, &arguments);
    Ok(())
}

fn x86_stub(omp: &mut Emitter) -> Result<FuncId> {
    if let Some(stub) = omp.omp.variadic_stub {
        return Ok(stub);
    }
    let signature = omp.signature(&[], &[]);
    let stub = omp.declare_unique("forklift.variadic_call", &signature)?;
    omp.module.define_function_bytes(stub, 16, &X86_STUB, &[])?;
    Ok(*omp.omp.variadic_stub.insert(stub))
}
