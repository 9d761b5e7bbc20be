//! Parallel loops on the threads of a rayon pool, with no libomp. The pool's own workers start many
//! at once, and all the work stays on those eight threads.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};
use std::thread::{self, ThreadId};

use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::cranelift_codegen::ir::{AbiParam, InstBuilder};
use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use forklift_codegen::cranelift_module::{Linkage, Module, default_libcall_names};
use forklift_codegen::jit::cranelift_jit::{JITBuilder, JITModule};
use forklift_codegen::threads::Threads;
use forklift_codegen::{FunctionState, Lowering, OpenMp, Operator, ParallelFor};
use rayon::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const WORKERS: usize = 8;

/// All that it takes to lend the current pool.
static THREADS: Threads = Threads::new(|team| {
    rayon::broadcast(|thread| team.run(thread.index(), thread.num_threads()));
});

static SEEN: LazyLock<Mutex<HashSet<ThreadId>>> = LazyLock::new(Mutex::default);

/// What the loop calls, which notes the thread that it runs on.
extern "C" fn square(number: i64) -> i64 {
    SEEN.lock()
        .expect("nothing panics")
        .insert(thread::current().id());
    number * number
}

/// Compiles a function that adds up `square(0..count)`.
fn compile() -> Result<extern "C" fn(i64) -> i64> {
    let mut jit = JITBuilder::new(default_libcall_names())?;
    jit.symbols([THREADS.symbol(), ("square", square as *const u8)]);
    let (mut module, mut openmp) = (JITModule::new(jit), OpenMp::new(Lowering::HostThreads));

    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    let signature = &mut context.func.signature;
    (signature.params, signature.returns) = (vec![AbiParam::new(I64)], vec![AbiParam::new(I64)]);
    let id = module.declare_function("sum", Linkage::Export, signature)?;
    let square = module.declare_function("square", Linkage::Import, signature)?;
    let square = module.declare_func_in_func(square, &mut context.func);
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let (count, zero) = (builder.block_params(entry)[0], builder.ins().iconst(I64, 0));

    let mut state = FunctionState::default();
    let mut omp = openmp.emitter(&mut state, &mut builder, &mut module);
    let sum = ParallelFor::new(count).reduce(Operator::Add, zero);
    let sum = omp.parallel_for(sum, |omp, each| {
        let call = omp.builder().ins().call(square, &[each.index()]);
        let square = omp.builder().inst_results(call)[0];
        each.accumulate(omp, 0, square)
    })?;

    builder.ins().return_(sum.totals());
    state.finish()?;
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    openmp.finish(&mut module)?;
    module.finalize_definitions()?;
    let address = module.get_finalized_function(id);
    // The function is used for as long as the program runs.
    std::mem::forget(module);
    // SAFETY: it was declared with this signature.
    Ok(unsafe { std::mem::transmute::<*const u8, extern "C" fn(i64) -> i64>(address) })
}

fn main() -> Result {
    let sum = compile()?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(WORKERS)
        .build()?;
    let sums: Vec<i64> = pool.install(|| (0..64).into_par_iter().map(|n| sum(100 * n)).collect());

    for (n, &sum) in (0..).zip(&sums) {
        assert_eq!(sum, (0..100 * n).map(|number| number * number).sum());
    }
    let threads = SEEN.lock()?.len();
    assert_eq!(threads, WORKERS);
    println!("{} parallel loops ran on {threads} threads.", sums.len());
    Ok(())
}

#[test]
fn the_loops_stay_on_the_pool() -> Result {
    main()
}
