//! A parallel loop, tasks and a per-thread variable on `cranelift-jit`, with libomp loaded at run
//! time.

use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use forklift_codegen::cranelift_module::{DataDescription, Module, default_libcall_names};
use forklift_codegen::jit::Runtime;
use forklift_codegen::jit::cranelift_jit::{JITBuilder, JITModule};
use forklift_codegen::{
    Atomic, Dependence, DependenceKind, Emitter, Error, For, FunctionState, OpenMp, Operator,
    Parallel, Schedule, Single, Task, ThreadPrivate,
};

const LENGTH: usize = 1000;
const MEMORY: MemFlagsData = MemFlagsData::trusted();

/// What each generated function is: it works on an array in place.
type Kernel = extern "C" fn(&mut [i64; LENGTH]);

/// `array[i] = i * i`, in chunks that threads take as they become free.
fn squares(omp: &mut Emitter, array: Value) -> Result<(), Error> {
    let team = omp.parallel(Parallel::new().combined(), &[array])?;
    omp.outline(team, |omp, body| {
        let [array] = body.capture_array()?;
        let length = omp.builder().ins().iconst(I64, LENGTH as i64);
        let each = omp.begin_for(For::new(length).schedule(Schedule::Dynamic))?;
        let builder = omp.builder();
        let square = builder.ins().imul(each.index(), each.index());
        let offset = builder.ins().imul_imm_s(each.index(), 8);
        let element = builder.ins().iadd(array, offset);
        builder.ins().store(MEMORY, square, element, 0);
        omp.end_loop(each)
    })
}

/// Appends the digits 1, 2 and 3 to `array[0]`, in tasks that a dependence keeps in order.
fn digits(omp: &mut Emitter, array: Value) -> Result<(), Error> {
    let team = omp.parallel(Parallel::new(), &[array])?;
    omp.outline(team, |omp, body| {
        let [number] = body.capture_array()?;
        let single = omp.begin_single(Single::new())?;
        for digit in 1..=3 {
            let updates = Dependence::new(DependenceKind::InOut, number);
            let task = omp.task(Task::new().depend(updates), &[number])?;
            omp.outline(task, |omp, body| {
                update(omp.builder(), body.captures()[0], 10, digit);
                Ok(())
            })?;
        }
        omp.end(single)
    })
}

/// Each thread counts its own iterations. A second team adds the counts to `array[0]`.
fn tally(omp: &mut Emitter, array: Value) -> Result<(), Error> {
    let (_, module) = omp.parts();
    let data = module.declare_anonymous_data(true, false)?;
    let mut zero = DataDescription::new();
    zero.define_zeroinit(8);
    zero.set_align(8);
    module.define_data(data, &zero)?;
    let counter = ThreadPrivate::new(data, 8);

    let team = omp.parallel(Parallel::new().combined(), &[])?;
    omp.outline(team, |omp, _| {
        let mine = omp.thread_private(counter)?;
        let length = omp.builder().ins().iconst(I64, LENGTH as i64);
        let each = omp.begin_for(For::new(length))?;
        update(omp.builder(), mine, 1, 1);
        omp.end_loop(each)
    })?;
    let team = omp.parallel(Parallel::new(), &[array])?;
    omp.outline(team, |omp, body| {
        let mine = omp.thread_private(counter)?;
        let count = omp.builder().ins().load(I64, MEMORY, mine, 0);
        omp.atomic_update(Atomic::new(I64, body.captures()[0]), Operator::Add, count)?;
        Ok(())
    })
}

/// `*address = *address * factor + term`.
fn update(builder: &mut FunctionBuilder, address: Value, factor: i64, term: i64) {
    let old = builder.ins().load(I64, MEMORY, address, 0);
    let scaled = builder.ins().imul_imm_s(old, factor);
    let new = builder.ins().iadd_imm_s(scaled, term);
    builder.ins().store(MEMORY, new, address, 0);
}

fn compile(
    openmp: &mut OpenMp,
    module: &mut JITModule,
    code: fn(&mut Emitter, Value) -> Result<(), Error>,
) -> Result<Kernel, Error> {
    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.push(AbiParam::new(I64));
    let id = module.declare_anonymous_function(&context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let array = builder.block_params(entry)[0];

    let mut state = FunctionState::default();
    code(&mut openmp.emitter(&mut state, &mut builder, module), array)?;
    state.finish()?;

    builder.ins().return_(&[]);
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    openmp.finish(module)?;
    module.finalize_definitions()?;
    // SAFETY: the function takes one address, and stays within the array there.
    Ok(unsafe { std::mem::transmute::<*const u8, Kernel>(module.get_finalized_function(id)) })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = Runtime::load()?.module(JITBuilder::new(default_libcall_names())?)?;
    let mut openmp = OpenMp::default();
    let mut run = |code| {
        let mut array = [0; LENGTH];
        compile(&mut openmp, &mut module, code).map(|kernel| {
            kernel(&mut array);
            array
        })
    };
    assert!(
        run(squares)?
            .into_iter()
            .eq((0..LENGTH as i64).map(|i| i * i))
    );
    assert_eq!(run(digits)?[0], 123);
    assert_eq!(run(tally)?[0], LENGTH as i64);
    println!("The loop, the tasks and the per-thread counters all gave the right result.");
    Ok(())
}

#[test]
fn the_results_are_right() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
