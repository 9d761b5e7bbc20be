//! Loading libomp, and sharing it among modules and host threads.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, mem, thread};

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{DataDescription, Module, default_libcall_names};
use forklift_abi::entry;
use forklift_codegen::jit::{Error, Runtime};
use forklift_codegen::{
    Emitter, FunctionState, OpenMp, Parallel, Serial, Task, ThreadPrivate, scratch,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Generated code, which is given a function to call.
type Entry = extern "C" fn(extern "C" fn());

/// A module of its own for a function whose body `build` emits.
fn compile(build: impl FnOnce(&mut Emitter, Value) -> Result) -> Result<(JITModule, Entry)> {
    let mut module = Runtime::load()?.module(JITBuilder::new(default_libcall_names())?)?;
    let mut context = module.make_context();
    context.func.signature.params.push(AbiParam::new(I64));
    let id = module.declare_anonymous_function(&context.func.signature)?;
    let mut builder_context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    builder.seal_block(block);
    let callback = builder.block_params(block)[0];

    let (mut omp, mut state) = (OpenMp::default(), FunctionState::default());
    build(
        &mut omp.emitter(&mut state, &mut builder, &mut module),
        callback,
    )?;
    builder.ins().return_(&[]);
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    omp.finish(&mut module)?;
    module.finalize_definitions()?;
    // SAFETY: it was built with this signature.
    let entry = unsafe { mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
    Ok((module, entry))
}

fn call(omp: &mut Emitter, callback: Value) {
    let (builder, module) = omp.parts();
    let signature = builder.import_signature(module.make_signature());
    builder.ins().call_indirect(signature, callback, &[]);
}

/// Has each of three threads call `callback` in a critical section.
fn take_turns(omp: &mut Emitter, callback: Value) -> Result {
    let three = omp.builder().ins().iconst(I32, 3);
    let body = omp.parallel(Parallel::new().num_threads(three), &[callback])?;
    Ok(omp.outline(body, |omp, body| {
        let locked = omp.begin_critical("turns", None)?;
        call(omp, body.captures()[0]);
        omp.end(locked)
    })?)
}

#[test]
fn modules_on_several_host_threads_share_critical_sections() -> Result {
    static TURNS: AtomicU64 = AtomicU64::new(0);
    /// Loses a count unless something keeps other threads out.
    extern "C" fn count_slowly() {
        let before = TURNS.load(Relaxed);
        thread::sleep(std::time::Duration::from_micros(200));
        TURNS.store(before + 1, Relaxed);
    }
    let host = || -> Result {
        let (_module, entry) = compile(take_turns)?;
        (0..5).for_each(|_| entry(count_slowly));
        Ok(())
    };
    for thread in [(); 4].map(|()| thread::spawn(host)) {
        thread.join().map_err(|_| "a host thread panicked")??;
    }
    assert_eq!(TURNS.load(Relaxed), 4 * 5 * 3);
    Ok(())
}

#[test]
fn freed_modules_keep_no_pthread_key() -> Result {
    unsafe extern "C" {
        fn pthread_key_create(key: *mut u32, destructor: usize) -> i32;
    }
    extern "C" fn nothing() {}
    for _ in 0..50 {
        let (module, entry) = compile(|omp, _| {
            let (builder, module) = omp.parts();
            let scope = scratch::Scope::open(builder, module);
            let size = builder.ins().iconst(I64, 100_000);
            scope.allocate(builder, module, size, 8)?;
            Ok(scope.close(builder, module)?)
        })?;
        entry(nothing);
        // SAFETY: the function has returned, and is not called again.
        unsafe { module.free_memory() };
    }
    // The C library hands out the lowest free key.
    let mut key = 0;
    // SAFETY: `key` can be written, and the destructor is null.
    assert_eq!(unsafe { pthread_key_create(&mut key, 0) }, 0);
    assert!(key < 25, "{key} keys are taken");
    Ok(())
}

#[test]
fn a_module_with_thread_private_data_may_be_dropped() -> Result {
    extern "C" fn nothing() {}
    let (module, entry) = compile(|omp, _| {
        let module = omp.parts().1;
        let data = module.declare_anonymous_data(true, false)?;
        let mut description = DataDescription::new();
        description.define_zeroinit(8);
        module.define_data(data, &description)?;
        let body = omp.parallel(Parallel::new(), &[])?;
        Ok(omp.outline(body, |omp, _| {
            omp.thread_private(ThreadPrivate::new(data, 8)).map(drop)
        })?)
    })?;
    entry(nothing);
    drop(module);
    Ok(())
}

#[test]
fn a_new_module_has_fresh_thread_private_copies() -> Result {
    static STALE: AtomicU64 = AtomicU64::new(0);
    extern "C" fn note_stale_copy() {
        STALE.fetch_add(1, Relaxed);
    }
    // A new module tends to be mapped where the last one was.
    for first_value in 1..=20u64 {
        let (module, entry) = compile(|omp, callback| {
            let module = omp.parts().1;
            let data = module.declare_anonymous_data(true, false)?;
            let mut description = DataDescription::new();
            description.define(first_value.to_ne_bytes().into());
            description.set_align(8);
            module.define_data(data, &description)?;
            let three = omp.builder().ins().iconst(I32, 3);
            let body = omp.parallel(Parallel::new().num_threads(three), &[callback])?;
            Ok(omp.outline(body, |omp, body| {
                let copy = omp.thread_private(ThreadPrivate::new(data, 8))?;
                let found = (omp.builder().ins()).load(I64, MemFlagsData::trusted(), copy, 0);
                let error = omp.builder().ins().iadd_imm_s(found, -(first_value as i64));
                let error = omp.builder().ins().iabs(error);
                let each = omp.begin_serial(Serial::new(error))?;
                call(omp, body.captures()[0]);
                omp.end_loop(each)
            })?)
        })?;
        entry(note_stale_copy);
        // SAFETY: the function has returned, and is not called again.
        unsafe { module.free_memory() };
    }
    assert_eq!(STALE.load(Relaxed), 0);
    Ok(())
}

#[test]
fn short_lived_threads_make_tasks_on_lasting_ones() -> Result {
    static TASKS: AtomicU64 = AtomicU64::new(0);
    extern "C" fn count() {
        TASKS.fetch_add(1, Relaxed);
    }
    let (_module, entry) = compile(|omp, callback| {
        let [threads, tasks] = [3, 50].map(|count| omp.builder().ins().iconst(I64, count));
        let team = omp.parallel(Parallel::new().num_threads(threads), &[callback, tasks])?;
        Ok(omp.outline(team, |omp, body| {
            let [callback, tasks] = body.capture_array()?;
            let each = omp.begin_serial(Serial::new(tasks))?;
            let task = omp.task(Task::new(), &[callback])?;
            omp.outline(task, |omp, body| {
                call(omp, body.captures()[0]);
                Ok(())
            })?;
            omp.end_loop(each)
        })?)
    })?;
    let runtime = Runtime::load()?;
    for _ in 0..20 {
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| runtime.on_lasting_thread(|| entry(count)));
            }
        });
    }
    assert_eq!(TASKS.load(Relaxed), 20 * 3 * 3 * 50);
    Ok(())
}

#[test]
fn the_host_can_call_the_runtime() -> Result {
    let runtime = Runtime::load()?;
    let address = runtime.symbol("omp_get_num_procs").ok_or("not found")?;
    // SAFETY: this is its signature in `omp.h`.
    let processors = unsafe { mem::transmute::<*const u8, extern "C" fn() -> i32>(address) };
    assert!(processors() >= 1);
    assert!(runtime.symbol("__atomic_compare_exchange").is_some());
    assert_eq!(runtime.symbol("omp_no_such_routine"), None);
    assert_eq!(runtime.symbol("malloc"), None);
    Ok(())
}

/// Builds a library in `folder` whose functions have these names and do nothing.
fn imitation<'a>(folder: &Path, names: impl Iterator<Item = &'a str>) -> Result<PathBuf> {
    let source: String = names.map(|name| format!("void {name}() {{}}\n")).collect();
    fs::write(folder.join("imitation.c"), source)?;
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "imitation.c", "-o", "imitation.so"]);
    assert!(cc.current_dir(folder).status()?.success());
    Ok(folder.join("imitation.so"))
}

#[test]
fn a_missing_library_is_an_error_that_names_it() {
    let error = Runtime::load_from("no/such/libomp.so").unwrap_err();
    assert!(matches!(error, Error::Missing { .. }));
    assert!(error.to_string().contains("no/such/libomp.so"), "{error}");
}

#[test]
fn an_old_library_is_an_error_that_names_what_it_lacks() -> Result {
    let folder = tempfile::tempdir()?;
    let names = entry::ALL.iter().map(|row| row.name);
    let names = names.filter(|&name| name != "__kmpc_aligned_alloc");
    let error = Runtime::load_from(imitation(folder.path(), names)?).unwrap_err();
    assert!(matches!(error, Error::TooOld { entry, .. } if entry == "__kmpc_aligned_alloc"));
    Runtime::load()?;
    Ok(())
}

#[test]
fn only_one_runtime_is_loaded() -> Result {
    let fork = |runtime: Runtime| runtime.symbol("__kmpc_fork_call");
    let first = fork(Runtime::load()?);
    assert_eq!(fork(Runtime::load_from("libomp.so.5")?), first);

    let folder = tempfile::tempdir()?;
    let second = imitation(folder.path(), entry::ALL.iter().map(|row| row.name))?;
    let error = Runtime::load_from(second).unwrap_err();
    assert!(matches!(error, Error::Conflict { .. }));
    Ok(())
}

#[test]
#[cfg(not(all(cranelift_since = "136", target_arch = "x86_64")))]
fn position_independent_code_is_an_error() -> Result {
    use cranelift_codegen::settings::{self, Configurable};
    let mut flags = settings::builder();
    flags.enable("is_pic")?;
    let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
    let module = Runtime::load()?.module(JITBuilder::with_isa(isa, default_libcall_names()));
    assert!(matches!(module, Err(Error::PositionIndependent)));
    Ok(())
}
