//! What hints allow, and what happens without them.

use cranelift_codegen::ir::{Block, Opcode, Value};
use forklift_optimise::{Hints, Pointer, Unroll};
use forklift_optimise::{Pass, Passes, Remark};

use crate::Result;
use crate::program::{Compiled, Program, apart};

fn check(body: &str, hints: Hints, gaps: &[usize]) -> Result<Compiled> {
    Program::with_body(body, hints)?.check(Passes::default(), apart(gaps))
}

fn vectorised(compiled: &Compiled) -> String {
    compiled.applied(Pass::Vectorise)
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
    let buffers = usize::from(!compiled.applied(Pass::Wide).is_empty());
    assert_eq!(compiled.function.sized_stack_slots.len(), buffers);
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
    assert!(compiled.has(Opcode::Trapz));
    Ok(())
}
