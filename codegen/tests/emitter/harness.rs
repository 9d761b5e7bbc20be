//! Builds a function in every lowering, and runs it from a JIT, from an optimised object and from
//! a plain one of `cranelift-object`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};
use forklift_codegen::jit::{Runtime, cranelift_jit::JITBuilder};
use forklift_codegen::threads::Threads;
use forklift_codegen::{Definition, Emitter, Error, FunctionState, Hints, Lowering, OpenMp};

#[cfg(feature = "object")]
pub use crate::objects::{linked, object_for};

pub type Result<T = ()> = std::result::Result<T, Error>;
pub type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The code of a program, given the address of its cells.
pub trait Program: Fn(&mut Emitter, Value) -> Result {}
impl<F: Fn(&mut Emitter, Value) -> Result> Program for F {}

pub type Main = extern "C" fn(*mut i64);

pub const ON_LIBOMP: [Lowering; 2] = [Lowering::Tuned, Lowering::RuntimeCalls];
pub const THREADED: [Lowering; 3] = [
    Lowering::Tuned,
    Lowering::RuntimeCalls,
    Lowering::HostThreads,
];
pub const LOWERINGS: [Lowering; 4] = [
    Lowering::Tuned,
    Lowering::RuntimeCalls,
    Lowering::HostThreads,
    Lowering::Serial,
];
/// libomp reduces in one way for each: alone, with atomics or a lock, and in a tree.
const TEAM_SIZES: [i32; 3] = [1, 2, 7];
const CELLS: usize = 1024;

/// The size of a team on the host's threads, unless it asks for another.
static HOST_TEAM_SIZE: AtomicUsize = AtomicUsize::new(1);

pub static THREADS: Threads = Threads::new(|team| {
    let count = team.wanted().unwrap_or(HOST_TEAM_SIZE.load(Relaxed));
    std::thread::scope(|scope| {
        for index in 0..count {
            scope.spawn(move || team.run(index, count));
        }
    });
});

pub fn runtime() -> Runtime {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    *RUNTIME.get_or_init(|| {
        for (name, value) in [
            ("OMP_CANCELLATION", "true"),
            ("OMP_WAIT_POLICY", "passive"),
            ("OMP_SCHEDULE", "nonmonotonic:dynamic,2"),
            ("KMP_TEAMS_THREAD_LIMIT", "64"),
        ] {
            // SAFETY: only libomp reads the environment without Rust's lock, and it is not loaded.
            unsafe { std::env::set_var(name, value) };
        }
        Runtime::load().expect("libomp is installed")
    })
}

/// libomp reads freed memory after a thread that has made tasks ends, as each test's thread does.
fn on_lasting_thread(job: impl FnOnce() -> Vec<i64> + Send + 'static) -> Vec<i64> {
    static JOBS: OnceLock<Sender<Box<dyn FnOnce() + Send>>> = OnceLock::new();
    let jobs = JOBS.get_or_init(|| {
        let (jobs, queue) = channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(|| queue.into_iter().for_each(|job| job()));
        jobs
    });
    let (answer, result) = channel();
    (jobs.send(Box::new(move || drop(answer.send(job()))))).expect("the thread lasts");
    (result.recv_timeout(Duration::from_secs(120))).expect("no program hangs")
}

/// Builds `main(cells)`.
pub fn build(
    openmp: &mut OpenMp,
    module: &mut dyn Module,
    program: impl FnOnce(&mut Emitter, Value) -> Result,
) -> Result<Definition> {
    let mut function = Function::new();
    function.signature = module.make_signature();
    function.signature.params.push(AbiParam::new(I64));
    let id = module.declare_function("program", Linkage::Export, &function.signature)?;
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let cells = builder.block_params(entry)[0];

    let (mut state, mut hints) = (FunctionState::default(), Hints::default());
    let omp = openmp.emitter(&mut state, &mut builder, module);
    program(&mut omp.with_hints(&mut hints), cells)?;
    builder.ins().return_(&[]);
    state.finish()?;
    builder.finalize(module.target_config());
    Ok(Definition::new(id, function, hints))
}

/// For a release of Cranelift without `cranelift-object`, another module to build in.
#[cfg(not(feature = "object"))]
pub fn object_for(_host: target_lexicon::Triple) -> impl Module {
    let builder = JITBuilder::new(default_libcall_names()).expect("the host is supported");
    forklift_codegen::jit::cranelift_jit::JITModule::new(builder)
}

pub fn define(module: &mut dyn Module, definition: Definition) -> Result<FuncId> {
    let mut context = module.make_context();
    context.func = definition.function;
    module.define_function(definition.id, &mut context)?;
    Ok(definition.id)
}

fn from_jit(
    lowering: Lowering,
    flags: &[(&str, &str)],
    program: &impl Program,
    run: impl Fn(Main),
) -> Outcome {
    let mut builder = JITBuilder::with_flags(flags, default_libcall_names())?;
    builder.symbols([THREADS.symbol()]);
    let mut module = runtime().module(builder)?;
    let mut openmp = OpenMp::new(lowering);
    let main = build(&mut openmp, &mut module, program)?;
    let main = define(&mut module, main)?;
    openmp.finish(&mut module)?;
    module.finalize_definitions()?;
    // SAFETY: `build` gave it this signature.
    run(unsafe { std::mem::transmute::<*const u8, Main>(module.get_finalized_function(main)) });
    Ok(())
}

/// The lowerings and the modules that a program runs in.
pub struct Ways {
    lowerings: Vec<Lowering>,
    /// Those that must say that they do not support it.
    refusing: Vec<Lowering>,
    /// Cranelift's settings. With any, the program runs only from a JIT.
    flags: &'static [(&'static str, &'static str)],
}

pub fn only(lowerings: &[Lowering]) -> Ways {
    Ways {
        lowerings: lowerings.to_vec(),
        refusing: Vec::new(),
        flags: &[],
    }
}

/// Every lowering, of which that on the host's threads refuses the program.
pub fn refused_on_host_threads() -> Ways {
    Ways {
        refusing: vec![Lowering::HostThreads],
        ..only(&LOWERINGS)
    }
}

pub fn with_flags(flags: &'static [(&'static str, &'static str)]) -> Ways {
    Ways {
        flags,
        ..only(&LOWERINGS)
    }
}

impl Ways {
    /// Runs `program` on zeroed cells, and shows them to `judge` with the team's size.
    pub fn run(&self, program: impl Program, judge: impl Fn(&[i64], i64)) -> Outcome {
        for &lowering in &self.lowerings {
            let run = |main: Main| {
                let sizes = if lowering == Lowering::Serial {
                    &[1][..]
                } else {
                    &TEAM_SIZES
                };
                for &threads in sizes {
                    println!("{lowering:?} with {threads} threads");
                    judge(&cells_after(main, threads), threads.into());
                }
            };
            let from_jit = from_jit(lowering, self.flags, &program, run);
            if self.refusing.contains(&lowering) {
                let error = from_jit.expect_err("the lowering refuses it");
                assert!(matches!(
                    error.downcast_ref(),
                    Some(Error::Unsupported { .. })
                ));
                continue;
            }
            from_jit?;
            if lowering == Lowering::Serial && self.flags.is_empty() {
                crate::elsewhere::compile_for_other_architectures(&program)?;
                crate::elsewhere::emit_for_a_gpu(&program)?;
            }
            #[cfg(feature = "object")]
            if self.flags.is_empty() {
                crate::objects::run_both(lowering, &program, run)?;
            }
        }
        Ok(())
    }

    /// Checks that `program` leaves `expected` in the first cells, and nothing in the others.
    pub fn expect(
        &self,
        expected: impl IntoIterator<Item = i64>,
        program: impl Program,
    ) -> Outcome {
        let expected: Vec<i64> = expected.into_iter().collect();
        self.run(program, |cells, _| {
            let (used, rest) = cells.split_at(expected.len());
            assert_eq!(used, expected);
            assert!(rest.iter().all(|&cell| cell == 0));
        })
    }
}

fn cells_after(main: Main, threads: i32) -> Vec<i64> {
    let routine = runtime()
        .symbol("omp_set_num_threads")
        .expect("libomp has it");
    // SAFETY: OpenMP gives it this signature.
    let set_num_threads = unsafe { std::mem::transmute::<*const u8, extern "C" fn(i32)>(routine) };
    on_lasting_thread(move || {
        let mut cells = vec![0; CELLS];
        set_num_threads(threads);
        HOST_TEAM_SIZE.store(threads as usize, Relaxed);
        main(cells.as_mut_ptr());
        cells
    })
}

/// [`Ways::run`] in every lowering.
pub fn run(program: impl Program, judge: impl Fn(&[i64], i64)) -> Outcome {
    only(&LOWERINGS).run(program, judge)
}

/// [`Ways::expect`] in every lowering.
pub fn expect(expected: impl IntoIterator<Item = i64>, program: impl Program) -> Outcome {
    only(&LOWERINGS).expect(expected, program)
}
