//! The calls for targets that cannot run here, checked against their conventions.

use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{Function, InstructionData, Type};
use cranelift_codegen::{isa, settings};
use cranelift_module::{Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{LOWERINGS, Outcome, build, define};

const TARGETS: [&str; 5] = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
];

fn module_for(target: &str) -> Outcome<ObjectModule> {
    use settings::Configurable;
    let mut flags = settings::builder();
    flags.set(
        "is_pic",
        if target.contains("windows") {
            "false"
        } else {
            "true"
        },
    )?;
    let isa = isa::lookup_by_name(target)?.finish(settings::Flags::new(flags))?;
    Ok(ObjectModule::new(ObjectBuilder::new(
        isa,
        "test",
        default_libcall_names(),
    )?))
}

/// The types of the arguments of the function's first call.
fn first_call(function: &Function) -> Vec<Type> {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let mut insts = layout.blocks().flat_map(|block| layout.block_insts(block));
    let call = insts.find(|&inst| matches!(dfg.insts[inst], InstructionData::Call { .. }));
    let arguments = call.iter().flat_map(|&call| dfg.inst_args(call));
    arguments
        .map(|&argument| dfg.value_type(argument))
        .collect()
}

#[test]
fn the_fork_passes_its_variable_arguments_as_each_target_wants() -> Outcome {
    let fixed = [I64, I32, I64];
    // On x86-64 System V the stub gets its target too. On Apple's arm64 five words fill registers.
    let rest: [&[Type]; 5] = [&[I64, F64], &[I64], &[I64, F64], &[I64; 6], &[I64]];
    for (target, rest) in TARGETS.into_iter().zip(rest) {
        let mut openmp = OpenMp::new(Lowering::RuntimeCalls);
        let main = build(&mut openmp, &mut module_for(target)?, |omp, cells| {
            omp.in_team(cells, |_, _| Ok(()))
        })?;
        assert_eq!(
            first_call(&main.function),
            [&fixed, rest].concat(),
            "{target}"
        );
    }
    Ok(())
}

#[test]
fn every_lowering_compiles_for_every_target() -> Outcome {
    for (target, lowering) in TARGETS.iter().flat_map(|it| LOWERINGS.map(|way| (it, way))) {
        let (mut module, mut openmp) = (module_for(target)?, OpenMp::new(lowering));
        let main = build(&mut openmp, &mut module, |omp, count| {
            let clauses = ParallelFor::new(count).schedule(Schedule::Dynamic);
            let sum = omp.parallel_for(clauses.reduce(Operator::Add, count), |omp, each| {
                let locked = omp.begin_critical("name", None)?;
                omp.spawn(Task::new(), each.index(), |_, _| Ok(()))?;
                omp.end(locked)
            });
            sum.map(drop)
        })?;
        define(&mut module, main)?;
        openmp.finish(&mut module)?;
        let has_libomp = module.get_name("__kmpc_fork_call").is_some();
        assert_eq!(has_libomp, crate::harness::ON_LIBOMP.contains(&lowering));
        module.finish().emit()?;
    }
    Ok(())
}
