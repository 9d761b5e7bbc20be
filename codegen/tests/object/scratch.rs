//! Scratch storage in a JIT. The C cases try it in objects, with `longjmp` and ending threads.

use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::{mem, slice, thread};

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use forklift_codegen::scratch::Scope;

use crate::Result;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

/// Heap blocks that the generated code holds.
static BLOCKS: AtomicIsize = AtomicIsize::new(0);

unsafe extern "C" fn counting_malloc(size: usize) -> *mut u8 {
    BLOCKS.fetch_add(1, Relaxed);
    unsafe { malloc(size) }
}

unsafe extern "C" fn counting_free(block: *mut u8) {
    BLOCKS.fetch_sub(1, Relaxed);
    unsafe { free(block) }
}

const ALIGNS: [u64; 3] = [1, 16, 4096];

/// Gets a size, and one buffer of that size for each of `ALIGNS`.
type Visitor = extern "C" fn(usize, *mut u8, *mut u8, *mut u8);
type Entry = extern "C" fn(usize, Visitor);

/// A function that allocates the buffers and visits them, and then may forget to free them.
fn build(module: &mut JITModule, closes: bool) -> Result<Entry> {
    let mut context = module.make_context();
    context.func.signature.params = vec![AbiParam::new(I64); 2];
    let id = module.declare_anonymous_function(&context.func.signature)?;
    let mut builder_context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let [size, visitor] = builder.block_params(entry).try_into()?;

    let scope = Scope::open(&mut builder, module);
    let mut arguments = vec![size];
    for align in ALIGNS {
        arguments.push(scope.allocate(&mut builder, module, size, align)?);
        let checkpoint = scope.checkpoint(&mut builder);
        scope.allocate(&mut builder, module, size, align)?;
        scope.rewind(&mut builder, module, checkpoint)?;
    }
    let mut signature = module.make_signature();
    signature.params = vec![AbiParam::new(I64); 4];
    let signature = builder.import_signature(signature);
    builder.ins().call_indirect(signature, visitor, &arguments);
    if closes {
        scope.close(&mut builder, module)?;
    }
    builder.ins().return_(&[]);
    builder.finalize(module.target_config());

    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: it was built with this signature, and the module's memory is never freed.
    Ok(unsafe { mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) })
}

extern "C" fn check_buffers(size: usize, a: *mut u8, b: *mut u8, c: *mut u8) {
    for (mark, (buffer, align)) in (0..).zip([a, b, c].into_iter().zip(ALIGNS)) {
        assert_eq!(buffer.addr() as u64 % align, 0);
        // SAFETY: each buffer has `size` bytes.
        unsafe { buffer.write_bytes(mark, size) };
    }
    for (mark, buffer) in (0..).zip([a, b, c]) {
        // SAFETY: as above, and they are now initialised.
        let bytes = unsafe { slice::from_raw_parts(buffer, size) };
        assert!(bytes.iter().all(|&byte| byte == mark), "buffers overlap");
    }
}

#[test]
fn storage_is_aligned_separate_and_always_freed() -> Result {
    let mut builder = JITBuilder::new(default_libcall_names())?;
    builder.symbol("malloc", counting_malloc as *const u8);
    builder.symbol("free", counting_free as *const u8);
    let mut module = JITModule::new(builder);
    let (tidy, forgetful) = (build(&mut module, true)?, build(&mut module, false)?);
    let sizes = || (0..300).chain([100_000]);

    for size in sizes() {
        tidy(size, check_buffers);
        assert_eq!(BLOCKS.load(Relaxed), 0);
    }

    let forget = move || {
        for size in sizes() {
            forgetful(size, check_buffers);
            assert!(BLOCKS.load(Relaxed) <= 4 * ALIGNS.len() as isize);
        }
    };
    for thread in [(); 4].map(|()| thread::spawn(forget)) {
        thread.join().map_err(|_| "abandoned storage piles up")?;
    }
    assert_eq!(BLOCKS.load(Relaxed), 0, "ending threads free their storage");
    Ok(())
}
