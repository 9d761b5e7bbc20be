//! The pinned register, which here holds the address of the cells, in bodies and callbacks.

use std::alloc::Layout;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, AtomicRmwOp, InstBuilder, MemFlagsData};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{FuncId, default_libcall_names};
use forklift_codegen::jit::cranelift_jit::{JITBuilder, JITModule};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{Outcome, Program, Result, build, with_flags};

const PINNED: &[(&str, &str)] = &[("enable_pinned_reg", "true")];

/// Runs `body` in a team, which has only the register to find the cells by.
fn run(body: impl Program, judge: impl Fn(&[i64], i64)) -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let (callers, nothing) = (omp.ins().get_pinned_reg(I64), omp.int(0));
        omp.ins().set_pinned_reg(cells);
        omp.in_team(nothing, &body)?;
        count(omp, 0)?;
        omp.ins().set_pinned_reg(callers);
        Ok(())
    };
    with_flags(PINNED).run(program, |cells, threads| {
        assert_eq!(cells[0], 1, "the parent keeps the register");
        judge(cells, threads)
    })
}

fn count(omp: &mut Emitter, place: i64) -> Result {
    let cells = omp.ins().get_pinned_reg(I64);
    omp.bump(cells, place).map(drop)
}

/// A callback that ignores its addresses, and counts its calls in the cell at `place`.
fn counter(omp: &mut Emitter, parameters: usize, place: i64) -> Result<FuncId> {
    let (_, module) = omp.parts();
    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params = vec![AbiParam::new(I64); parameters];
    let id = module.declare_anonymous_function(&context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let (cells, one) = (
        builder.ins().get_pinned_reg(I64),
        builder.ins().iconst(I64, 1),
    );
    let cell = builder.ins().iadd_imm_s(cells, 8 * place);
    (builder.ins()).atomic_rmw(I64, MemFlagsData::trusted(), AtomicRmwOp::Add, cell, one);
    builder.ins().return_(&[]);
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    Ok(id)
}

#[test]
fn it_reaches_teams_and_tasks() -> Outcome {
    let body = |omp: &mut Emitter, nothing| {
        omp.spawn(Task::new(), nothing, |omp, _| count(omp, 1))?;
        count(omp, 2)
    };
    run(body, |cells, threads| assert_eq!(cells[1..3], [threads; 2]))
}

#[test]
fn it_reaches_the_copiers_and_destructors_of_tasks() -> Outcome {
    let body = |omp: &mut Emitter, _| {
        let object = Object::new(omp.local(1), Layout::new::<i64>())
            .copier(counter(omp, 2, 1)?)
            .destructor(counter(omp, 1, 2)?);
        let (four, task) = (omp.int(4), Task::new().firstprivate(object));
        let tasks = omp.taskloop(Taskloop::new(four, task).num_tasks(four), &[])?;
        omp.outline(tasks, |_, _| Ok(()))
    };
    run(body, |cells, threads| {
        assert!(cells[1] >= 4 * threads);
        assert_eq!(cells[1], cells[2]);
    })
}

#[test]
fn it_reaches_combiners_and_the_copiers_of_single() -> Outcome {
    let body = |omp: &mut Emitter, _| {
        let (layout, mine, cells) = (
            Layout::new::<i64>(),
            omp.local(1),
            omp.ins().get_pinned_reg(I64),
        );
        let copied = Object::new(mine, layout).copier(counter(omp, 2, 1)?);
        let single = omp.begin_single(Single::new().copyprivate(copied))?;
        omp.end(single)?;

        let (reducer, total) = (
            Reducer::custom(layout, counter(omp, 2, 2)?),
            omp.cell(cells, 9),
        );
        let scope = omp.begin_scope(Scope::new().reduce(Reduction::new(reducer, mine, total)))?;
        omp.end(scope)?;

        let reducer = Reducer::custom(layout, counter(omp, 2, 3)?).initialiser(counter(omp, 2, 4)?);
        let group = omp.begin_taskgroup(Taskgroup::new().reduce(reducer, mine))?;
        omp.end(group)
    };
    run(body, |cells, threads| {
        assert_eq!(cells[1..3], [threads - 1, threads]);
        assert_eq!(cells[3], cells[4], "each copy of the group's is combined");
    })
}

#[test]
fn a_callback_that_libomp_would_call_without_it_is_refused() -> Outcome {
    let mut module = JITModule::new(JITBuilder::with_flags(PINNED, default_libcall_names())?);
    let built = build(&mut OpenMp::default(), &mut module, |omp, _| {
        let data = omp.parts().1.declare_anonymous_data(true, false)?;
        let variable = ThreadPrivate::new(data, 8).constructor(counter(omp, 1, 0)?);
        omp.thread_private(variable).map(drop)
    });
    assert_eq!(
        built.expect_err("it is refused").to_string(),
        "the constructor of `threadprivate` must be imported, as it gets no pinned register"
    );
    Ok(())
}
