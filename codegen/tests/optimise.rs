//! The optimiser on CLIF that no C compiler made, run on `cranelift-jit`.

use std::mem;

use cranelift_codegen::ir::{Block, Function, Opcode, Value};
use cranelift_codegen::verify_function;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use forklift_codegen::optimise::{Optimiser, Pass, Passes, Remark};
use forklift_codegen::{Definition, Hints, Pointer, SymbolHints, Unroll};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each function takes two arrays and a length.
type Code = extern "C" fn(*mut u8, *mut u8, i64) -> i64;

struct Compiled {
    code: Code,
    function: Function,
    remarks: Vec<Remark>,
}

/// Compiles `body`, and optimises it first if there are hints.
fn compile(body: &str, hints: Option<Hints>) -> Result<Compiled> {
    let mut module = JITModule::new(JITBuilder::new(default_libcall_names())?);
    let convention = module.isa().default_call_conv();
    let text = format!("function u0:0(i64, i64, i64) -> i64 {convention} {{{body}}}");
    let mut function = cranelift_reader::parse_functions(&text)?.remove(0);
    let id = module.declare_anonymous_function(&function.signature)?;
    let mut remarks = Vec::new();
    if let Some(hints) = hints {
        let mut optimiser = Optimiser::new(Passes::default(), SymbolHints::default());
        let mut definitions = vec![Definition::new(id, function, hints)];
        optimiser.optimise_module(&mut definitions, module.declarations(), module.isa());
        remarks = optimiser.optimise_function(&mut definitions[0], module.isa());
        function = definitions.remove(0).function;
        verify_function(&function, module.isa())?;
    }
    let mut context = module.make_context();
    context.func = function.clone();
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: it has this signature, and dropping a module does not free its code.
    let code = unsafe { mem::transmute::<*const u8, Code>(module.get_finalized_function(id)) };
    Ok(Compiled {
        code,
        function,
        remarks,
    })
}

/// Checks that optimising changes no result, with the second array `gap` bytes after the first.
fn check(body: &str, hints: Hints, gaps: &[usize]) -> Result<Compiled> {
    let (plain, optimised) = (compile(body, None)?, compile(body, Some(hints))?);
    for (&gap, length) in gaps.iter().flat_map(|gap| (0..70).map(move |n| (gap, n))) {
        let run = |code: Code| {
            let mut rng = fastrand::Rng::with_seed(length);
            let mut memory: Vec<u8> = (0..2048).map(|_| rng.u8(..)).collect();
            let start = memory.as_mut_ptr();
            (code(start, start.wrapping_add(gap), length as i64), memory)
        };
        assert!(run(plain.code) == run(optimised.code), "{length} at {gap}");
    }
    Ok(optimised)
}

fn vectorised(compiled: &Compiled) -> String {
    let applied = |remark: &&Remark| remark.applied && remark.pass == Pass::Vectorise;
    let remark = compiled.remarks.iter().find(applied);
    remark.map(Remark::to_string).unwrap_or_default()
}

/// Adds bytes to 16-bit numbers, with its counter in a stack slot and with narrow accesses.
const ADD_BYTES: &str = "
    ss0 = explicit_slot 8
block0(v0: i64, v1: i64, v2: i64):
    v3 = iconst.i64 0
    v4 = stack_addr.i64 ss0
    store v3, v4
    jump block1
block1:
    v5 = load.i64 v4
    v6 = icmp slt v5, v2
    brif v6, block2, block3
block2:
    v7 = iadd v0, v5
    v8 = uload8.i32 v7+1
    v9 = iadd v5, v5
    v10 = iadd v1, v9
    v11 = sload16.i32 v10
    v12 = iadd v8, v11
    istore16 v12, v10
    v13 = iconst.i64 1
    v14 = iadd v5, v13
    store v14, v4
    jump block1
block3:
    return v5
";

#[test]
fn a_loop_without_hints_is_vectorised_behind_a_check() -> Result {
    let compiled = check(
        ADD_BYTES,
        Hints::default(),
        &[0, 1, 2, 9, 30, 69, 70, 71, 999],
    )?;
    assert!(vectorised(&compiled).ends_with("check for overlap"));
    assert!(compiled.function.sized_stack_slots.is_empty());
    Ok(())
}

#[test]
fn a_promise_saves_the_check() -> Result {
    let (mut exclusive, mut independent) = (Hints::default(), Hints::default());
    exclusive.pointer(Value::from_u32(1), Pointer::EXCLUSIVE);
    independent.loop_at(Block::from_u32(1)).independent = u32::MAX;
    for hints in [exclusive, independent] {
        assert!(vectorised(&check(ADD_BYTES, hints, &[999])?).ends_with("lanes"));
    }
    Ok(())
}

#[test]
fn a_loop_is_unrolled_as_asked() -> Result {
    let mut hints = Hints::default();
    let wishes = hints.loop_at(Block::from_u32(1));
    (wishes.scalar, wishes.unroll) = (true, Unroll::By(3));
    let compiled = check(ADD_BYTES, hints, &[0, 1, 999])?;
    let remarks: Vec<_> = compiled.remarks.iter().map(Remark::to_string).collect();
    assert_eq!(remarks, ["loop unrolled 3 times"]);
    Ok(())
}

#[test]
fn instructions_that_no_pass_understands_keep_their_meaning() -> Result {
    let body = "
block0(v0: i64, v1: i64, v2: i64):
    v3 = load.i64 v0
    v4, v5 = uadd_overflow v3, v3
    v6 = iconcat v4, v2
    v7 = imul v6, v6
    v8, v9 = isplit v7
    trapz v0, user1
    v10 = atomic_rmw.i64 add v1, v8
    v11 = load.i64 v0
    v12 = load.i32x4 v0+16
    v13 = iadd v12, v12
    v14 = extractlane v13, 2
    store v13, v1+8
    v15 = ireduce.i32 v2
    v16 = uextend.i64 v14
    v17 = uextend.i64 v5
    br_table v15, block1(v9), [block1(v10), block1(v11), block1(v16), block1(v17)]
block1(v18: i64):
    return v18
block2:
    trap user2
";
    let compiled = check(body, Hints::default(), &[0, 8])?;
    let dfg = &compiled.function.dfg;
    let layout = &compiled.function.layout;
    let mut insts = layout.blocks().flat_map(|block| layout.block_insts(block));
    assert!(insts.any(|inst| dfg.insts[inst].opcode() == Opcode::Trapz));
    Ok(())
}
