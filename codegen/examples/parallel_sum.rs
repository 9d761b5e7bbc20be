//! From CLIF to an object, which is linked with libomp and run: a sum of squares on all cores.

use std::process::Command;

use forklift_codegen::cranelift_codegen::ir::types::{I32, I64};
use forklift_codegen::cranelift_codegen::ir::{
    AbiParam, Function, InstBuilder, Value, condcodes::IntCC,
};
use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use forklift_codegen::cranelift_module::{Linkage, Module};
use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::{
    Definition, Emitter, Error, FunctionState, Hints, OpenMp, Operator, ParallelFor,
};
use target_lexicon::Triple;

const COUNT: i64 = 1_000_000;

/// The sum of the squares of `0..count`. This is all of the OpenMP.
fn sum_squares(omp: &mut Emitter, count: Value) -> Result<Value, Error> {
    let zero = omp.builder().ins().iconst(I64, 0);
    let sum = ParallelFor::new(count).reduce(Operator::Add, zero);
    let sum = omp.parallel_for(sum, |omp, each| {
        let square = omp.builder().ins().imul(each.index(), each.index());
        each.accumulate(omp, 0, square)
    })?;
    Ok(sum.totals()[0])
}

/// Builds a `main` that exits with 0 if the sum is `expected`.
fn main_function(
    openmp: &mut OpenMp,
    module: &mut dyn Module,
    expected: i64,
) -> Result<Definition, Error> {
    let (mut function, mut context) = (Function::new(), FunctionBuilderContext::new());
    function.signature = module.make_signature();
    function.signature.returns.push(AbiParam::new(I32));
    let id = module.declare_function("main", Linkage::Export, &function.signature)?;
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    builder.seal_block(entry);

    let (mut state, count) = (FunctionState::default(), builder.ins().iconst(I64, COUNT));
    let sum = sum_squares(&mut openmp.emitter(&mut state, &mut builder, module), count)?;
    state.finish()?;

    let is_wrong = builder.ins().icmp_imm_s(IntCC::NotEqual, sum, expected);
    let status = builder.ins().uextend(I32, is_wrong);
    builder.ins().return_(&[status]);
    builder.finalize(module.target_config());
    Ok(Definition::new(id, function, Hints::default()))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let expected = (0..COUNT).map(|number| number * number).sum();
    // Any `Module` would do, such as `cranelift_object::ObjectModule`.
    let mut object = ObjectFile::new("parallel_sum", Settings::new(Triple::host()))?;
    let mut openmp = OpenMp::default();
    let main = main_function(&mut openmp, &mut object, expected)?;
    object.define(main);
    openmp.finish(&mut object)?;

    let folder = tempfile::tempdir()?;
    let [object_path, program] = ["sum.o", "sum"].map(|name| folder.path().join(name));
    std::fs::write(&object_path, object.finish(None)?.bytes)?;
    let mut link = Command::new("cc");
    link.arg(object_path)
        .arg("-l:libomp.so.5")
        .arg("-o")
        .arg(&program);
    assert!(link.status()?.success(), "linking needs libomp");
    assert!(
        Command::new(program).status()?.success(),
        "the sum is wrong"
    );
    println!("The squares below {COUNT} add up to {expected}.");
    Ok(())
}

#[test]
fn the_sum_is_right() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
