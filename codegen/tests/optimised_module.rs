//! `Optimised` around `cranelift-jit`, for a host that knows nothing of the optimiser.

use std::mem;

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, ModuleError, default_libcall_names};
use forklift_codegen::optimise::{Optimised, Pass, Passes};
use forklift_codegen::{Definition, Hints};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Jit = Optimised<JITModule>;

const LEVELS: [&str; 3] = ["none", "speed", "speed_and_size"];

fn jit(level: &str) -> Result<Jit> {
    let builder = JITBuilder::with_flags(&[("opt_level", level)], default_libcall_names())?;
    Ok(Optimised::new(JITModule::new(builder)))
}

/// Declares and builds a function from one `i64` to another.
fn build(
    module: &mut Jit,
    name: &str,
    linkage: Linkage,
    body: impl FnOnce(&mut Jit, &mut FunctionBuilder, Value) -> Value,
) -> Result<(FuncId, Context)> {
    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.push(AbiParam::new(I64));
    context.func.signature.returns.push(AbiParam::new(I64));
    let id = module.declare_function(name, linkage, &context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let argument = builder.block_params(entry)[0];
    let result = body(module, &mut builder, argument);
    builder.ins().return_(&[result]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    Ok((id, context))
}

fn triple(module: &mut Jit, linkage: Linkage) -> Result<(FuncId, Context)> {
    build(module, "triple", linkage, |_, builder, number| {
        builder.ins().imul_imm_s(number, 3)
    })
}

/// A function that adds 1 to what `callee` returns.
fn successor_of(module: &mut Jit, callee: FuncId) -> Result<(FuncId, Context)> {
    let name = format!("after_{callee}");
    build(module, &name, Linkage::Local, |module, builder, number| {
        let callee = module.declare_func_in_func(callee, builder.func);
        let call = builder.ins().call(callee, &[number]);
        let result = builder.inst_results(call)[0];
        builder.ins().iadd_imm_s(result, 1)
    })
}

/// Defines a function, and returns how many calls its code has.
fn define(module: &mut Jit, (id, mut context): (FuncId, Context)) -> Result<usize> {
    module.define_function(id, &mut context)?;
    let code = context.compiled_code().ok_or("the context has no code")?;
    Ok(code.buffer.relocs().len())
}

fn call(module: &mut Jit, id: FuncId, argument: i64) -> Result<i64> {
    module.finalize_definitions()?;
    // SAFETY: `build` gave it this signature.
    let code: extern "C" fn(i64) -> i64 =
        unsafe { mem::transmute(module.get_finalized_function(id)) };
    Ok(code(argument))
}

/// The sum of 100 numbers, which a loop without hints loads from its argument.
fn sum(_: &mut Jit, builder: &mut FunctionBuilder, array: Value) -> Value {
    let [body, exit] = [(); 2].map(|()| builder.create_block());
    let [offset, total] = [I64, I32].map(|ty| builder.append_block_param(body, ty));
    let start = [I64, I32].map(|ty| builder.ins().iconst(ty, 0).into());
    builder.ins().jump(body, &start);
    builder.switch_to_block(body);
    let address = builder.ins().iadd(array, offset);
    let number = builder.ins().load(I32, MemFlagsData::trusted(), address, 0);
    let total = builder.ins().iadd(total, number);
    let offset = builder.ins().iadd_imm_s(offset, 4);
    let more = builder.ins().icmp_imm_s(IntCC::SignedLessThan, offset, 400);
    (builder.ins()).brif(more, body, &[offset.into(), total.into()], exit, &[]);
    builder.switch_to_block(exit);
    builder.ins().sextend(I64, total)
}

#[test]
fn a_loop_is_vectorised_to_the_same_code_at_every_level() -> Result {
    let numbers: Vec<i32> = (1..=100).collect();
    let mut codes = Vec::new();
    for level in LEVELS {
        let module = &mut jit(level)?;
        let (id, mut context) = build(module, "sum", Linkage::Export, sum)?;
        module.define_function(id, &mut context)?;
        codes.extend(
            context
                .compiled_code()
                .map(|code| code.code_buffer().to_vec()),
        );
        assert_eq!(call(module, id, numbers.as_ptr() as i64)?, 5050);
        let remarks = module.take_remarks();
        let vectorised = remarks
            .iter()
            .any(|it| it.pass == Pass::Vectorise && it.applied);
        assert!(vectorised, "{remarks:?}");
    }
    assert!(codes[0] == codes[1] && codes[0] == codes[2]);
    Ok(())
}

#[test]
fn leaves_are_linked_at_any_time_unless_nans_must_be_canonical() -> Result {
    let numbers: Vec<i32> = (1..=100).collect();
    for is_canonical in [false, true] {
        let flags = [("enable_nan_canonicalization", &*is_canonical.to_string())];
        let builder = JITBuilder::with_flags(&flags, default_libcall_names())?;
        let module = &mut Optimised::new(JITModule::new(builder));
        for name in ["first", "second"] {
            let (id, mut context) = build(module, name, Linkage::Export, sum)?;
            module.define_function(id, &mut context)?;
            assert_eq!(call(module, id, numbers.as_ptr() as i64)?, 5050);
            let has_leaf = cfg!(target_arch = "x86_64") && !is_canonical;
            assert_eq!(module.take_leaves().len(), usize::from(has_leaf));
        }
    }
    Ok(())
}

#[test]
fn a_counter_wraps_if_it_can_step_over_its_bound() -> Result {
    // The bytes that `do i += 7 while (i < bound)` passes through, added up. Near 255 it wraps.
    let expected = |start: u8, bound: u8| {
        let values = std::iter::successors(Some(start), |it| Some(it.wrapping_add(7)));
        let passing = values.skip(1).take_while(|&value| value < bound);
        passing.fold(i64::from(start), |total, value| total + i64::from(value))
    };
    for bound in [200, 248, 249, 250, 255] {
        let module = &mut jit("none")?;
        let function = build(module, "walk", Linkage::Export, |_, builder, start| {
            let [body, exit] = [(); 2].map(|()| builder.create_block());
            let [counter, total] = [I8, I64].map(|ty| builder.append_block_param(body, ty));
            let first = [
                builder.ins().ireduce(I8, start),
                builder.ins().iconst(I64, 0),
            ];
            builder.ins().jump(body, &first.map(Into::into));
            builder.switch_to_block(body);
            let wide = builder.ins().uextend(I64, counter);
            let total = builder.ins().iadd(total, wide);
            let next = builder.ins().iadd_imm_s(counter, 7);
            let more = (builder.ins()).icmp_imm_u(IntCC::UnsignedLessThan, next, i64::from(bound));
            (builder.ins()).brif(more, body, &[next.into(), total.into()], exit, &[]);
            builder.switch_to_block(exit);
            total
        })?;
        let id = function.0;
        define(module, function)?;
        for start in 0..=255 {
            assert_eq!(
                call(module, id, start.into())?,
                expected(start, bound),
                "{start} to {bound}"
            );
        }
    }
    Ok(())
}

#[test]
fn earlier_functions_are_inlined_with_their_own_callees() -> Result {
    for level in LEVELS {
        let module = &mut jit(level)?;
        let first = triple(module, Linkage::Local)?;
        let second = successor_of(module, first.0)?;
        let third = successor_of(module, second.0)?;
        let ids = [first.0, second.0, third.0];
        for function in [first, second, third] {
            assert_eq!(define(module, function)?, 0);
        }
        for (id, expected) in ids.into_iter().zip([30, 31, 32]) {
            assert_eq!(call(module, id, 10)?, expected);
        }
    }
    Ok(())
}

#[test]
fn a_call_stays_if_its_callee_is_later_or_replaceable_or_inlining_is_off() -> Result {
    let mut no_inlining = Passes::default();
    no_inlining.set(Pass::Inline, false);
    for (is_later, linkage, passes) in [
        (true, Linkage::Local, Passes::default()),
        (false, Linkage::Preemptible, Passes::default()),
        (false, Linkage::Local, no_inlining),
    ] {
        let module = &mut jit("speed")?.with_passes(passes);
        let callee = triple(module, linkage)?;
        let caller = successor_of(module, callee.0)?;
        let id = caller.0;
        let mut functions = [callee, caller];
        functions.rotate_left(is_later.into());
        let [first, second] = functions;
        assert_eq!(define(module, first)? + define(module, second)?, 1);
        assert_eq!(call(module, id, 10)?, 31);
    }
    Ok(())
}

#[test]
fn functions_defined_together_are_inlined_in_any_order() -> Result {
    let module = &mut jit("speed")?;
    // Nothing defines this import, so a call to it could not be finalised.
    let callee = triple(module, Linkage::Import)?;
    let caller = successor_of(module, callee.0)?;
    let id = caller.0;
    let definition =
        |(id, context): (_, Context)| Definition::new(id, context.func, Hints::default());
    module.define_all([caller, callee].map(definition))?;
    assert_eq!(call(module, id, 10)?, 31);
    Ok(())
}

#[test]
fn mistakes_get_the_usual_errors() -> Result {
    for level in LEVELS {
        let module = &mut jit(level)?;
        let (id, mut context) = triple(module, Linkage::Import)?;
        let outcome = module.define_function(id, &mut context);
        assert!(matches!(
            outcome,
            Err(ModuleError::InvalidImportDefinition(_))
        ));

        let (id, mut context) = triple(module, Linkage::Local)?;
        let mut invalid = Context::for_function(context.func.clone());
        invalid.func.signature.returns.clear();
        let outcome = module.define_function(id, &mut invalid);
        assert!(matches!(outcome, Err(ModuleError::Compilation(_))));
        assert!(invalid.func.layout.entry_block().is_some());

        module.define_function(id, &mut context)?;
        let outcome = module.define_function(id, &mut context);
        assert!(matches!(outcome, Err(ModuleError::DuplicateDefinition(_))));
    }
    Ok(())
}

#[cfg(cranelift_since = "138")]
#[test]
fn volatile_loads_are_not_merged() -> Result {
    for (is_volatile, expected) in [(false, 1), (true, 2)] {
        let module = &mut jit("speed")?;
        let flags = MemFlagsData::trusted().with_volatile(is_volatile);
        let (id, mut context) = build(module, "twice", Linkage::Local, |_, builder, address| {
            let [first, second] = [(); 2].map(|()| builder.ins().load(I64, flags, address, 0));
            builder.ins().iadd(first, second)
        })?;
        module.define_function(id, &mut context)?;
        assert_eq!(context.func.to_string().matches("load").count(), expected);
    }
    Ok(())
}
