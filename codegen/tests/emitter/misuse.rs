//! Each way to misuse the emitter is an error that names the construct.

use std::alloc::Layout;

use cranelift_codegen::ir::types::{F64, I32, I64, I64X2};
use cranelift_codegen::ir::{Function, InstBuilder, StackSlot, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_module::{DataId, FuncId};
use forklift_codegen::*;
use target_lexicon::Triple;

use crate::code::Code;
use crate::harness::{Result, build, object_for};

fn failure(program: impl FnOnce(&mut Emitter, Value) -> Result) -> String {
    let (mut object, mut openmp) = (object_for(Triple::host()), OpenMp::default());
    let built = build(&mut openmp, &mut object, program);
    let finished = built.and_then(|_| openmp.finish(&mut object));
    finished.expect_err("the misuse is refused").to_string()
}

/// Each case is a name, the message, and code that gets an `i64`. Its last call need not be
/// checked.
macro_rules! misuses {
    ($($name:ident: $message:literal, |$omp:ident, $n:pat_param| $code:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(failure(|$omp, $n| $code.map(drop)), $message);
        }
    )*};
}

fn sum(private: impl Into<Place>, original: impl Into<Place>) -> Reduction {
    Reduction::new(Reducer::new(Operator::Add, I64), private, original)
}

misuses! {
    barrier_in_loop: "`barrier` cannot be nested in `for`",
        |omp, n| omp.begin_for(For::new(n)).and_then(|_| omp.barrier());
    loop_in_task: "`for` cannot be nested in `task`",
        |omp, n| omp.spawn(Task::new(), n, |omp, n| omp.begin_for(For::new(n)).map(drop));
    teams_in_parallel: "`teams` cannot be nested in `parallel`",
        |omp, n| omp.in_team(n, |omp, _| omp.teams(Teams::new(), &[]).map(drop));
    critical_in_itself: "`critical` cannot be nested in `critical`",
        |omp, _| omp.begin_critical("a", None).and_then(|_| omp.begin_critical("a", None));
    anything_in_atomic: "`flush` cannot be nested in `atomic`",
        |omp, n| omp.begin_atomic(Atomic::new(I64, n)).and_then(|_| omp.flush());
    cancel_through_critical: "`cancel` cannot be nested in `critical`", |omp, n| {
        let _open = (omp.begin_for(For::new(n).cancellable())?, omp.begin_critical("", None)?);
        omp.cancel(Cancel::Loop, None)
    };

    never_ended: "`single` at main.x:3:9 was never ended", |omp, _| {
        omp.set_location(Location::new("main.x", "main", 3, 9));
        omp.begin_single(Single::new())
    };
    never_ended_in_body: "`masked` at an unknown location was never ended",
        |omp, n| omp.in_team(n, |omp, _| omp.begin_masked(None).map(drop));
    ended_out_of_order: "`critical` at an unknown location was never ended", |omp, _| {
        let (outer, _inner) = (omp.begin_masked(None)?, omp.begin_critical("", None)?);
        omp.end(outer)
    };
    never_built: "the body of `task` at an unknown location was never built",
        |omp, _| omp.task(Task::new(), &[]);
    returns_from_inside: "`critical` cannot have a `return` inside it", |omp, _| {
        let locked = omp.begin_critical("", None)?;
        omp.ins().return_(&[]);
        omp.end(locked)
    };

    unfinished_block: "`task` is out of place: it needs a terminator in each block of its body",
        |omp, n| omp.spawn(Task::new(), n, |omp, _| {
            let (builder, _) = omp.parts();
            let stray = builder.create_block();
            builder.func.layout.append_block(stray);
            Ok(())
        });

    token_of_the_parent: "`masked` was begun in another function or module", |omp, n| {
        let masked = omp.begin_masked(None)?;
        omp.in_team(n, |omp, _| omp.end(masked))
    };
    body_of_another_module: "`task` was begun in another function or module", |omp, _| {
        let mut theirs = None;
        failure(|omp, _| omp.task(Task::new(), &[]).map(|task| theirs = Some(task)));
        omp.outline(theirs.unwrap(), |_, _| Ok(()))
    };
    value_of_the_parent: "the trip count of `for` must be a value of this function",
        |omp, n| omp.in_team(n, |omp, _| omp.begin_for(For::new(n)).map(drop));
    parents_value_in_own_code:
        "the body of `task` must be free of its parent's values: capture what it needs",
        |omp, n| omp.spawn(Task::new(), n, |omp, cells| {
            omp.increase(cells, 0, n);
            Ok(())
        });
    parents_variable_read:
        "the body of `parallel` must be free of its parent's variables: capture what it needs",
        |omp, n| {
            let variable = omp.var(n);
            omp.in_team(n, |omp, cells| {
                let each = omp.begin_for(For::new(cells))?;
                omp.set(cells, 0, variable);
                omp.end_loop(each)
            })
        };
    parents_variable_assigned:
        "the body of `parallel` must be free of its parent's variables: capture what it needs",
        |omp, n| {
            let variable = omp.var(n);
            omp.parallel_for(ParallelFor::new(n), |omp, each| {
                omp.assign(variable, each.index());
                Ok(())
            })
        };
    parents_slot:
        "the body of `task` must be free of its parent's stack slots: capture what it needs",
        |omp, n| {
            omp.local(1);
            omp.spawn(Task::new(), n, |omp, _| {
                omp.ins().stack_addr(I64, StackSlot::from_u32(0), 0);
                Ok(())
            })
        };
    parents_block:
        "the body of `task` must be free of its parent's blocks: to leave it early, use `fail` or `cancel`",
        |omp, n| {
            let outside = omp.builder().create_block();
            omp.spawn(Task::new(), n, |omp, _| {
                omp.ins().jump(outside, &[]);
                Ok(())
            })
        };
    slot_shared_with_every_task:
        "the captures of `task` must be free of addresses that `share` fills again before a wait",
        |omp, n| {
            let each = omp.begin_serial(Serial::new(n))?;
            let own = omp.share(each.index())?;
            omp.spawn(Task::new(), own, |_, _| Ok(()))?;
            omp.end_loop(each)?;
            omp.taskwait()
        };
    stack_maps_left_to_finish:
        "the stack maps of `unknown.task.0` would be lost: get it from `take_definitions`",
        |omp, n| omp.spawn(Task::new(), n, |omp, reference| {
            omp.builder().declare_value_needs_stack_map(reference);
            omp.nap()?;
            omp.set(reference, 0, 1);
            Ok(())
        });
    combined_loop_repeated:
        "`parallel` is out of place: it needs to run its `nowait` construct once, as it is combined",
        |omp, n| omp.fork(Parallel::new().combined(), n, |omp, n| {
            omp.repeat(2, |omp| omp.begin_for(For::new(n).nowait()).and_then(|it| omp.end_loop(it)))
        });
    failure_unannounced: "`fail` is out of place: it needs the body of a fallible `parallel`",
        |omp, n| omp.parallel_for(ParallelFor::new(n), |omp, _| {
            let code = omp.ins().iconst(I32, 1);
            omp.fail(code)
        });
    failure_in_ordered_loop: "`fail` is out of place: it needs the body of a loop that can be left",
        |omp, n| omp.fork(Parallel::new().fallible(n), n, |omp, n| {
            let code = omp.ins().iconst(I32, 1);
            omp.begin_for(For::new(n).ordered()).and_then(|_| omp.fail(code))
        });
    unknown_total: "the reduction of `for` must be one that it has",
        |omp, n| omp.parallel_for(ParallelFor::new(n), |omp, it| it.accumulate(omp, 0, it.index()));
    body_in_its_parent:
        "`task` is out of place: it needs a new function with the body's signature",
        |omp, _| omp.task(Task::new(), &[]).and_then(|task| omp.enter(task));

    narrow_trip_count: "the trip count of `for` must be an i64", |omp, _| {
        let count = omp.ins().iconst(I32, 4);
        omp.begin_for(For::new(count))
    };
    empty_nest: "the nest of `for` must be one or more loops, and collapse some of them",
        |omp, _| omp.begin_for(For::new(Nest::new(&[])));
    overcollapsed: "the nest of `serial loop` must be one or more loops, and collapse some of them",
        |omp, n| omp.begin_serial(Serial::new(Nest::from(n).collapse(2)));
    float_thread_count: "the thread count of `parallel` must be an integer", |omp, _| {
        let count = omp.ins().f64const(2.0);
        omp.parallel(Parallel::new().num_threads(count), &[])
    };
    miscounted_captures: "the captures of `task` must be taken as the 1 that they are", |omp, n| {
        let task = omp.task(Task::new(), &[n])?;
        omp.outline(task, |_, body| body.capture_array::<2>().map(drop))
    };
    nest_of_a_task: "`task` is out of place: it needs to be a taskloop to have a nest", |omp, _| {
        let task = omp.task(Task::new(), &[])?;
        omp.outline(task, |_, body| body.nest().map(drop))
    };
    private_of_another_type: "the private copy of `for` must be an i64", |omp, n| {
        let private = omp.builder().declare_var(F64);
        omp.begin_for(For::new(n).reduce(sum(private, n)))
    };
    undeclared_variable: "the private copy of `for` must be a variable of this function",
        |omp, n| omp.begin_for(For::new(n).reduce(sum(Variable::from_u32(9), n)));
    original_in_a_register: "the original of `for` must be in memory, for the team to reach it",
        |omp, n| {
            let original = omp.var(0);
            omp.begin_for(For::new(n).reduce(sum(n, original)))
        };
    bitwise_float: "the type of `taskgroup` must be an integer for Xor",
        |omp, n| omp.begin_taskgroup(Taskgroup::new().reduce(Reducer::new(Operator::Xor, F64), n));
    unknown_combiner:
        "the combiner of `scope` must be a function of this module that takes (address, address)",
        |omp, n| {
            let reducer = Reducer::custom(Layout::new::<u8>(), FuncId::from_u32(99));
            omp.begin_scope(Scope::new().reduce(Reduction::new(reducer, n, n)))
        };
    unknown_data: "the variable of `threadprivate` must be an ordinary data object of this module",
        |omp, _| omp.thread_private(ThreadPrivate::new(DataId::from_u32(99), 8));
    vector_atomic: "the type of `atomic` must be an integer, f32 or f64",
        |omp, n| omp.atomic_load(Atomic::new(I64X2, n));
    atomic_of_another_type: "the operand of `atomic` must be an f64",
        |omp, n| omp.atomic_store(Atomic::new(F64, n), n);
    odd_alignment: "the alignment of `allocate` must be a power of two",
        |omp, n| omp.allocate(n, 24, n);

    copyprivate_without_waiting: "`single` cannot have `copyprivate` and `nowait`", |omp, n| {
        omp.begin_single(Single::new().nowait().copyprivate(Object::new(n, Layout::new::<u8>())))
    };
    chunk_at_run_time: "`for` cannot have a chunk size with this schedule",
        |omp, n| omp.begin_for(For::new(n).schedule(Schedule::Runtime).chunk(n));
    dynamic_scan: "`for` cannot have a scan and a schedule, `ordered` or cancellation",
        |omp, n| omp.begin_for(For::new(n).schedule(Schedule::Dynamic).scan(Scan::Inclusive));
    two_splits: "`taskloop` cannot have both `grainsize` and `num_tasks`",
        |omp, n| omp.taskloop(Taskloop::new(n, Task::new()).grainsize(n).num_tasks(n), &[]);

    ordered_in_plain_loop:
        "`ordered` is out of place: it needs the body of a loop that was begun as ordered",
        |omp, n| omp.begin_for(For::new(n)).and_then(|_| omp.begin_ordered());
    post_without_loop:
        "`doacross` is out of place: it needs the body of a loop that was begun as doacross",
        |omp, _| omp.doacross_post();
    short_sink: "the indices of `doacross` must be as many as the loops of the nest",
        |omp, n| omp.begin_for(For::new(n).doacross()).and_then(|_| omp.doacross_wait(&[]));
    cancel_unannounced:
        "`cancel` is out of place: it needs a construct that was begun as cancellable",
        |omp, n| omp.begin_for(For::new(n)).and_then(|_| omp.cancel(Cancel::Loop, None));
    cancel_after_the_body: "`cancel` is out of place: it needs the loop's body", |omp, n| {
        let mut each = omp.begin_for(For::new(n).cancellable())?;
        omp.begin_last(&mut each)?;
        omp.cancel(Cancel::Loop, None)
    };
    missing_section:
        "`sections` is out of place: it needs a call to `next_section` for each section",
        |omp, _| omp.begin_sections(Sections::new(1)).and_then(|all| omp.end_loop(all));
    extra_section: "`sections` is out of place: it needs a section that is yet to be begun",
        |omp, _| omp.begin_sections(Sections::new(0)).and_then(|mut it| omp.next_section(&mut it));
    missing_scan: "`scan` is out of place: it needs to split the body of a loop that has a scan",
        |omp, n| {
            let each = omp.begin_serial(Serial::new(n).scan(Scan::Inclusive))?;
            omp.end_loop(each)
        };
    last_twice: "`lastprivate` is out of place: it needs to follow the loop's body", |omp, n| {
        let mut each = omp.begin_for(For::new(n))?;
        omp.begin_last(&mut each).and_then(|()| omp.begin_last(&mut each))
    };
    latest_out_of_order: "`lastprivate` is out of place: it needs a monotonic loop of one team",
        |omp, n| {
            let mut each = omp.begin_for(For::new(n).schedule(Schedule::Dynamic))?;
            let latest = omp.var(-1);
            omp.begin_latest(&mut each, latest)
        };
    two_combined_loops:
        "`for` is out of place: it needs to be the only one in a combined `parallel`, run once",
        |omp, n| omp.fork(Parallel::new().combined(), n, |omp, n| {
            omp.begin_for(For::new(n)).and_then(|each| omp.end_loop(each))?;
            omp.begin_for(For::new(n)).map(drop)
        });
}

#[test]
fn state_of_another_module() -> Result {
    let mut openmp = OpenMp::default();
    let mut build_afresh = || {
        let mut object = object_for(Triple::host());
        build(&mut openmp, &mut object, |omp, _| omp.barrier())
    };
    build_afresh()?;
    assert_eq!(
        build_afresh()
            .expect_err("the misuse is refused")
            .to_string(),
        "`barrier` is out of place: it needs an `OpenMp` that no other module has used"
    );
    Ok(())
}

#[test]
fn builder_without_a_block() {
    let (mut function, mut context) = (Function::new(), FunctionBuilderContext::new());
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let (mut openmp, mut state) = (OpenMp::default(), FunctionState::default());
    let mut object = object_for(Triple::host());
    let outcome = openmp
        .emitter(&mut state, &mut builder, &mut object)
        .flush();
    assert!(matches!(
        outcome,
        Err(Error::Misplaced {
            construct: Construct::Flush,
            ..
        })
    ));
}
