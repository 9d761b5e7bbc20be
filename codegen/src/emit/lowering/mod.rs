//! Lowerings: where threads come from, as the few primitives that every construct is made of.
//!
//! A construct's file tells its story in terms of [`Primitives`], and each file here supplies them
//! in one way. What only libomp can do, such as cancelling, calls libomp
//! directly, and in any other lowering that call is an [`Error::Unsupported`](crate::Error).

mod c_library;
mod gpu;
mod host;
mod libomp;
mod serial;
mod variadic;

use cranelift_codegen::ir::{Inst, InstBuilder, Type, Value};
use cranelift_module::FuncId;
use forklift_abi::flags::IdentFlags;

use super::reduce::{Completion, Reductions};
use super::{Emitter, Parallel, Schedule, Severity, Teams, ThreadPrivate};
use crate::Construct;
use crate::error::Result;

/// The critical section in which threads combine their copies, where nothing better is at hand.
const REDUCTION_LOCK: &str = ".combine";

/// How constructs are turned into code.
///
/// Code of the two kinds that call libomp can share a team with each other, and with code built by
/// clang. The others need no OpenMP runtime, and know nothing of libomp's teams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lowering {
    /// On libomp, as fast as is safe: schedules are computed inline, and barriers that nothing can
    /// observe are left out.
    #[default]
    Tuned,
    /// Every construct goes through libomp, so that OMPT tools see it.
    RuntimeCalls,
    /// Teams run on threads that the host lends through [`Threads`](crate::threads::Threads), and
    /// tasks run at once. What needs more, such as cancellation, is an error.
    HostThreads,
    /// Every team and league has one member, tasks run at once, cancellation is enabled, and the
    /// host is the only device. The code calls at most the C library, and suits any 64-bit target.
    /// `critical` takes no lock.
    Serial,
    /// For the kernels of a GPU, which `offload::vulkan` completes. Tasks run at once, and loops
    /// that are not `schedule(static)` are dealt out an iteration at a time.
    Gpu,
}

impl Lowering {
    fn primitives(self) -> &'static dyn Primitives {
        match self {
            Self::Tuned | Self::RuntimeCalls => &libomp::Libomp,
            Self::HostThreads => &host::Host,
            Self::Serial => &serial::Alone,
            Self::Gpu => &gpu::Gpu,
        }
    }
}

/// How the body of a `parallel` or of `teams` is called.
#[derive(Clone, Copy, Debug)]
pub(super) struct Convention {
    /// The lowering's own parameters, which come first.
    pub leading: &'static [Type],
    /// How many captures may follow, as a word each. More travel in a block, by its address.
    pub most_words: Option<usize>,
}

/// A thread's place in its team, as the team's body finds it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Membership {
    pub thread_num: Value,
    pub num_threads: Value,
    pub anchor: Option<libomp::Anchor>,
}

/// What a lowering supplies. Thread numbers and counts are `i32`, and all operands are checked.
pub(super) trait Primitives {
    /// Whether every team has one thread, so that nothing need be shared out or waited for.
    fn is_alone(&self) -> bool {
        false
    }

    /// How the body of the current construct is called.
    fn convention(&self, omp: &Emitter) -> Convention;

    /// Runs `body` on each member of a new team, and waits for them all.
    fn fork(&self, omp: &mut Emitter, team: &Parallel, body: FuncId, words: &[Value])
    -> Result<()>;

    /// Runs `body` once for each team of a new league, and waits for them all.
    fn fork_league(
        &self,
        omp: &mut Emitter,
        league: &Teams,
        body: FuncId,
        words: &[Value],
    ) -> Result<()>;

    /// Starts the body of a `parallel`, from its leading parameters.
    fn enter_team(&self, omp: &mut Emitter, leading: &[Value]) -> Result<Membership>;

    /// Starts the body of `teams`, from its leading parameters.
    fn enter_league(&self, _: &mut Emitter, _leading: &[Value]) {}

    /// The thread's number in its team, outside the team's own body.
    fn member(&self, omp: &mut Emitter) -> Result<Value>;

    /// The size of the team, outside the team's own body.
    fn team_size(&self, omp: &mut Emitter) -> Result<Value>;

    /// The team's number in its league, and the size of the league.
    fn place_in_league(&self, omp: &mut Emitter) -> Result<[Value; 2]> {
        Ok([omp.int(0), omp.int(1)])
    }

    /// Waits for the team and its tasks. Returns the instruction that does so, if it takes one.
    fn barrier(&self, omp: &mut Emitter, kind: IdentFlags) -> Result<Option<Inst>>;

    /// A full memory fence.
    fn fence(&self, omp: &mut Emitter) -> Result<()> {
        omp.ins().fence();
        Ok(())
    }

    /// Offers the processor to others, in a thread that spins.
    fn pause(&self, _: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Takes the program's lock of this name. `hint` is an `omp_sync_hint_t`.
    fn acquire(&self, omp: &mut Emitter, name: &str, hint: Option<Value>) -> Result<()>;

    /// Releases that lock.
    fn release(&self, omp: &mut Emitter, name: &str) -> Result<()>;

    /// Is true in one member of the team, without waiting for the others.
    fn elect(&self, omp: &mut Emitter) -> Result<Value>;

    /// Follows the work of the member that was elected.
    fn resign(&self, _: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// The schedule that serves for the one that a loop asks for.
    fn schedule(&self, _: &Emitter, asked: Schedule) -> Schedule {
        match asked {
            Schedule::Runtime | Schedule::Auto => Schedule::Static,
            _ => asked,
        }
    }

    /// The chunk size for a loop of the team's that states none, or `None` for the usual one.
    fn thread_chunk(&self, _: &mut Emitter, _asked: Option<Schedule>) -> Result<Option<Value>> {
        Ok(None)
    }

    /// The same for a loop of the league's, in which a team `forks` for each chunk, or does not.
    fn team_chunk(&self, _: &mut Emitter, _length: Value, _forks: bool) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Gives every member, without waiting for any, the address of the same
    /// [board](super::board): that is where the next chunk of a loop comes from. `ends_together`
    /// says that a barrier comes before the next board. With `None`, the construct asks libomp.
    fn open_board(&self, _: &mut Emitter, _ends_together: bool) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Follows a member's last use of a board.
    fn close_board(&self, _: &mut Emitter, _board: Value) -> Result<()> {
        Ok(())
    }

    /// Folds each member's private copies into the originals. In the body of `teams`, the members
    /// are the teams.
    fn combine(&self, omp: &mut Emitter, reductions: &Reductions, _: Completion) -> Result<()> {
        omp.combine_under_lock(reductions, REDUCTION_LOCK)
    }

    /// Calls `copy(list, source's list)` in every member but the source, between two barriers.
    fn broadcast(&self, omp: &mut Emitter, broadcast: Broadcast) -> Result<()>;

    /// Storage that may outlive the frame and be freed by any thread, or null. `allocator` is an
    /// `omp_allocator_handle_t`, or absent for the emitter's own use.
    fn allocate(
        &self,
        omp: &mut Emitter,
        size: Value,
        align: usize,
        _allocator: Option<Value>,
    ) -> Result<Value> {
        c_library::allocate(omp, size, align)
    }

    /// Frees that storage.
    fn free(&self, omp: &mut Emitter, memory: Value) -> Result<()> {
        c_library::free(omp, memory)
    }

    /// The address of this thread's copy of a variable.
    fn own_copy(&self, omp: &mut Emitter, _: ThreadPrivate) -> Result<Value> {
        Err(omp.unsupported())
    }

    /// Prints the C string at `message`, with the current location.
    fn report(&self, omp: &mut Emitter, severity: Severity, message: Value) -> Result<()> {
        c_library::report(omp, severity, message)
    }
}

/// The operands of [`Primitives::broadcast`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Broadcast {
    pub list: Value,
    /// The size of the list in bytes.
    pub size: usize,
    pub copy: FuncId,
    /// An `i32` that is 1 in one member.
    pub is_source: Value,
}

impl Emitter<'_, '_> {
    pub(super) fn primitives(&self) -> &'static dyn Primitives {
        self.omp.lowering.primitives()
    }

    /// Whether the code runs on libomp.
    pub(crate) fn has_libomp(&self) -> bool {
        matches!(self.omp.lowering, Lowering::Tuned | Lowering::RuntimeCalls)
    }

    pub(crate) fn is_on_gpu(&self) -> bool {
        self.omp.lowering == Lowering::Gpu
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.primitives().is_alone()
    }

    /// Whether every construct must show in a call to libomp, however little that does.
    pub(super) fn is_traced(&self) -> bool {
        self.omp.lowering == Lowering::RuntimeCalls
    }

    /// The error for a construct that this lowering does not have.
    pub(crate) fn unsupported(&self) -> crate::Error {
        let (construct, lowering) = (self.construct, self.omp.lowering);
        crate::Error::Unsupported {
            construct,
            lowering,
        }
    }

    /// The thread's number in its team, as an `i32`. In the body of a `parallel` it costs nothing.
    pub fn thread_num(&mut self) -> Result<Value> {
        self.admit(Construct::Query)?;
        self.member()
    }

    /// The size of the team, as an `i32`. The body of a `parallel` asks the runtime at most once.
    pub fn num_threads(&mut self) -> Result<Value> {
        self.admit(Construct::Query)?;
        self.team_size()
    }

    pub(super) fn member(&mut self) -> Result<Value> {
        match self.team() {
            Some(team) => Ok(team.membership.thread_num),
            None => self.primitives().member(self),
        }
    }

    pub(super) fn team_size(&mut self) -> Result<Value> {
        match self.team() {
            Some(team) => Ok(team.membership.num_threads),
            None => self.primitives().team_size(self),
        }
    }
}
