//! Constructs that bracket a block of code: `single`, `masked`, `critical` and `scope`, and the
//! `end` that also closes `ordered` and `taskgroup`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;
use forklift_abi::flags::{IdentFlags, sync_hint};
use forklift_abi::{Entry, entry};

use super::ir::{POINTER, WORD};
use super::loops::Turn;
use super::lowering::Broadcast;
use super::reduce::{Completion, Reductions, TaskReductions};
use super::region::{Region, State};
use super::{Emitter, Object, Reduction, clauses};
use crate::error::Result;
use crate::{Construct, Error};

/// The clauses of [`Emitter::begin_single`].
#[derive(Clone, Debug, Default)]
pub struct Single {
    is_nowait: bool,
    copyprivates: Vec<Object>,
}

impl Single {
    /// A block that the other threads wait for.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// The other threads do not wait.
        nowait() => is_nowait = true;
    }

    /// After the block, copies the `object` of the thread that ran it to that of each other thread.
    #[must_use]
    pub fn copyprivate(mut self, object: Object) -> Self {
        self.copyprivates.push(object);
        self
    }
}

/// The clauses of [`Emitter::begin_scope`].
#[derive(Clone, Debug, Default)]
pub struct Scope {
    is_nowait: bool,
    ends_body: bool,
    reductions: Vec<Reduction>,
}

impl Scope {
    /// A block that ends in a barrier.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// Leaves out the barrier. The reductions are complete only after the team's next one.
        nowait() => is_nowait = true;
        /// With `nowait`, says that nothing follows the scope in a team's body. The threads may
        /// then wait for each other to combine in a tree, which suits a large team.
        ends_body() => ends_body = true;
    }

    /// Adds a reduction over the team.
    #[must_use]
    pub fn reduce(mut self, reduction: Reduction) -> Self {
        self.reductions.push(reduction);
        self
    }
}

#[derive(Clone, Debug)]
pub(super) enum Structured {
    Single {
        clauses: Single,
        /// Whether an election chose the thread.
        is_elected: bool,
        join: Block,
        /// With `copyprivate`, whether this thread ran the block.
        was_chosen: Option<Variable>,
    },
    Masked {
        /// What tells libomp of the end.
        exit: Option<&'static Entry>,
        join: Block,
    },
    Critical(String),
    Ordered(Turn),
    Scope {
        reductions: Reductions,
        then: Completion,
    },
    Taskgroup(TaskReductions),
}

impl Emitter<'_, '_> {
    /// Starts a block that one thread of the team runs.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # use std::alloc::Layout;
    /// # fn example(omp: &mut Emitter, input: Value) -> Result<(), Error> {
    /// let shared_out = Object::new(input, Layout::new::<f64>());
    /// let single = omp.begin_single(Single::new().copyprivate(shared_out))?;
    /// // Read a number into `input`.
    /// omp.end(single)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_single(&mut self, single: Single) -> Result<Region> {
        self.admit(Construct::Single)?;
        let has_copies = !single.copyprivates.is_empty();
        self.forbid(has_copies && single.is_nowait, "`copyprivate` and `nowait`")?;
        for object in &single.copyprivates {
            self.expect_object(object)?;
        }
        self.hold_gtid()?;
        let was_chosen = has_copies.then(|| {
            let no = self.ins().iconst(I32, 0);
            self.variable(I32, no)
        });
        // Any thread may be chosen. If all arrive together and all wait, a race gains nothing.
        let is_race_idle = self.team().is_some() && !single.is_nowait && self.is_in_step();
        let is_elected = self.is_traced() || !is_race_idle;
        let is_chosen = match is_elected {
            true => self.primitives().elect(self)?,
            false => self.is_member(None)?,
        };
        let join = self.open_if(is_chosen);
        if let Some(was_chosen) = was_chosen {
            let yes = self.ins().iconst(I32, 1);
            self.builder.def_var(was_chosen, yes);
        }
        Ok(self.open_region(Structured::Single {
            clauses: single,
            is_elected,
            join,
            was_chosen,
        }))
    }

    /// Starts a block that only thread number `filter` runs, or with `None` the primary thread, as
    /// in `master`. Nobody waits for it.
    ///
    /// ```
    /// # fn example(omp: &mut forklift_codegen::Emitter) -> Result<(), forklift_codegen::Error> {
    /// let primary = omp.begin_masked(None)?;
    /// // Print the progress so far.
    /// omp.end(primary)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_masked(&mut self, filter: Option<Value>) -> Result<Region> {
        self.admit(Construct::Masked)?;
        let filter = self.clause(filter, I32, "filter")?;
        let (is_chosen, exit) = if self.is_traced() {
            self.hold_gtid()?;
            match filter {
                Some(filter) => (
                    self.ask(&entry::MASKED, &[&filter])?,
                    Some(&entry::END_MASKED),
                ),
                None => (self.ask(&entry::MASTER, &[])?, Some(&entry::END_MASTER)),
            }
        } else {
            (self.is_member(filter)?, None)
        };
        let join = self.open_if(is_chosen);
        Ok(self.open_region(Structured::Masked { exit, join }))
    }

    /// Starts a block that one thread of the whole program runs at a time, of all the blocks with
    /// this `name`, which may be empty. `hint` is an `omp_sync_hint_t`.
    ///
    /// Names are shared with all that is linked together, clang's objects included.
    ///
    /// ```
    /// # fn example(omp: &mut forklift_codegen::Emitter) -> Result<(), forklift_codegen::Error> {
    /// let locked = omp.begin_critical("queue", None)?;
    /// // Push onto the queue.
    /// omp.end(locked)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_critical(&mut self, name: &str, hint: Option<Value>) -> Result<Region> {
        self.admit(Construct::Critical)?;
        if name.contains('\0') {
            return Err(self.bad_operand("name", "free of zero bytes"));
        }
        let hint = self.clause(hint, I32, "hint")?;
        let is_held = self.state.open.iter().any(|open| {
            matches!(&open.state, State::Structured(Structured::Critical(held)) if held == name)
        });
        if is_held {
            let (construct, outer) = (Construct::Critical, Construct::Critical);
            return Err(Error::Nesting { construct, outer });
        }
        self.hold_gtid()?;
        // The default lock is a queue, so under contention it moves to another core every time.
        // This hint selects a spin lock with back-off, which is as unfair and as fast as libgomp's.
        let unfair =
            (self.is_tuned()).then(|| self.ins().iconst(I32, i64::from(sync_hint::UNCONTENDED)));
        self.primitives().acquire(self, name, hint.or(unfair))?;
        Ok(self.open_region(Structured::Critical(name.to_owned())))
    }

    /// Starts a block that all threads of the team run, for the sake of its reductions. With
    /// `nowait`, around the whole of a body, it is the `reduction` clause of `parallel` or `teams`.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::F64, Value}};
    /// # fn example(omp: &mut Emitter, highest: Value) -> Result<(), Error> {
    /// let mine = omp.builder().declare_var(F64);
    /// let maximum = Reduction::new(Reducer::new(Operator::Max, F64), mine, highest);
    /// let scope = omp.begin_scope(Scope::new().reduce(maximum).nowait())?;
    /// // Raise `mine`.
    /// omp.end(scope)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_scope(&mut self, scope: Scope) -> Result<Region> {
        self.admit(Construct::Scope)?;
        self.forbid(self.is_league() && !scope.is_nowait, "a barrier in `teams`")?;
        self.expect_reductions(&scope.reductions, true)?;
        if scope.reductions.iter().any(Reduction::has_tasks) {
            self.gather_team()?;
        }
        let reductions = self.begin_reductions(scope.reductions, !scope.is_nowait)?;
        let then = match (scope.is_nowait, scope.ends_body) {
            (false, _) => Completion::Barrier,
            (true, true) => Completion::Join,
            (true, false) => Completion::Nowait,
        };
        Ok(self.open_region(Structured::Scope { reductions, then }))
    }

    /// Ends the innermost construct, with its barrier if it has one.
    pub fn end(&mut self, region: Region) -> Result<()> {
        self.innermost(&region.0)?;
        // A thread that leaves from here must still find the scope on the stack, to abandon it.
        if let Some(State::Structured(Structured::Scope { reductions, .. })) =
            self.state.open.last().map(|open| &open.state)
            && reductions.reads_originals()
        {
            self.gather_team()?;
        }
        let State::Structured(structured) = self.pop(&region.0)? else {
            return Err(region.0.foreign());
        };
        if let Structured::Scope { reductions, then } = &structured {
            self.reduce_team(reductions, *then)?;
            return match then {
                Completion::Barrier => self.team_barrier(IdentFlags::BARRIER_IMPLICIT),
                Completion::Join | Completion::Nowait => Ok(()),
            };
        }
        self.release_region(&structured)?;
        match structured {
            Structured::Single {
                clauses,
                join,
                was_chosen,
                ..
            } => {
                self.fall_into(join);
                match was_chosen {
                    Some(was_chosen) => self.broadcast(&clauses.copyprivates, was_chosen),
                    None if clauses.is_nowait => Ok(()),
                    None => self.team_barrier(IdentFlags::BARRIER_SINGLE),
                }
            }
            Structured::Masked { join, .. } => {
                self.fall_into(join);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Releases what a construct holds, at its end or for a thread that leaves it early.
    pub(super) fn release_region(&mut self, structured: &Structured) -> Result<()> {
        match structured {
            Structured::Single {
                is_elected: true, ..
            } => self.primitives().resign(self),
            Structured::Masked {
                exit: Some(exit), ..
            } => self.invoke(exit, &[]),
            Structured::Single { .. } | Structured::Masked { .. } => Ok(()),
            Structured::Critical(name) => self.primitives().release(self, name),
            Structured::Ordered(turn) => self.end_turn(*turn),
            Structured::Scope { reductions, .. } => self.abandon_reductions(reductions),
            Structured::Taskgroup(reductions) => self.end_taskgroup(reductions),
        }
    }

    pub(super) fn open_region(&mut self, structured: Structured) -> Region {
        Region(self.push(State::Structured(structured)))
    }

    /// Whether this is thread `number`, or else the primary thread.
    fn is_member(&mut self, number: Option<Value>) -> Result<Value> {
        let member = self.member()?;
        let number = number.unwrap_or_else(|| self.int(0));
        Ok(self.ins().icmp(IntCC::Equal, member, number))
    }

    /// `copyprivate`, which brings its own barriers. The list has an address and a count for each
    /// object, and then any pinned register.
    fn broadcast(&mut self, objects: &[Object], was_chosen: Variable) -> Result<()> {
        self.reclaim_shares()?;
        self.gather_team()?;
        let one = self.word(1);
        let fields = |object: &Object| [object.address, object.count.unwrap_or(one)];
        let words: Vec<Value> = objects.iter().flat_map(fields).collect();
        let words = self.with_pinned_register(&words);
        let list = self.spill(&words);
        let copy = self.helper("copyprivate", [POINTER; 2], |helper, [to, from]| {
            let last = (words.len() - 1) * WORD;
            let pinned = helper
                .has_pinned_register()
                .then(|| helper.load(POINTER, to, last));
            helper.while_pinned(pinned, |helper| {
                for (offset, object) in (0..).step_by(2 * WORD).zip(objects) {
                    let [to_address, source] =
                        [to, from].map(|list| helper.load(POINTER, list, offset));
                    let count = object.count.map(|_| helper.load(I64, to, offset + WORD));
                    helper.copy_object(object.at(to_address, count), source)?;
                }
                Ok(())
            })
        })?;
        let (size, is_source) = (words.len() * WORD, self.builder.use_var(was_chosen));
        let broadcast = Broadcast {
            list,
            size,
            copy,
            is_source,
        };
        self.primitives().broadcast(self, broadcast)
    }
}
