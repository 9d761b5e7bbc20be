//! What kernels import, defined in CLIF for one [`Plan`]: the lowering's hooks, OpenMP's routines,
//! and the parts of the C library that need the runtime.

mod allocator;
mod heap;
mod output;
mod reduce;
mod routines;
mod team;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{
    Function, InstBuilder, MemFlagsData, Signature, Type, UserFuncName, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataId, FuncId, Linkage, Module};
use forklift_spirv::{Intrinsic, Program};

use super::names::hook_named;
use super::plan::Plan;
use super::source::Source;
use crate::error::Result;
use crate::offload::call_import;
use crate::offload::indirect::{LOOKUP, PAIR_SUFFIX, look_up_among};
use crate::{Definition, Emitter, FunctionState, Hints, Lowering, OpenMp};

const ALIGNED: MemFlagsData = MemFlagsData::trusted();

/// The data that the routines of all a unit's kernels use.
#[derive(Clone, Copy)]
pub struct Shared {
    /// In each work-group: what the program has said about its teams.
    controls: DataId,
    /// In each work-group: a reduction's result for each subgroup.
    partials: DataId,
    formats: output::Formats,
}

impl Shared {
    pub fn describe_to(&self, program: &mut Program) {
        program.team_data(self.controls, team::CONTROLS_SIZE, 4);
        program.team_data(self.partials, reduce::PARTIALS_SIZE, 8);
    }
}

/// Readies a source's own functions for the routines, once for all its kernels.
pub fn prepare(source: &mut Source) -> Result<Shared> {
    output::split_variadic_calls(source)?;
    heap::drop_host_routines(source);
    Ok(Shared {
        controls: source.module.declare_anonymous_data(true, false)?,
        partials: source.module.declare_anonymous_data(true, false)?,
        formats: output::Formats::define(source)?,
    })
}

/// The definition of an imported function, if it is one of ours.
pub fn define(
    source: &mut Source,
    shared: &Shared,
    plan: Plan,
    id: FuncId,
) -> Result<Option<Definition>> {
    let name = source.name(id).to_owned();
    let signature = source
        .module
        .declarations()
        .get_function_decl(id)
        .signature
        .clone();
    let library = Library {
        plan,
        shared: *shared,
    };
    let pairs = if name == LOOKUP {
        indirect_pairs(source)
    } else {
        Vec::new()
    };
    let function = build(&mut source.module, id, signature, |omp, parameters| {
        match hook_named(&name) {
            Some(hook) => library.hook(omp, hook, parameters),
            None if name == LOOKUP => {
                Ok(Outcome::Returns(look_up_among(omp, &pairs, parameters[0])))
            }
            None if name.starts_with(output::PREFIX) => output::one_call(omp, &name, parameters),
            // A program may declare a routine in any way, and then gets it only if it makes sense.
            None if parameters.iter().any(|&it| !type_of(omp, it).is_int()) => Ok(Outcome::Unknown),
            None => library.routine(omp, &name, parameters),
        }
    })?;
    Ok(function.map(|function| Definition::new(id, function, Hints::default())))
}

fn indirect_pairs(source: &Source) -> Vec<DataId> {
    let data = source.module.declarations().get_data_objects();
    let pairs = data.filter(|it| {
        it.1.name
            .as_ref()
            .is_some_and(|it| it.ends_with(PAIR_SUFFIX))
    });
    pairs.map(|it| it.0).collect()
}

#[derive(Clone, Copy)]
struct Library {
    plan: Plan,
    shared: Shared,
}

/// How a routine's body ends.
enum Outcome {
    /// With this integer, which is converted to the declared type.
    Returns(Value),
    /// With nothing, or with zero if it is declared with a result.
    Done,
    /// There is no such routine.
    Unknown,
}

fn build(
    module: &mut dyn Module,
    id: FuncId,
    signature: Signature,
    body: impl FnOnce(&mut Emitter, &[Value]) -> Result<Outcome>,
) -> Result<Option<Function>> {
    let results: Vec<Type> = signature.returns.iter().map(|it| it.value_type).collect();
    if results.iter().any(|ty| !ty.is_int()) {
        return Ok(None);
    }
    let mut function = Function::with_name_signature(UserFuncName::user(0, id.as_u32()), signature);
    let (mut openmp, mut state) = (OpenMp::new(Lowering::Gpu), FunctionState::default());
    let mut variables = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut variables);
    let omp = &mut openmp.emitter(&mut state, &mut builder, module);
    let parameters = omp.open_entry();
    let result = match body(omp, &parameters)? {
        Outcome::Returns(result) => result,
        Outcome::Done => omp.int(0),
        Outcome::Unknown => return Ok(None),
    };
    let results: Vec<Value> = results
        .into_iter()
        .map(|ty| resize(omp, result, ty))
        .collect();
    builder.ins().return_(&results);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    Ok(Some(function))
}

fn type_of(omp: &Emitter, value: Value) -> Type {
    omp.builder.func.dfg.value_type(value)
}

/// Converts a signed integer.
fn resize(omp: &mut Emitter, value: Value, ty: Type) -> Value {
    match type_of(omp, value).bits().cmp(&ty.bits()) {
        std::cmp::Ordering::Less => omp.ins().sextend(ty, value),
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Greater => omp.ins().ireduce(ty, value),
    }
}

fn query(omp: &mut Emitter, intrinsic: Intrinsic) -> Result<Value> {
    Ok(call_import(omp, &intrinsic.name(), &[], &[I32])?[0])
}

fn group_barrier(omp: &mut Emitter) -> Result<()> {
    call_import(omp, &Intrinsic::Barrier.name(), &[], &[]).map(drop)
}

/// The address of data that the runtime defines.
fn builtin(omp: &mut Emitter, name: &str) -> Result<Value> {
    let data = omp
        .module
        .declare_data(name, Linkage::Import, true, false)?;
    Ok(omp.data_address(data))
}

fn field(omp: &mut Emitter, record: Value, offset: usize) -> Value {
    omp.ins().iadd_imm_s(record, offset as i64)
}
