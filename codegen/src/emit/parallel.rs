//! `parallel` and `teams`: forking, and what a body learns of its team.
//!
//! ```text
//! if condition { [push_num_threads] [push_proc_bind] fork_call(body, words...) }
//! else { serialized_parallel; body(&gtid, &0, words...); end_serialized_parallel }
//! ```

use cranelift_codegen::ir::types::{F32, F64, I32};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use forklift_abi::flags::proc_bind;
use forklift_abi::{Entry, entry};

use super::ir::{POINTER, WORD};
use super::loops::Counters;
use super::outline::{Inputs, Outlined, Packing, Shape};
use super::region::State;
use super::runtime::Argument;
use super::{Emitter, clauses};
use crate::Construct;
use crate::error::Result;

/// The most arguments that libomp's portable way of calling a body can pass.
const MOST_WORDS: usize = 15;

/// The clauses of [`Emitter::parallel`].
#[derive(Clone, Debug, Default)]
pub struct Parallel {
    condition: Option<Value>,
    num_threads: Option<Value>,
    proc_bind: Option<ProcBind>,
    is_cancellable: bool,
    is_combined: bool,
}

impl Parallel {
    /// A team of the runtime's default size.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// `if`: when this is zero, the team has one thread.
        condition(condition: Value) => condition = Some(condition);
        /// Asks for this many threads.
        num_threads(count: Value) => num_threads = Some(count);
        /// Says where the threads run.
        proc_bind(policy: ProcBind) => proc_bind = Some(policy);
        /// Lets the body use [`Cancel::Parallel`](crate::Cancel::Parallel). All the region's
        /// barriers must then be in the body itself, and none in a function that it calls.
        cancellable() => is_cancellable = true;
        /// Promises that the body is one `for` or `sections`, reached once, as in `parallel for`.
        /// That construct then has no barrier of its own.
        combined() => is_combined = true;
    }
}

/// Where the threads of a team run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProcBind {
    /// In the place of the thread that forks.
    Primary,
    /// Near that place.
    Close,
    /// Evenly over all places.
    Spread,
}

/// The clauses of [`Emitter::teams`].
#[derive(Clone, Debug, Default)]
pub struct Teams {
    num_teams: Option<Value>,
    min_teams: Option<Value>,
    thread_limit: Option<Value>,
}

impl Teams {
    /// A league of the runtime's default size.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// Asks for this many teams.
        num_teams(count: Value) => num_teams = Some(count);
        /// Lets the runtime make fewer teams than `num_teams`, down to this number.
        min_teams(count: Value) => min_teams = Some(count);
        /// Caps the threads of each team.
        thread_limit(count: Value) => thread_limit = Some(count);
    }
}

/// How captures reach a team: as one word each, or else in a block in the parent's frame.
#[derive(Debug)]
pub(super) struct TeamShape {
    types: Vec<Type>,
    is_cancellable: bool,
    is_combined: bool,
    /// A last argument is the anchor of the team's counters.
    has_counters: bool,
}

impl TeamShape {
    fn block(&self) -> Option<Packing> {
        let fits =
            |&ty: &Type| ty.is_int() && ty.bytes() as usize <= WORD || ty == F32 || ty == F64;
        let is_direct = self.types.len() < MOST_WORDS && self.types.iter().all(fits);
        (!is_direct).then(|| Packing::new(0, self.types.iter().copied()))
    }
}

/// What the body of a `parallel` knows of its team.
#[derive(Clone, Copy, Debug)]
pub(super) struct Team {
    pub thread_num: Value,
    pub num_threads: Value,
    pub is_cancellable: bool,
    pub is_combined: bool,
    /// A worksharing construct has begun.
    pub has_shared_work: bool,
    pub counters: Option<Counters>,
}

impl Emitter<'_, '_> {
    /// Runs a body on every thread of a new team, and waits for them all.
    ///
    /// The body gets its own copy of each of `captures`, which may have any type. To share a
    /// variable, capture its address. For a reduction, put a `nowait` [`Scope`](crate::Scope)
    /// around the body's code.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I32, Value}};
    /// # fn example(omp: &mut Emitter, four: Value, total: Value) -> Result<(), Error> {
    /// let team = omp.parallel(Parallel::new().num_threads(four), &[total])?;
    /// omp.outline(team, |omp, body| {
    ///     let total = Atomic::new(I32, body.captures()[0]);
    ///     let number = omp.thread_num()?;
    ///     omp.atomic_update(total, Operator::Add, number)?;
    ///     Ok(())
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn parallel(&mut self, parallel: Parallel, captures: &[Value]) -> Result<Outlined> {
        self.admit(Construct::Parallel)?;
        self.expect_condition(parallel.condition)?;
        let num_threads = self.clause(parallel.num_threads, I32, "thread count")?;
        let shape = TeamShape {
            types: self.capture_types(captures)?,
            is_cancellable: parallel.is_cancellable,
            is_combined: parallel.is_combined,
            has_counters: self.is_tuned(),
        };
        let (outlined, words) = self.declare_team(shape, captures)?;

        let fork = |this: &mut Self| {
            if let Some(count) = num_threads {
                this.invoke(&entry::PUSH_NUM_THREADS, &[&count])?;
            }
            if let Some(policy) = parallel.proc_bind {
                let policy = match policy {
                    ProcBind::Primary => proc_bind::PRIMARY,
                    ProcBind::Close => proc_bind::CLOSE,
                    ProcBind::Spread => proc_bind::SPREAD,
                };
                this.invoke(&entry::PUSH_PROC_BIND, &[&policy])?;
            }
            this.fork(&entry::FORK_CALL, &outlined, &words)
        };
        self.if_else(parallel.condition, fork, |this| {
            this.run_alone(&outlined, &words)
        })?;
        if let Some(&anchor) = words.last().filter(|_| self.is_tuned()) {
            self.free_counters(anchor)?;
        }
        Ok(outlined)
    }

    /// Runs a body on the first thread of each team of a new league, and waits for them all.
    /// Captures and reductions work as for [`parallel`](Self::parallel).
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, two: Value, count: Value) -> Result<(), Error> {
    /// let league = omp.teams(Teams::new().num_teams(two), &[count])?;
    /// omp.outline(league, |omp, body| {
    ///     let each = omp.begin_distribute(Distribute::new(body.captures()[0]))?;
    ///     // Iteration `each.index()`.
    ///     omp.end_loop(each)
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn teams(&mut self, teams: Teams, captures: &[Value]) -> Result<Outlined> {
        self.admit(Construct::Teams)?;
        let most = self.clause(teams.num_teams, I32, "team count")?;
        let fewest = self.clause(teams.min_teams, I32, "least team count")?;
        let limit = self.clause(teams.thread_limit, I32, "thread limit")?;
        let has_no_most = fewest.is_some() && most.is_none();
        self.forbid(has_no_most, "`min_teams` without `num_teams`")?;
        let shape = TeamShape {
            types: self.capture_types(captures)?,
            is_cancellable: false,
            is_combined: false,
            has_counters: false,
        };
        let (outlined, words) = self.declare_team(shape, captures)?;
        if fewest.is_some() {
            self.invoke(&entry::PUSH_NUM_TEAMS_51, &[&fewest, &most, &limit])?;
        } else if most.or(limit).is_some() {
            self.invoke(&entry::PUSH_NUM_TEAMS, &[&most, &limit])?;
        }
        self.fork(&entry::FORK_TEAMS, &outlined, &words)?;
        Ok(outlined)
    }

    /// Declares the body, and returns it with the arguments that it takes after the thread's ids.
    fn declare_team(
        &mut self,
        shape: TeamShape,
        captures: &[Value],
    ) -> Result<(Outlined, Vec<Value>)> {
        let mut words = match shape.block() {
            Some(packing) => {
                let block = self.slot(packing.end, WORD);
                packing.store(self, captures, block);
                vec![block]
            }
            None => (captures.iter().zip(&shape.types))
                .map(|(&capture, &ty)| {
                    let bits = self.bits_of(capture, ty);
                    if ty.bytes() as usize == WORD {
                        return bits;
                    }
                    self.ins().uextend(POINTER, bits)
                })
                .collect(),
        };
        if shape.has_counters {
            words.push(self.lend_anchor());
        }
        let signature = self.signature(&vec![POINTER; 2 + words.len()], &[]);
        Ok((self.declare_body(signature, Shape::Team(shape))?, words))
    }

    fn fork(&mut self, entry: &Entry, outlined: &Outlined, words: &[Value]) -> Result<()> {
        let (count, body) = (words.len(), outlined.id());
        let mut arguments: Vec<&dyn Argument> = vec![&count, &body];
        arguments.extend(words.iter().map(|word| word as &dyn Argument));
        self.invoke(entry, &arguments)
    }

    /// Calls a body in a team of one, on a path that does not dominate what follows.
    fn run_alone(&mut self, outlined: &Outlined, words: &[Value]) -> Result<()> {
        let held = self.gtid;
        let (gtid, zero) = (self.hold_gtid()?, self.ins().iconst(I32, 0));
        let mut arguments = vec![self.spill(&[gtid]), self.spill(&[zero])];
        arguments.extend(words);
        self.invoke(&entry::SERIALIZED_PARALLEL, &[])?;
        self.call_function(outlined.id(), &arguments);
        self.invoke(&entry::END_SERIALIZED_PARALLEL, &[])?;
        self.gtid = held;
        Ok(())
    }

    pub(super) fn enter_team(
        &mut self,
        shape: &TeamShape,
        parameters: &[Value],
    ) -> Result<(Inputs, Option<Team>)> {
        self.gtid = Some(self.load(I32, parameters[0], 0));
        let team = if self.construct == Construct::Parallel {
            Some(Team {
                thread_num: self.load(I32, parameters[1], 0),
                num_threads: self.query(&entry::BOUND_NUM_THREADS)?,
                is_cancellable: shape.is_cancellable,
                is_combined: shape.is_combined,
                has_shared_work: false,
                counters: (parameters.last().filter(|_| shape.has_counters))
                    .map(|&anchor| self.borrow_anchor(anchor)),
            })
        } else {
            None
        };
        let captures = match shape.block() {
            Some(packing) => packing.load(self, parameters[2]),
            None => (parameters[2..].iter().zip(&shape.types))
                .map(|(&word, &ty)| {
                    let bits = match ty.bytes() as usize {
                        WORD => word,
                        _ => self.ins().ireduce(ty.as_int(), word),
                    };
                    self.value_of(bits, ty)
                })
                .collect(),
        };
        let inputs = Inputs {
            captures,
            ..Inputs::default()
        };
        Ok((inputs, team))
    }

    pub(super) fn team(&self) -> Option<Team> {
        self.body()?.team
    }

    /// Whether this function is the body of `teams`.
    pub(super) fn is_league(&self) -> bool {
        (self.state.open.first()).is_some_and(|open| open.construct() == Construct::Teams)
    }

    pub(super) fn team_mut(&mut self) -> Option<&mut Team> {
        match &mut self.state.open.first_mut()?.state {
            State::Body(body) => body.team.as_mut(),
            _ => None,
        }
    }

    /// Takes out of a finished body the calls that turned out to serve nothing.
    pub(super) fn tidy_team(&mut self, team: Team) {
        if self.is_tuned() && !team.is_cancellable {
            self.drop_last_barriers();
        }
        let function = &mut *self.builder.func;
        let (dfg, layout) = (&function.dfg, &function.layout);
        let is_used = (layout.blocks().flat_map(|block| layout.block_insts(block)))
            .flat_map(|inst| dfg.inst_values(inst))
            .any(|value| dfg.resolve_aliases(value) == team.num_threads);
        if !is_used && let Some(query) = dfg.value_def(team.num_threads).inst() {
            function.layout.remove_inst(query);
        }
    }
}
