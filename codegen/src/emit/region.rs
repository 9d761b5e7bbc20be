//! The stack of open constructs in a function, and the rules for nesting them.

use std::sync::Arc;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{Block, Inst, Value};
use cranelift_module::FuncOrDataId;
use target_lexicon::Endianness;

use super::cancel::Exits;
use super::loops::LoopState;
use super::outline::BodyState;
use super::share::Shares;
use super::structured::Structured;
use super::{Emitter, Location};
use crate::error::Result;
use crate::{Construct, Error};

/// The emitter's state for one function. Make one beside each `FunctionBuilder`.
#[derive(Debug, Default)]
pub struct FunctionState {
    pub(super) location: Location,
    pub(super) open: Vec<Open>,
    /// Where the function lies while constructs are open in it. Its builder keeps it in place.
    function: usize,
    /// The branches that the last call made for a cancellation.
    pub(super) exits: Option<Exits>,
    /// The barrier calls that may be left out if nothing follows them.
    pub(super) barriers: Vec<Inst>,
    /// How many instructions the function had when its threads last set off together.
    pub(super) in_step_at: usize,
    /// How many of the function's stack slots no other thread can reach at a barrier.
    pub(super) private_slots: usize,
    /// How many values, from the first, only stand for those of a body's parent.
    pub(super) foreign_values: usize,
    pub(super) shares: Shares,
}

impl FunctionState {
    /// Checks that every construct has been ended. Call it before the builder's `finalize`.
    pub fn finish(&mut self) -> Result<()> {
        let state = std::mem::take(self);
        state
            .open
            .last()
            .map_or(Ok(()), |open| Err(open.unclosed()))
    }
}

/// An open construct with one way in and one way out. [`Emitter::end`] closes it.
#[derive(Debug)]
#[must_use = "pass it to `Emitter::end`"]
pub struct Region(pub(super) Token);

/// The identity of one use of a construct. Its address tells it from all others, in any module,
/// without a global counter.
#[derive(Clone, Debug)]
pub(crate) struct Token(Arc<Construct>);

impl Token {
    pub fn new(construct: Construct) -> Self {
        Self(Arc::new(construct))
    }

    pub fn construct(&self) -> Construct {
        *self.0
    }

    pub fn foreign(&self) -> Error {
        let construct = self.construct();
        Error::ForeignToken { construct }
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A construct that has begun and not ended.
#[derive(Debug)]
pub(super) struct Open {
    pub token: Token,
    pub location: Location,
    pub gtid: Option<Value>,
    pub state: State,
    /// How many instructions the function had.
    first_inst: usize,
}

impl Open {
    pub fn construct(&self) -> Construct {
        self.token.construct()
    }

    fn unclosed(&self) -> Error {
        Error::Unclosed {
            construct: self.construct(),
            location: self.location.clone(),
        }
    }
}

/// What it takes to end a construct.
#[derive(Debug)]
pub(super) enum State {
    Body(BodyState),
    Loop(Box<LoopState>),
    Structured(Structured),
    /// The token holds it all.
    InToken,
}

/// Whether OpenMP forbids `inner` in `outer` with no parallel region between them.
fn is_forbidden(inner: Construct, outer: Construct) -> bool {
    use Construct::*;
    let is_one_share = matches!(outer, For | Sections | Single | Task | Taskloop);
    let is_part_of_team = is_one_share || matches!(outer, Masked | Critical | Ordered);
    let is_league = matches!(outer, Teams | Distribute);
    match inner {
        Query => false,
        _ if outer == Atomic => true,
        For | Sections | Single | Barrier | Copyin => is_part_of_team || is_league,
        // A scope carries the reductions of `teams`.
        Scope => is_part_of_team || outer == Distribute,
        Masked => is_one_share || is_league,
        Ordered | Doacross => matches!(outer, Critical | Ordered | Task | Taskloop) || is_league,
        Distribute => is_part_of_team || matches!(outer, Parallel | Distribute),
        Teams => is_part_of_team || is_league || outer == Parallel,
        _ => false,
    }
}

impl Emitter<'_, '_> {
    /// Checks that `construct` may be emitted here, and makes it the subject of errors.
    pub(crate) fn admit(&mut self, construct: Construct) -> Result<()> {
        self.resume(construct)?;
        let mut outers = self.state.open.iter().rev().map(Open::construct);
        match outers.find(|&outer| is_forbidden(construct, outer)) {
            Some(outer) => Err(Error::Nesting { construct, outer }),
            None => Ok(()),
        }
    }

    /// Readies the view and the builder for a call that emits part of `construct`.
    pub(super) fn resume(&mut self, construct: Construct) -> Result<()> {
        self.construct = construct;
        self.location = self.state.location.clone();
        self.gtid = self.state.open.last().and_then(|open| open.gtid);
        self.state.exits = None;

        let isa = self.module.isa();
        let is_big_endian = isa.triple().endianness() != Ok(Endianness::Little);
        if isa.pointer_bits() != 64 || is_big_endian && self.has_libomp() {
            return Err(Error::UnsupportedTarget(isa.triple().to_string()));
        }
        if let Some(open) = self.state.open.last()
            && self.state.function != self.function_identity()
        {
            return Err(open.token.foreign());
        }
        if let Some((name, id)) = self.omp.first_import
            && self.module.get_name(name) != Some(FuncOrDataId::Func(id))
        {
            return Err(self.misplaced("an `OpenMp` that no other module has used"));
        }
        let block = self.builder.current_block();
        let block = block.ok_or(self.misplaced("a current block in the builder"))?;
        if self.is_terminated(block) {
            let unreachable = self.builder.create_block();
            self.proceed_in(unreachable);
        }
        Ok(())
    }

    fn function_identity(&self) -> usize {
        std::ptr::from_ref(&*self.builder.func).addr()
    }

    pub(super) fn is_terminated(&self, block: Block) -> bool {
        let function = &self.builder.func;
        let last = function.layout.last_inst(block);
        last.is_some_and(|inst| function.dfg.insts[inst].opcode().is_terminator())
    }

    /// Opens the current construct.
    pub(super) fn push(&mut self, state: State) -> Token {
        let token = self.omp.promise(self.construct, &self.location, false);
        self.state.function = self.function_identity();
        self.state.open.push(Open {
            token: token.clone(),
            location: self.location.clone(),
            gtid: self.gtid,
            first_inst: self.builder.func.dfg.num_insts(),
            state,
        });
        token
    }

    /// Opens a construct whose token holds all that it takes to end it.
    pub(crate) fn push_token(&mut self) -> Token {
        self.push(State::InToken)
    }

    pub(crate) fn close_token(&mut self, token: &Token) -> Result<()> {
        self.close(token).map(drop)
    }

    /// Where the construct of `token` is on the stack.
    pub(super) fn depth_of(&self, token: &Token) -> Result<usize> {
        let depth = self
            .state
            .open
            .iter()
            .rposition(|open| open.token == *token);
        depth.ok_or(token.foreign())
    }

    /// Readies a call that continues the construct of `token`, which must be the innermost.
    pub(super) fn innermost(&mut self, token: &Token) -> Result<()> {
        let depth = self.depth_of(token)?;
        if let Some(inner) = self.state.open[depth + 1..].last() {
            return Err(inner.unclosed());
        }
        self.resume(token.construct())?;
        self.location = self.state.open[depth].location.clone();
        Ok(())
    }

    /// Takes the construct of `token` off the stack, in order to end it.
    pub(super) fn close(&mut self, token: &Token) -> Result<State> {
        self.innermost(token)?;
        self.pop(token)
    }

    /// The second half of `close`.
    pub(super) fn pop(&mut self, token: &Token) -> Result<State> {
        self.omp.redeem(token)?;
        let open = self.state.open.pop().ok_or(token.foreign())?;
        // A serial loop holds nothing that leaving it early would leak.
        if open.construct() != Construct::Serial {
            let dfg = &self.builder.func.dfg;
            let mut made = (open.first_inst..dfg.num_insts()).map(Inst::new);
            let returns = made.any(|inst| dfg.insts[inst].opcode().is_return());
            self.forbid(returns, "a `return` inside it")?;
        }
        Ok(open.state)
    }

    /// The outlined body that this function is, if it is one.
    pub(super) fn body(&self) -> Option<&BodyState> {
        match &self.state.open.first()?.state {
            State::Body(body) => Some(body),
            _ => None,
        }
    }
}
