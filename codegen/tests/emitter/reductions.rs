//! Reductions and scans, of scalars, arrays and the host's own types.

use std::alloc::Layout;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{F64, I8, I64, I128};
use cranelift_module::Module;
use forklift_codegen::Operator::*;
use forklift_codegen::{Emitter, For, OpenMp, Reducer, Reduction, Scan, Scope, Serial, Task};
use target_lexicon::Triple;

use crate::code::Code;
use crate::harness::{Outcome, Result, build, expect, object_for, refused_on_host_threads, run};

#[test]
fn each_operator_starts_from_its_identity() -> Outcome {
    // The operator, the original, every thread's input, and the result for `n` threads.
    type Case = (forklift_codegen::Operator, i64, i64, fn(i64) -> i64);
    let cases: [Case; 11] = [
        (Add, 5, 3, |n| 5 + 3 * n),
        (Mul, 5, 3, |n| 5 * 3i64.pow(n as u32)),
        (And, -2, 7, |_| 6),
        (Or, 8, 3, |_| 11),
        (Xor, 8, 3, |n| 8 ^ (n % 2 * 3)),
        (LogicalAnd, 4, 2, |_| 1),
        (LogicalOr, 0, 2, |_| 1),
        (Min, 9, 4, |_| 4),
        (Max, -9, -4, |_| -4),
        (UnsignedMin, -1, -5, |_| -5),
        (UnsignedMax, 3, -5, |_| -5),
    ];
    let program = |omp: &mut Emitter, cells| {
        for (place, (operator, original, input, _)) in (0..).zip(cases) {
            omp.set(cells, place, original);
            omp.in_team(cells, |omp, cells| {
                let (mine, shared) = (omp.local(1), omp.cell(cells, place));
                let reduction = Reduction::new(Reducer::new(operator, I64), mine, shared);
                let scope = omp.begin_scope(Scope::new().reduce(reduction))?;
                let input = omp.int(input);
                omp.atomic_update(forklift_codegen::Atomic::new(I64, mine), operator, input)?;
                omp.end(scope)
            })?;
        }
        Ok(())
    };
    run(program, |cells, threads| {
        assert_eq!(cells[..11], cases.map(|case| case.3(threads)));
    })
}

#[test]
fn items_of_different_types_share_a_reduction() -> Outcome {
    let sum = 4950.0f64.to_bits() as i64;
    expect([sum, 99, 4950, 0], |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            let kinds = [(Add, F64), (UnsignedMax, I8), (Add, I128)];
            let mine = kinds.map(|(_, ty)| omp.builder().declare_var(ty));
            let mut clauses = For::new(omp.int(100));
            for ((place, (operator, ty)), mine) in (0..).zip(kinds).zip(mine) {
                let shared = omp.cell(cells, place);
                clauses = clauses.reduce(Reduction::new(Reducer::new(operator, ty), mine, shared));
            }
            let each = omp.begin_for(clauses)?;
            let [float, _, wide] = mine.map(|mine| omp.int(mine));
            let as_float = omp.ins().fcvt_from_sint(F64, each.index());
            let as_wide = omp.ins().uextend(I128, each.index());
            let new = [
                omp.ins().fadd(float, as_float),
                omp.ins().ireduce(I8, each.index()),
                omp.ins().iadd(wide, as_wide),
            ];
            (mine.into_iter().zip(new)).for_each(|(mine, new)| omp.assign(mine, new));
            omp.end_loop(each)
        })
    })
}

#[test]
fn an_array_is_reduced_element_by_element_and_seen_after_the_barrier() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            let (bins, mine) = (omp.int(4), omp.local(4));
            let reduction = Reduction::new(Reducer::new(Add, I64).array(bins), mine, cells);
            let count = omp.int(42);
            let each = omp.begin_for(For::new(count).reduce(reduction))?;
            let bin = omp.ins().urem(each.index(), bins);
            omp.increase(mine, bin, 1);
            omp.end_loop(each)?;
            let seen = omp.get(cells, 3);
            omp.bump(cells, seen).map(drop)
        })
    };
    run(program, |cells, threads| {
        assert_eq!(cells[..11], [11, 11, 10, 10, 0, 0, 0, 0, 0, 0, threads]);
    })
}

/// A number that is built up digit by digit, which makes order matter, and a count of live copies.
#[repr(C)]
struct Digits {
    value: i64,
    live: &'static AtomicI64,
}

fn digits(omp: &mut Emitter) -> Result<Reducer> {
    extern "C" fn initialise(copy: *mut Digits, original: &Digits) {
        let live = original.live;
        live.fetch_add(1, SeqCst);
        // SAFETY: the emitter passes room for one.
        unsafe { copy.write(Digits { value: 0, live }) };
    }
    extern "C" fn append(into: &mut Digits, from: &Digits) {
        let width = from.value.checked_ilog10().map_or(0, |log| log + 1);
        into.value = into.value * 10i64.pow(width) + from.value;
    }
    extern "C" fn destroy(copy: &mut Digits) {
        copy.live.fetch_sub(1, SeqCst);
    }
    let combine = omp.callback(append as _, 2)?;
    Ok(Reducer::custom(Layout::new::<Digits>(), combine)
        .initialiser(omp.callback(initialise as _, 2)?)
        .destructor(omp.callback(destroy as _, 1)?))
}

#[test]
fn a_custom_type_is_initialised_combined_and_destroyed() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let (reducer, live) = (digits(omp)?, omp.cell(cells, 2));
        omp.set(cells, 1, live);
        omp.in_team(cells, |omp, cells| {
            let mine = omp.local(2);
            let scope = Scope::new().reduce(Reduction::new(reducer, mine, cells));
            let scope = omp.begin_scope(scope.nowait())?;
            omp.set(mine, 0, 1);
            omp.end(scope)
        })
    };
    run(program, |cells, threads| {
        assert_eq!(cells[0].to_string(), "1".repeat(threads as usize));
        assert_eq!(cells[2], 0);
    })
}

#[test]
fn an_initialiser_that_reads_the_original_sees_it_untouched() -> Outcome {
    extern "C" fn copy(copy: &mut i64, original: &i64) {
        *copy = *original;
    }
    let program = |omp: &mut Emitter, cells| {
        let reducer = Reducer::new(Add, I64).initialiser(omp.callback(copy as _, 2)?);
        omp.set(cells, 0, 1);
        omp.in_team(cells, |omp, cells| {
            let (mine, me) = (omp.local(1), omp.me()?);
            omp.when(me, |omp| omp.nap())?;
            let reduction = Reduction::new(reducer.reads_original(), mine, cells);
            let scope = omp.begin_scope(Scope::new().reduce(reduction).nowait())?;
            omp.end(scope)
        })
    };
    run(program, |cells, threads| assert_eq!(cells[0], 1 + threads))
}

#[test]
fn tasks_take_part_in_a_loop_s_reduction() -> Outcome {
    refused_on_host_threads().expect([45], |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            let (sum, mine, count) = (Reducer::new(Add, I64), omp.local(1), omp.int(10));
            let reduction = Reduction::new(sum, mine, cells).with_tasks();
            let each = omp.begin_for(For::new(count).reduce(reduction))?;
            let task = omp.task(Task::new(), &[mine, each.index()])?;
            omp.outline(task, |omp, body| {
                let [item, index] = body.capture_array()?;
                let copy = omp.in_reduction(sum, item)?;
                omp.increase(copy, 0, index);
                Ok(())
            })?;
            omp.end_loop(each)
        })
    })
}

/// Scans the inputs 1 to `count` into the cells from 3 on. The original is in the first cells.
fn scan(
    omp: &mut Emitter,
    cells: cranelift_codegen::ir::Value,
    (reducer, scan, count): (Reducer, Scan, i64),
    is_shared: bool,
) -> Result {
    let (mine, count) = (omp.local(2), omp.int(count));
    let item = Reduction::new(reducer, mine, cells);
    let mut each = match is_shared {
        true => omp.begin_for(For::new(count).reduce(item).scan(scan))?,
        false => omp.begin_serial(Serial::new(count).reduce(item).scan(scan))?,
    };
    let input = omp.add(each.index(), 1);
    omp.increase(mine, 0, input);
    omp.scan(&mut each)?;
    let (place, running) = (omp.add(each.index(), 3), omp.get(mine, 0));
    omp.set(cells, place, running);
    omp.end_loop(each)
}

#[test]
fn a_scan_starts_from_the_original() -> Outcome {
    for (kind, included) in [(Scan::Inclusive, 1), (Scan::Exclusive, 0)] {
        for (count, is_shared) in [(30, false), (30, true), (3, true), (0, true)] {
            let running = |n: i64| 100 + n * (n + 1) / 2;
            let outputs = (0..count).map(|n| running(n + included));
            expect(
                [running(count), 0, 0].into_iter().chain(outputs),
                |omp, cells| {
                    let clauses = (Reducer::new(Add, I64), kind, count);
                    omp.set(cells, 0, 100);
                    match is_shared {
                        true => omp.in_team(cells, |omp, cells| scan(omp, cells, clauses, true)),
                        false => scan(omp, cells, clauses, false),
                    }
                },
            )?;
        }
    }
    Ok(())
}

#[test]
fn a_serial_scan_of_an_array_needs_no_runtime() -> Outcome {
    let mut object = object_for(Triple::host());
    build(&mut OpenMp::default(), &mut object, |omp, cells| {
        let pairs = Reducer::new(Add, I64).array(omp.int(2));
        scan(omp, cells, (pairs, Scan::Exclusive, 9), false)
    })?;
    let mut names = object
        .declarations()
        .get_functions()
        .filter_map(|(_, it)| it.name.as_ref());
    assert_eq!(names.find(|name| name.starts_with("__kmpc_")), None);
    Ok(())
}

#[test]
fn a_scan_combines_in_order_and_destroys_what_it_makes() -> Outcome {
    for is_shared in [false, true] {
        let program = |omp: &mut Emitter, cells| {
            let (clauses, live) = ((digits(omp)?, Scan::Exclusive, 9), omp.cell(cells, 2));
            omp.set(cells, 1, live);
            match is_shared {
                true => omp.in_team(cells, |omp, cells| scan(omp, cells, clauses, true)),
                false => scan(omp, cells, clauses, false),
            }
        };
        run(program, |cells, _| {
            assert_eq!((cells[0], cells[2]), (123456789, 0));
            assert_eq!(cells[3..8], [0, 1, 12, 123, 1234]);
            assert_eq!(cells[11], 12345678);
        })?;
    }
    Ok(())
}
