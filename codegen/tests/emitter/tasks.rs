//! Tasks, their dependences, their own copies and their groups.

use std::alloc::Layout;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{ON_LIBOMP, Outcome, Result, expect, only};

/// Makes a task that appends a digit to the first cell, and is slow if the digit is 1.
fn append(omp: &mut Emitter, cells: Value, clauses: Task, digit: i64) -> Result {
    omp.spawn(clauses, cells, |omp, cells| {
        if digit == 1 {
            omp.nap()?;
        }
        let old = omp.get(cells, 0);
        let new = omp.scaled(old, 10, digit);
        omp.set(cells, 0, new);
        Ok(())
    })
}

#[test]
fn dependences_order_tasks() -> Outcome {
    expect([12345, 12345], |omp, cells| {
        omp.in_single(cells, |omp, cells| {
            let on = |kind| Task::new().depend(Dependence::new(kind, cells));
            let (no, one) = (omp.int(0), omp.int(1));
            append(omp, cells, on(DependenceKind::Out), 1)?;
            append(omp, cells, on(DependenceKind::In).untied().priority(one), 2)?;
            append(omp, cells, on(DependenceKind::InOut).final_if(one), 3)?;
            append(omp, cells, on(DependenceKind::In).condition(no), 4)?;
            append(omp, cells, on(DependenceKind::MutexInOutSet), 5)?;
            omp.taskwait_for(Taskwait::new().depend(Dependence::new(DependenceKind::Out, cells)))?;
            let seen = omp.get(cells, 0);
            omp.set(cells, 1, seen);
            Ok(())
        })
    })
}

#[test]
fn a_depend_object_is_filled_and_updated_at_run_time() -> Outcome {
    expect([12, 5], |omp, cells| {
        omp.in_single(cells, |omp, cells| {
            let count = omp.int(5);
            let list = omp.new_depobj(count)?;
            let each = omp.begin_serial(Serial::new(count))?;
            let cell = omp.cell(cells, each.index());
            omp.add_to_depobj(list, Dependence::new(DependenceKind::In, cell))?;
            omp.end_loop(each)?;
            let length = omp.depobj_len(list)?;
            omp.set(cells, 1, length);
            omp.update_depobj(list, DependenceKind::Out)?;
            append(omp, cells, Task::new().depend(Dependence::depobj(list)), 1)?;
            omp.destroy_depobj(list)?;
            let last = Dependence::new(DependenceKind::In, omp.cell(cells, 4));
            append(omp, cells, Task::new().depend(last), 2)
        })
    })
}

#[test]
fn a_taskgroup_waits_for_grandchildren() -> Outcome {
    expect([12], |omp, cells| {
        omp.in_single(cells, |omp, cells| {
            let group = omp.begin_taskgroup(Taskgroup::new())?;
            omp.spawn(Task::new(), cells, |omp, cells| {
                append(omp, cells, Task::new(), 1)
            })?;
            omp.end(group)?;
            append(omp, cells, Task::new(), 2)?;
            omp.taskyield()?;
            omp.taskwait()
        })
    })
}

/// A counted reference, which must be aligned more than the runtime aligns a task.
#[repr(C, align(256))]
struct Counted(&'static [AtomicI64; 3]);

#[test]
fn each_task_copies_and_destroys_its_objects() -> Outcome {
    extern "C" fn copy(to: *mut Counted, from: *const &'static [AtomicI64; 3]) {
        // SAFETY: the emitter passes room for one, and the address of another.
        unsafe {
            (*from)[0].fetch_add(1, SeqCst);
            (*from)[2].fetch_add(i64::from(!to.is_aligned()), SeqCst);
            to.write_unaligned(Counted(*from));
        }
    }
    extern "C" fn destroy(object: &Counted) {
        object.0[1].fetch_add(1, SeqCst);
    }
    let program = |omp: &mut Emitter, cells| {
        omp.in_single(cells, |omp, cells| {
            let original = omp.local(1);
            omp.set(original, 0, cells);
            let object = Object::new(original, Layout::new::<Counted>())
                .copier(omp.callback(copy as _, 2)?)
                .destructor(omp.callback(destroy as _, 1)?);
            let (task, no, four) = (Task::new().firstprivate(object), omp.int(0), omp.int(4));
            for outlined in [
                omp.task(task.clone(), &[])?,
                omp.task(task.clone().condition(no), &[])?,
                omp.taskloop(Taskloop::new(four, task).num_tasks(four), &[])?,
            ] {
                omp.outline(outlined, |omp, body| {
                    let cells = omp.get(body.firstprivates()[0], 0);
                    omp.bump(cells, 3).map(drop)
                })?;
            }
            Ok(())
        })
    };
    only(&[Lowering::HostThreads, Lowering::Serial]).expect([6, 6, 0, 6], program)?;
    // In libomp a taskloop's pattern is a seventh task, which never runs.
    only(&ON_LIBOMP).expect([7, 7, 0, 6], program)
}

#[test]
fn a_taskloop_covers_its_nest_and_reduces_an_array() -> Outcome {
    expect([5, 5, 5, 1, 4], |omp, cells| {
        omp.set(cells, 3, 3);
        omp.in_single(cells, |omp, cells| {
            let (rows, columns, grain) = (omp.int(5), omp.get(cells, 3), omp.int(4));
            omp.set(cells, 3, 0);
            let sums = Reducer::new(Operator::Add, I64).array(columns);
            let clauses = Taskloop::new(Nest::new(&[rows, columns]), Task::new());
            let clauses = clauses.grainsize(grain).strict().reduce(sums, cells);
            let tasks = omp.taskloop(clauses, &[cells])?;
            omp.outline(tasks, |omp, body| {
                let cells = body.captures()[0];
                let copy = omp.in_reduction(sums, cells)?;
                omp.bump(cells, 4)?;
                let mut each = omp.begin_serial(Serial::new(body.nest()?))?;
                omp.increase(copy, each.indices()[1], 1);
                omp.begin_last(&mut each)?;
                omp.bump(cells, 3)?;
                omp.end_loop(each)
            })
        })
    })
}

#[test]
fn the_children_of_a_final_task_are_final_and_run_at_once() -> Outcome {
    expect([12, 1], |omp, cells| {
        omp.in_single(cells, |omp, cells| {
            let yes = omp.int(1);
            omp.spawn(Task::new().final_if(yes), cells, |omp, cells| {
                append(omp, cells, Task::new(), 1)?;
                append(omp, cells, Task::new(), 2)?;
                omp.spawn(Task::new(), cells, |omp, cells| {
                    let is_final = omp.in_final()?;
                    let is_final = omp.ins().uextend(I64, is_final);
                    omp.set(cells, 1, is_final);
                    Ok(())
                })
            })
        })
    })
}

#[test]
fn a_taskloop_is_split_as_its_clauses_say() -> Outcome {
    // The number of tasks, and the first iteration of each as a bit.
    let expected = [
        3,
        0b1001_0001,
        10,
        0b11_1111_1111,
        2,
        0b10_0001,
        1,
        1,
        3,
        0b1_0001_0001,
    ];
    expect(expected, |omp, cells| {
        let [ten, three, four, many] = [10, 3, 4, 50].map(|number| omp.int(number));
        let all = Taskloop::new(ten, Task::new());
        let splits = [
            all.clone().num_tasks(three),
            all.clone().num_tasks(many),
            all.clone().grainsize(four),
            all.clone().grainsize(many),
            all.grainsize(four).strict(),
        ];
        (0..)
            .step_by(2)
            .zip(splits)
            .try_for_each(|(place, clauses)| {
                let tasks = omp.taskloop(clauses, &[cells])?;
                omp.outline(tasks, |omp, body| {
                    let (cells, one) = (body.captures()[0], omp.int(1));
                    omp.bump(cells, place)?;
                    let each = omp.begin_serial(Serial::new(body.nest()?))?;
                    let (starts, bit) = (
                        omp.cell(cells, place + 1),
                        omp.ins().ishl(one, each.chunk().start),
                    );
                    omp.atomic_update(Atomic::new(I64, starts), Operator::Or, bit)?;
                    omp.end_loop(each)
                })
            })
    })
}
