//! OpenMP for any Cranelift compiler or JIT.
//!
//! This crate emits parallel regions, loops, tasks and reductions as Cranelift IR. The code runs on
//! LLVM's libomp, on your own threads, or serially. The crate works beside your own
//! `FunctionBuilder` and `Module`, knows no source language, and has no global state.
//!
//! # Your first parallel loop
//!
//! Three types do the work:
//!
//! - an [`OpenMp`], which you keep beside your `Module`;
//! - a [`FunctionState`], which you keep beside each `FunctionBuilder`;
//! - an [`Emitter`], a short-lived view of all four, whose methods emit the constructs.
//!
//! This program builds a function that sums an array on all cores, and runs it.
//!
//! ```
//! use forklift_codegen::cranelift_codegen::ir::types::{F64, I64};
//! use forklift_codegen::cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData};
//! use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
//! use forklift_codegen::cranelift_module::{Linkage, Module, default_libcall_names};
//! use forklift_codegen::jit::{Runtime, cranelift_jit::JITBuilder};
//! use forklift_codegen::{FunctionState, OpenMp, Operator, ParallelFor};
//!
//! // 1. Any module will do. This one, from the `jit` feature, has libomp loaded.
//! let mut module = Runtime::load()?.module(JITBuilder::new(default_libcall_names())?)?;
//! let mut openmp = OpenMp::default();
//!
//! // 2. Start `sum(array, length)` as you would any function.
//! let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
//! context.func.signature.params = vec![AbiParam::new(I64); 2];
//! context.func.signature.returns = vec![AbiParam::new(F64)];
//! let id = module.declare_function("sum", Linkage::Export, &context.func.signature)?;
//! let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
//! let entry = builder.create_block();
//! builder.append_block_params_for_function_params(entry);
//! builder.switch_to_block(entry);
//! builder.seal_block(entry);
//! let (array, length) = (builder.block_params(entry)[0], builder.block_params(entry)[1]);
//!
//! // 3. Describe the loop: its count, the values that it needs, and a total to add to.
//! let zero = builder.ins().f64const(0.0);
//! let sum = ParallelFor::new(length).capture(&[array]).reduce(Operator::Add, zero);
//!
//! // 4. Its body is your own code, in a function of its own: `sum += array[index]`.
//! let mut state = FunctionState::default();
//! let mut omp = openmp.emitter(&mut state, &mut builder, &mut module);
//! let sum = omp.parallel_for(sum, |omp, each| {
//!     let builder = omp.builder();
//!     let offset = builder.ins().imul_imm_s(each.index(), 8);
//!     let address = builder.ins().iadd(each.captures()[0], offset);
//!     let element = builder.ins().load(F64, MemFlagsData::trusted(), address, 0);
//!     each.accumulate(omp, 0, element)
//! })?;
//!
//! // 5. Finish the function, then the module. Each `finish` checks that nothing was left open.
//! builder.ins().return_(sum.totals());
//! state.finish()?;
//! builder.finalize(module.target_config());
//! module.define_function(id, &mut context)?;
//! openmp.finish(&mut module)?;
//! module.finalize_definitions()?;
//!
//! // SAFETY: this is the signature that step 2 declared.
//! let sum: extern "C" fn(*const f64, usize) -> f64 =
//!     unsafe { std::mem::transmute(module.get_finalized_function(id)) };
//! let numbers: Vec<f64> = (1..=1000).map(f64::from).collect();
//! assert_eq!(sum(numbers.as_ptr(), numbers.len()), 500_500.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For an object file, only step 1 differs. Link the result with `cc x.o -l:libomp.so.5`. To do
//! without libomp, choose another [`Lowering`].
//!
//! # The three shapes of a construct
//!
//! [`parallel_for`](Emitter::parallel_for) is made of smaller constructs, which you can use too.
//!
//! - **One call:** [`barrier`](Emitter::barrier), [`taskwait`](Emitter::taskwait), [`Atomic`]
//!   updates. Your code goes before and after it.
//! - **`begin_` and `end`:** [Loops](Emitter::begin_for), [`single`](Emitter::begin_single),
//!   [`critical`](Emitter::begin_critical). Your code goes between them, in the same function.
//! - **An [`Outlined`] body:** [`parallel`](Emitter::parallel), [`task`](Emitter::task),
//!   [`teams`](Emitter::teams). Your code goes in a new function: in a [closure](Emitter::outline),
//!   or [in your own routine](Emitter::enter).
//!
//! Clauses are builders with defaults, such as [`For`] and [`Task`]. [`Emitter`] lists every
//! construct. Each binds to the team that is running, so it also works in a function that a team
//! calls, or with no team at all.
//!
//! # Sharing variables
//!
//! The emitter sees only values, so your language decides what is shared:
//!
//! | A variable that is | Do this |
//! |---|---|
//! | Shared | Keep it in memory, and capture its address |
//! | Copied in | Capture its value, or for a larger one use [`Task::firstprivate`] |
//! | Private | Declare it in the body |
//! | Reduced | Declare it in the body, and name it in a [`Reduction`] |
//! | Copied out | Store it after [`begin_last`](Emitter::begin_last) |
//!
//! # Mistakes
//!
//! A wrong nesting, an unclosed construct, a value of the wrong type or a token from another
//! function is an [`Error`] that names the construct. The emitter can't see your own branches: none
//! may jump into or out of a construct. To leave early, use [`fail`](Emitter::fail) or
//! [`cancel`](Emitter::cancel).
//!
//! # Further on
//!
//! | For | See |
//! |---|---|
//! | Your own threads, such as a rayon pool | [`threads`] |
//! | OMPT tools, such as profilers | [`Lowering`], [`Location`] |
//! | Faster loops than Cranelift alone makes | `optimise`, [`Hints`] |
//! | Objects with unwind tables and DWARF, compiled on all cores | `object` |
//! | Bounds and steps, triangular nests, tiling, `simd` | [`loops`] |
//! | Storage of run-time size | [`scratch`] |
//! | Finding races and bad addresses at run time | [`sanitise`] |
//! | Devices | [`offload`] |
//!
//! The modules `optimise`, `object` and `jit` are each behind the feature of that name. The
//! Cranelift crates are re-exported, so that your version matches.

#![deny(missing_docs)]

mod emit;
mod error;
#[cfg(feature = "jit")]
pub mod jit;
pub mod loops;
pub mod offload;
pub mod sanitise;
pub mod scratch;
mod singleton;

pub use emit::*;
pub use error::{Construct, Error};
#[cfg(feature = "object")]
#[doc(inline)]
pub use forklift_object as object;
#[cfg(feature = "optimise")]
#[doc(inline)]
pub use forklift_optimise as optimise;
#[doc(inline)]
pub use forklift_optimise::{
    Access, Assume, Callee, DataHints, Definition, FloatEnvironment, Hints, Inlining, LoopHints,
    Pointer, SymbolHints, Unroll,
};
#[doc(inline)]
pub use forklift_threads as threads;
pub use {cranelift_codegen, cranelift_frontend, cranelift_module};
