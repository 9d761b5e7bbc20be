//! `parallel` and `teams`: forking, and what a body learns of its team.

use cranelift_codegen::ir::types::{F32, F64, I32};
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};

use super::failure::Fallible;
use super::ir::{POINTER, WORD, is_in_cycle};
use super::lowering::{Convention, Membership};
use super::outline::{Inputs, Outlined, Packing, Shape};
use super::region::State;
use super::{Emitter, clauses};
use crate::Construct;
use crate::error::Result;

/// The clauses of [`Emitter::parallel`].
#[derive(Clone, Debug, Default)]
pub struct Parallel {
    pub(super) condition: Option<Value>,
    pub(super) num_threads: Option<Value>,
    pub(super) proc_bind: Option<ProcBind>,
    is_cancellable: bool,
    pub(super) status: Option<Value>,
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
        /// Lets the body [`fail`](Emitter::fail). `status` is the address of an `i32`, which is
        /// afterwards zero or the first code. All the region's barriers and worksharing constructs
        /// must then be in the body itself, and none in a function that it calls.
        fallible(status: Value) => status = Some(status);
        /// Promises that the body has one `for` or `sections`, reached once, as in `parallel for`,
        /// and that no task uses the body's frame. That construct then leaves its barrier to the
        /// end of the region, unless code with an effect follows it.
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
    pub(super) num_teams: Option<Value>,
    pub(super) min_teams: Option<Value>,
    pub(super) thread_limit: Option<Value>,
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
    convention: Convention,
    types: Vec<Type>,
    is_cancellable: bool,
    /// The last capture is the address of the status.
    is_fallible: bool,
    is_combined: bool,
}

impl TeamShape {
    fn block(&self) -> Option<Packing> {
        let fits =
            |&ty: &Type| ty.is_int() && ty.bytes() as usize <= WORD || ty == F32 || ty == F64;
        let is_few = (self.convention.most_words).is_some_and(|most| self.types.len() <= most);
        let is_direct = is_few && self.types.iter().all(fits);
        (!is_direct).then(|| Packing::new(0, self.types.iter().copied()))
    }
}

/// What the body of a `parallel` knows of its team.
#[derive(Clone, Copy, Debug)]
pub(super) struct Team {
    pub membership: Membership,
    pub is_cancellable: bool,
    pub fallible: Option<Fallible>,
    pub is_combined: bool,
    /// A worksharing construct has begun.
    pub has_shared_work: bool,
    /// Where the construct of a combined team begins, if it has no barrier.
    pub nowait_at: Option<Block>,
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
    pub fn parallel(&mut self, mut parallel: Parallel, captures: &[Value]) -> Result<Outlined> {
        self.admit(Construct::Parallel)?;
        self.expect_condition(parallel.condition)?;
        parallel.num_threads = self.clause(parallel.num_threads, I32, "thread count")?;
        if let Some(status) = parallel.status {
            self.forbid(parallel.is_cancellable, "both `cancellable` and `fallible`")?;
            self.expect(status, POINTER, "status")?;
            self.store_constant(I32, 0, status, 0);
        }
        let (outlined, words) = self.declare_team(&parallel, captures)?;
        (self.primitives()).fork(self, &parallel, outlined.id(), &words)?;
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
        let teams = Teams {
            num_teams: self.clause(teams.num_teams, I32, "team count")?,
            min_teams: self.clause(teams.min_teams, I32, "least team count")?,
            thread_limit: self.clause(teams.thread_limit, I32, "thread limit")?,
        };
        let has_no_most = teams.min_teams.is_some() && teams.num_teams.is_none();
        self.forbid(has_no_most, "`min_teams` without `num_teams`")?;
        let (outlined, words) = self.declare_team(&Parallel::new(), captures)?;
        (self.primitives()).fork_league(self, &teams, outlined.id(), &words)?;
        Ok(outlined)
    }

    /// Declares the body, and returns it with the arguments that it takes after the lowering's own.
    fn declare_team(
        &mut self,
        clauses: &Parallel,
        captures: &[Value],
    ) -> Result<(Outlined, Vec<Value>)> {
        let captures = self.with_pinned_register(captures);
        let captures: &[Value] = &[&captures, clauses.status.as_slice()].concat();
        let shape = TeamShape {
            convention: self.primitives().convention(self),
            types: self.capture_types(captures)?,
            is_cancellable: clauses.is_cancellable,
            is_fallible: clauses.status.is_some(),
            is_combined: clauses.is_combined,
        };
        let words = match shape.block() {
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
        let parameters = [shape.convention.leading, &vec![POINTER; words.len()]].concat();
        let signature = self.signature(&parameters, &[]);
        Ok((self.declare_body(signature, Shape::Team(shape))?, words))
    }

    pub(super) fn enter_team(
        &mut self,
        shape: &TeamShape,
        parameters: &[Value],
    ) -> Result<(Inputs, Option<Team>)> {
        let (leading, words) = parameters.split_at(shape.convention.leading.len());
        let membership = if self.construct == Construct::Parallel {
            Some(self.primitives().enter_team(self, leading)?)
        } else {
            self.primitives().enter_league(self, leading);
            None
        };
        let mut captures = match shape.block() {
            Some(packing) => packing.load(self, words[0]),
            None => (words.iter().zip(&shape.types))
                .map(|(&word, &ty)| {
                    let bits = match ty.bytes() as usize {
                        WORD => word,
                        _ => self.ins().ireduce(ty.as_int(), word),
                    };
                    self.value_of(bits, ty)
                })
                .collect(),
        };
        let status = captures.pop_if(|_| shape.is_fallible);
        let team = membership.map(|membership| Team {
            membership,
            is_cancellable: shape.is_cancellable,
            fallible: status.map(|status| self.enter_fallible(status, shape.is_combined)),
            is_combined: shape.is_combined,
            has_shared_work: false,
            nowait_at: None,
        });
        let inputs = Inputs {
            captures,
            ..Inputs::default()
        };
        Ok((inputs, team))
    }

    pub(super) fn team(&self) -> Option<Team> {
        self.body()?.team
    }

    /// Whether some threads may leave this body while others go on.
    pub(super) fn can_team_be_left(&self) -> bool {
        (self.team()).is_some_and(|team| team.is_cancellable || team.fallible.is_some())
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

    /// Checks that no loop of the host's repeats a construct that counts on the join to end it.
    pub(super) fn expect_run_once(&self, team: Team) -> Result<()> {
        if (team.nowait_at).is_some_and(|block| is_in_cycle(self.builder.func, block)) {
            return Err(self.misplaced("to run its `nowait` construct once, as it is combined"));
        }
        Ok(())
    }

    /// Takes out of a finished body the calls that turned out to serve nothing.
    pub(super) fn tidy_team(&mut self, team: Team) {
        self.drop_last_barriers(team.is_combined);
        let size = team.membership.num_threads;
        let function = &mut *self.builder.func;
        let (dfg, layout) = (&function.dfg, &function.layout);
        let is_used = (layout.blocks().flat_map(|block| layout.block_insts(block)))
            .flat_map(|inst| dfg.inst_values(inst))
            .any(|value| dfg.resolve_aliases(value) == size);
        if !is_used && let Some(query) = dfg.value_def(size).inst() {
            function.layout.remove_inst(query);
        }
    }
}
