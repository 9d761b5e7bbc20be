//! Outlined bodies: the functions that a team or a task runs.
//!
//! A construct declares its body and returns a ticket for it. The host then builds the body like
//! any function of its own, at once or later, between `enter` and `leave`.

use cranelift_codegen::ir::{Block, InstBuilder, Signature, Type, Value};
use cranelift_module::FuncId;

use super::ir::{POINTER, WORD};
use super::parallel::{Team, TeamShape};
use super::parent::Parent;
use super::region::{State, Token};
use super::tasks::TaskShape;
use super::{Emitter, Location, Nest, OpenMp};
use crate::error::Result;
use crate::{Construct, Error, offload};

/// A body that has been declared and is yet to be built.
#[derive(Debug)]
#[must_use = "build it with `Emitter::outline`, or with `Emitter::enter` and `Emitter::leave`"]
pub struct Outlined {
    token: Token,
    id: FuncId,
    signature: Signature,
    shape: Shape,
}

impl Outlined {
    /// The function to define. It has local linkage.
    pub fn id(&self) -> FuncId {
        self.id
    }

    /// Its signature.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }
}

/// How a body receives what it was given.
#[derive(Debug)]
pub(super) enum Shape {
    Team(TeamShape),
    Task(TaskShape),
    Offload(offload::Shape),
}

/// What the construct gave to the body that is being built.
#[derive(Debug)]
#[must_use = "pass it to `Emitter::leave`"]
pub struct Body {
    token: Token,
    inputs: Inputs,
}

#[derive(Debug, Default)]
pub(super) struct Inputs {
    pub captures: Vec<Value>,
    pub firstprivates: Vec<Value>,
    pub nest: Option<Nest>,
}

impl Body {
    /// The captured values, in order, as values of this function.
    pub fn captures(&self) -> &[Value] {
        &self.inputs.captures
    }

    /// The same as an array, to take apart with `let`. It is an error if their number is not `N`.
    pub fn capture_array<const N: usize>(&self) -> Result<[Value; N]> {
        as_array(self.captures(), self.token.construct())
    }

    /// The addresses of a task's copies of its [`firstprivate`](crate::Task::firstprivate)
    /// objects, in order.
    pub fn firstprivates(&self) -> &[Value] {
        &self.inputs.firstprivates
    }

    /// In a taskloop, this task's share of the iterations, for
    /// [`begin_serial`](Emitter::begin_serial).
    pub fn nest(&self) -> Result<Nest> {
        self.inputs.nest.clone().ok_or(Error::Misplaced {
            construct: self.token.construct(),
            needs: "to be a taskloop to have a nest",
        })
    }
}

pub(super) fn as_array<const N: usize>(
    captures: &[Value],
    construct: Construct,
) -> Result<[Value; N]> {
    captures.try_into().map_err(|_| Error::Operand {
        construct,
        operand: "captures",
        expected: format!("taken as the {} that they are", captures.len()),
    })
}

#[derive(Debug)]
pub(super) struct BodyState {
    /// Present in the body of a `parallel`.
    pub team: Option<Team>,
    /// Where cancellation leads, once something can cancel.
    pub exit: Option<Block>,
    /// Present in a target region or a mapper.
    offload: Option<offload::BodyState>,
    /// What the caller had in the pinned register.
    pinned: Option<Value>,
}

/// Values that lie one after another in memory.
#[derive(Clone, Debug)]
pub(super) struct Packing {
    fields: Vec<(Type, usize)>,
    pub end: usize,
}

impl Packing {
    pub fn new(start: usize, types: impl IntoIterator<Item = Type>) -> Self {
        let mut end = start;
        let place = |ty: Type| {
            let size = ty.bytes() as usize;
            let offset = end.next_multiple_of(size.min(WORD));
            end = offset + size;
            (ty, offset)
        };
        Self {
            fields: types.into_iter().map(place).collect(),
            end: end.next_multiple_of(WORD),
        }
    }

    pub fn store(&self, emitter: &mut Emitter<'_, '_>, values: &[Value], base: Value) {
        for (&value, &(_, offset)) in values.iter().zip(&self.fields) {
            emitter.store(value, base, offset);
        }
    }

    pub fn load(&self, emitter: &mut Emitter<'_, '_>, base: Value) -> Vec<Value> {
        let load = |&(ty, offset)| emitter.load(ty, base, offset);
        self.fields.iter().map(load).collect()
    }
}

impl OpenMp {
    /// The ticket for a kernel, which no construct of this module starts.
    pub(crate) fn expect_kernel(
        &mut self,
        id: FuncId,
        signature: Signature,
        location: &Location,
    ) -> Outlined {
        Outlined {
            token: self.promise(Construct::Target, location, true),
            id,
            signature,
            shape: Shape::Offload(offload::Shape::Kernel),
        }
    }
}

impl Emitter<'_, '_> {
    /// Builds a body in one step, with a builder of its own. [`OpenMp::finish`] defines it.
    ///
    /// The body is another function. It may use the parent's `FuncRef`s, `SigRef`s and symbols, but
    /// gets values only as captures: a `Value`, `Variable`, stack slot or block of the parent's is
    /// an error.
    ///
    /// For a closure with its own type of error there is [`try_outline`](Self::try_outline). A host
    /// that has a routine for building functions uses [`enter`](Self::enter) in that instead.
    ///
    /// [`OpenMp::finish`]: crate::OpenMp::finish
    pub fn outline(
        &mut self,
        outlined: Outlined,
        build: impl FnOnce(&mut Emitter<'_, '_>, &Body) -> Result<()>,
    ) -> Result<()> {
        self.try_outline(outlined, build)
    }

    /// As [`outline`](Self::outline), for a closure that fails with the host's own type of error.
    pub fn try_outline<E: From<Error>>(
        &mut self,
        outlined: Outlined,
        build: impl FnOnce(&mut Emitter<'_, '_>, &Body) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut parent = Parent::of(self);
        self.build_function(outlined.id, outlined.signature.clone(), |emitter| {
            parent.reserve_numbers(emitter);
            let body = emitter.enter(outlined)?;
            let first = parent.begin_body(emitter);
            build(emitter, &body)?;
            let last = parent.sample(emitter);
            emitter.leave(body)?;
            Ok(parent.check_body(emitter, &first, &last)?)
        })
    }

    /// Starts the function of an outlined body, which has a [`FunctionState`] of its own.
    ///
    /// If the builder has no current block, this sets the signature and makes the entry block.
    /// Otherwise the function must have [`Outlined::signature`], and an entry block with those
    /// parameters.
    ///
    /// ```
    /// # use forklift_codegen::*;
    /// # use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
    /// # use cranelift_module::Module;
    /// # fn example(openmp: &mut OpenMp, module: &mut dyn Module, outlined: Outlined)
    /// # -> Result<(), Error> {
    /// let (id, mut context) = (outlined.id(), module.make_context());
    /// let mut variables = FunctionBuilderContext::new();
    /// let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    /// let mut state = FunctionState::default();
    ///
    /// let body = openmp.emitter(&mut state, &mut builder, module).enter(outlined)?;
    /// // The body's code, which uses `body.captures()`.
    /// openmp.emitter(&mut state, &mut builder, module).leave(body)?;
    ///
    /// builder.finalize(module.target_config());
    /// module.define_function(id, &mut context)?;
    /// # Ok(()) }
    /// ```
    ///
    /// [`FunctionState`]: crate::FunctionState
    pub fn enter(&mut self, outlined: Outlined) -> Result<Body> {
        self.construct = outlined.token.construct();
        let parameters = self.entry_parameters(&outlined.signature)?;
        self.state.finish()?;
        self.state.location = self.omp.redeem(&outlined.token)?.location;
        self.resume(self.construct)?;
        let mut offload = None;
        let (mut inputs, team) = match &outlined.shape {
            Shape::Team(shape) => self.enter_team(shape, &parameters)?,
            Shape::Task(shape) => (self.enter_task(shape, &parameters), None),
            &Shape::Offload(shape) => {
                let mut inputs = Inputs::default();
                let state;
                (inputs.captures, state) = self.enter_offload(shape, &parameters)?;
                offload = Some(state);
                (inputs, None)
            }
        };
        let has_pinned = offload.is_none() && self.has_pinned_register();
        let pinned = self.swap_pinned_register(inputs.captures.pop_if(|_| has_pinned));
        self.state.in_step_at = self.builder.func.dfg.num_insts();
        let token = self.push(State::Body(BodyState {
            team,
            exit: None,
            offload,
            pinned,
        }));
        Ok(Body { token, inputs })
    }

    fn entry_parameters(&mut self, signature: &Signature) -> Result<Vec<Value>> {
        if self.state.open.is_empty() {
            if self.builder.current_block().is_none() {
                self.builder.func.signature = signature.clone();
                return Ok(self.open_entry());
            }
            let entry = self.builder.func.layout.entry_block();
            let parameters = (entry.or(self.builder.current_block()))
                .map_or(&[][..], |entry| self.builder.block_params(entry));
            if self.builder.func.signature == *signature
                && parameters.len() == signature.params.len()
            {
                return Ok(parameters.to_vec());
            }
        }
        Err(self.misplaced("a new function with the body's signature"))
    }

    /// Ends an outlined body with its `return`. The body must have no other, though one that the
    /// host adds after this call does no harm. A body returns no value.
    pub fn leave(&mut self, body: Body) -> Result<()> {
        let State::Body(state) = self.close(&body.token)? else {
            return Err(body.token.foreign());
        };
        self.reclaim_shares()?;
        if let Some(team) = state.team {
            self.expect_run_once(team)?;
        }
        if state.team.is_some_and(|team| team.is_cancellable) {
            self.meet_cancelled_threads()?;
        }
        if let Some(exit) = state.exit {
            self.fall_into(exit);
        }
        if let Some(fallible) = state.team.and_then(|team| team.fallible) {
            self.leave_fallible(fallible)?;
        }
        if let Some(offload) = state.offload {
            self.leave_offload(offload)?;
        }
        self.swap_pinned_register(state.pinned);
        self.ins().return_(&[]);
        if let Some(team) = state.team {
            self.tidy_team(team);
        }
        let unreachable = self.builder.create_block();
        self.proceed_in(unreachable);
        Ok(())
    }

    pub(super) fn capture_types(&self, captures: &[Value]) -> Result<Vec<Type>> {
        let capture_type = |&capture| match self.type_of(capture, "capture")? {
            ty if ty.is_dynamic_vector() => Err(self.bad_operand("capture", "of a fixed size")),
            ty => Ok(ty),
        };
        captures.iter().map(capture_type).collect()
    }

    pub(crate) fn offload_body(&self) -> Option<offload::BodyState> {
        self.body()?.offload
    }

    pub(crate) fn declare_offload_body(
        &mut self,
        parameters: usize,
        shape: offload::Shape,
    ) -> Result<Outlined> {
        let signature = self.signature(&vec![POINTER; parameters], &[]);
        self.declare_body(signature, Shape::Offload(shape))
    }

    pub(super) fn declare_body(&mut self, signature: Signature, shape: Shape) -> Result<Outlined> {
        Ok(Outlined {
            id: self.declare_local(&self.construct.to_string(), &signature)?,
            token: self.omp.promise(self.construct, &self.location, true),
            signature,
            shape,
        })
    }
}
