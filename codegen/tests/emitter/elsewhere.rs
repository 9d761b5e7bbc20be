//! The harness's programs as code that cannot run here.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::{Context, settings, verify_function};
use cranelift_module::default_libcall_names;
use forklift_codegen::jit::cranelift_jit::{JITBuilder, JITModule};
use forklift_codegen::{Definition, Error, Lowering, OpenMp};
use target_lexicon::Triple;

use crate::harness::{Outcome, Program, Result, build};

/// The workspace's Cranelift has the first two. `make cranelifts` builds one with all four.
const ARCHITECTURES: [&str; 4] = ["x86_64", "aarch64", "riscv64gc", "s390x"];

/// The program's functions. Their module only holds declarations, so `isa` may be foreign.
fn functions(
    isa: OwnedTargetIsa,
    lowering: Lowering,
    program: &impl Program,
) -> Result<Vec<Definition>> {
    let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
    let mut openmp = OpenMp::new(lowering);
    let main = build(&mut openmp, &mut module, program)?;
    Ok(openmp
        .take_definitions()
        .into_iter()
        .chain([main])
        .collect())
}

fn default_flags() -> settings::Flags {
    settings::Flags::new(settings::builder())
}

/// Compiles the serial lowering with each of Cranelift's other back ends.
pub fn compile_for_other_architectures(program: &impl Program) -> Outcome {
    for name in ARCHITECTURES {
        let triple: Triple = format!("{name}-unknown-linux-gnu").parse()?;
        let is_foreign = triple.architecture != Triple::host().architecture;
        let Some(target) = isa::lookup(triple).ok().filter(|_| is_foreign) else {
            continue;
        };
        println!("Serial for {name}");
        let isa = target.finish(default_flags())?;
        for definition in functions(isa.clone(), Lowering::Serial, program)? {
            let mut context = Context::for_function(definition.function);
            let compiled = context.compile(&*isa, &mut ControlPlane::default());
            compiled.map_err(|error| error.inner)?;
        }
    }
    Ok(())
}

/// Checks that the lowering for GPUs gives valid CLIF, or says that it lacks a construct.
pub fn emit_for_a_gpu(program: &impl Program) -> Outcome {
    println!("Gpu");
    let isa = cranelift_native::builder()?.finish(default_flags())?;
    match functions(isa.clone(), Lowering::Gpu, program) {
        Err(Error::Unsupported { .. }) => Ok(()),
        built => Ok((built?.iter()).try_for_each(|it| verify_function(&it.function, &*isa))?),
    }
}
