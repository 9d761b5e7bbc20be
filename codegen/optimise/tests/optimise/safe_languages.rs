//! CLIF without hints, as the compilers of safe languages write it.

use cranelift_codegen::ir::{Opcode, TrapCode};
use forklift_optimise::Hints;
use forklift_optimise::{Pass, Passes};

use crate::Result;
use crate::machine::{MEMORY, Memory};
use crate::program::{Compiled, MAIN, Program, apart, at_the_end};

fn check(text: &str) -> Result<Compiled> {
    Program::parse(text)?.check(Passes::default(), apart(&[8, 999]).chain(at_the_end()))
}

fn check_body(body: &str) -> Result<Compiled> {
    check(&format!("{MAIN} {{{body}}}"))
}

#[test]
fn an_unused_division_still_traps() -> Result {
    let compiled = check_body(
        "block0(v0: i64, v1: i64, v2: i64):
            v3 = udiv v0, v2
            return v2",
    )?;
    let outcome = compiled.run(&mut Memory::new(), ([0, 0], 0));
    assert_eq!(outcome, Err(Some(TrapCode::INTEGER_DIVISION_BY_ZERO)));
    Ok(())
}

#[test]
fn a_division_by_minus_one_still_overflows() -> Result {
    let compiled = check_body(
        "block0(v0: i64, v1: i64, v2: i64):
            v3 = iconst.i64 -1
            v4 = sdiv v2, v3
            return v4",
    )?;
    let outcome = compiled.run(&mut Memory::new(), ([0, 0], i64::MIN));
    assert_eq!(outcome, Err(Some(TrapCode::INTEGER_OVERFLOW)));
    Ok(())
}

#[test]
fn accesses_keep_their_trap_codes() -> Result {
    let compiled = check_body(
        "block0(v0: i64, v1: i64, v2: i64):
            v3 = load.i64 user7 v0
            store user9 v2, v1
            return v2",
    )?;
    for (arrays, code) in [([MEMORY, MEMORY], 7), ([0, MEMORY], 9)] {
        let outcome = compiled.run(&mut Memory::new(), (arrays, 0));
        assert_eq!(outcome, Err(TrapCode::user(code)));
    }
    Ok(())
}

#[test]
fn an_address_plus_a_distance_reaches_another_object() -> Result {
    let compiled = check_body(
        "   ss0 = explicit_slot 8
            ss1 = explicit_slot 8
            fn0 = u0:1(i64) -> i64 system_v
        block0(v0: i64, v1: i64, v2: i64):
            v3 = stack_addr.i64 ss0
            v4 = stack_addr.i64 ss1
            v5 = isub v4, v3
            v6 = call fn0(v5)
            v7 = iconst.i64 1
            store v7, v4
            v8 = iadd v3, v6
            store v2, v8
            v9 = load.i64 v4
            return v9",
    )?;
    assert_eq!(compiled.run(&mut Memory::new(), ([0, 0], 2)), Ok(2));
    Ok(())
}

/// `for i in 0..n { check; b[i] = a[i] + 1 }`, where `v4` is `i` and `v9` is another length.
fn checked_loop(check: &str) -> String {
    format!(
        "block0(v0: i64, v1: i64, v2: i64):
            v3 = iconst.i64 0
            v9 = iconst.i64 40
            jump block1(v3)
        block1(v4: i64):
            v5 = icmp slt v4, v2
            brif v5, block2, block3
        block2:
            {check}
            v10 = iconst.i64 4
            v11 = imul v4, v10
            v12 = iadd v0, v11
            v13 = load.i32 user2 v12
            v14 = iconst.i32 1
            v15 = iadd v13, v14
            v16 = iadd v1, v11
            store user3 v15, v16
            v17 = iconst.i64 1
            v18 = iadd v4, v17
            jump block1(v18)
        block3:
            return v4"
    )
}

#[test]
fn a_check_that_the_loops_test_implies_is_dropped() -> Result {
    for condition in ["slt", "ult"] {
        let test = format!("v6 = icmp {condition} v4, v2 \n trapz v6, user1");
        let compiled = check_body(&checked_loop(&test))?;
        assert!(!compiled.has(Opcode::Trapz) && !compiled.has(Opcode::Trapnz));
        assert_ne!(compiled.applied(Pass::Vectorise), "");
    }
    Ok(())
}

#[test]
fn other_checks_are_tested_before_the_loop() -> Result {
    let compiled = check_body(&checked_loop("v6 = icmp ult v4, v9 \n trapz v6, user1"))?;
    assert_ne!(compiled.applied(Pass::Vectorise), "");
    let mut memory = Memory::new();
    assert_eq!(compiled.run(&mut memory, ([0, 999], 40)), Ok(40));
    let outcome = compiled.run(&mut memory, ([0, 999], 41));
    assert_eq!(outcome, Err(TrapCode::user(1)));
    Ok(())
}

/// A body that ends with `call`, after a slot that only the optimiser would remove.
fn around(preamble: &str, call: &str) -> String {
    format!(
        "   ss0 = explicit_slot 8
            ss1 = explicit_slot 8
            {preamble}
        block0(v0: i64, v1: i64, v2: i64):
            v3 = stack_addr.i64 ss0
            store v2, v3
            v4 = load.i64 v3
            {call}"
    )
}

#[test]
fn a_try_call_keeps_its_handlers() -> Result {
    let compiled = check_body(&around(
        "sig0 = (i64) -> i64 system_v \n fn0 = u0:1 sig0",
        "   try_call fn0(v4), sig0, block1(ret0, v4), [context v0, tag1: block2(exn0), default: block3]
        block1(v5: i64, v6: i64):
            v7 = iadd v5, v6
            return v7
        block2(v8: i64):
            return v8
        block3:
            return v4",
    ))?;
    let text = compiled.function.to_string();
    assert!(
        text.contains("context v0, tag1: ") && text.contains("(exn0), default: "),
        "{text}"
    );
    assert!(compiled.function.sized_stack_slots.is_empty());
    Ok(())
}

#[test]
fn a_reference_in_a_stack_map_is_reloaded() -> Result {
    let compiled = check_body(&around(
        "fn0 = u0:1(i64) -> i64 system_v",
        "   v5 = stack_addr.i64 ss1
            store v4, v5
            v6 = call fn0(v4), stack_map=[i64 @ ss1+0]
            v7 = load.i64 v5
            return v7",
    ))?;
    assert!(
        compiled
            .function
            .to_string()
            .contains("stack_map=[i64 @ ss0+0]")
    );
    assert_eq!(compiled.function.sized_stack_slots.len(), 1);
    assert!(compiled.has(Opcode::Load));
    Ok(())
}

#[test]
fn a_tail_call_takes_no_stack() -> Result {
    let compiled = check(&format!(
        "{MAIN} {{
            fn0 = colocated u0:3(i64, i64) -> i64 tail
        block0(v0: i64, v1: i64, v2: i64):
            v3 = iconst.i64 0
            v4 = call fn0(v2, v3)
            return v4
        }}
        function u0:3(i64, i64) -> i64 tail {{
            fn0 = colocated u0:3(i64, i64) -> i64 tail
        block0(v0: i64, v1: i64):
            brif v0, block1, block2
        block1:
            v2 = iconst.i64 1
            v3 = isub v0, v2
            v4 = iadd v1, v0
            return_call fn0(v3, v4)
        block2:
            return v1
        }}"
    ))?;
    assert!(compiled.remarks.is_empty());
    let outcome = compiled.run(&mut Memory::new(), ([0, 0], 1_000_000));
    assert_eq!(outcome, Ok(500_000_500_000));
    Ok(())
}

#[test]
fn a_skipped_function_gets_a_remark_and_cranelifts_passes() -> Result {
    let body = "
            gv0 = symbol u1:0
            gv1 = iadd_imm.i64 gv0, 8
        block0(v0: i64, v1: i64, v2: i64):
            v4 = iconst.i64 0
            v5 = imul v2, v4
            return v5";
    let compiled =
        Program::with_body(body, Hints::default())?.check(Passes::default(), apart(&[0]))?;
    let remarks: Vec<_> = compiled.remarks.iter().map(ToString::to_string).collect();
    assert_eq!(
        remarks,
        ["function not optimised: it has global values other than symbols"]
    );
    assert!(!compiled.has(Opcode::Imul));
    Ok(())
}
