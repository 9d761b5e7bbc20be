//! The state of one function under construction, its entry and exit, and its blocks.
//!
//! There is always a current block that can take instructions. After a jump it is a *dead* one,
//! which nothing leads to, and which is thrown away if it stays empty.

use cranelift_codegen::ir::{
    Block, BlockArg, FuncRef, Function, GlobalValue, InstBuilder, Signature, SourceLoc, TrapCode,
    Type, UserFuncName, Value, types::F128, types::I64,
};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{DataId, FuncId, Module};
use forklift_codegen::object::StackGuard;
use forklift_codegen::sanitise::Frame;
use forklift_codegen::{Access, Definition, Emitter, Hints, Inlining, Pointer, scratch};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::exit::{self, Carried, Goal, Relays};
use super::expansion::{self, Expansion};
use super::recycle::Spare;
use super::scope::{Cleanup, Depth, Scopes};
use super::statement::Jumps;
use super::{Address, Operand, Place, UnitLowerer, assumptions, openmp, sanitise};
use crate::ast::{Body, FunctionFlags, FunctionId};
use crate::debug::FunctionRecord;
use crate::options::StackProtector;
use crate::rules::Rules;
use crate::source::Loc;
use crate::target::abi::Returning;
use crate::target::{Extensions, SavedRegisters, Stub};
use crate::types::{TypeId, Types};

const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

/// The state of building one function: a C function, or one that lowering makes up.
pub(super) struct FunctionLowerer<'f, 'u> {
    pub parent: &'f mut UnitLowerer<'u>,
    pub unit: &'u crate::ast::Unit,
    pub types: &'u Types,
    pub builder: FunctionBuilder<'f>,
    pub hints: Hints,
    pub rules: Rules,
    pub extensions: Extensions,
    pub emitter: forklift_codegen::FunctionState,
    pub openmp: openmp::FunctionState,
    /// The C function whose code this is, or is a part of.
    pub source: Option<FunctionId>,
    /// What is being lowered.
    pub loc: Loc,
    pub scopes: Scopes,
    pub jumps: Jumps,
    pub relays: Relays,
    /// Outermost first.
    pub expansions: Vec<Expansion>,
    pub spare: Spare,
    pub debug: Option<FunctionRecord>,
    pub frame: Frame,
    /// How many more locals may become SSA variables.
    pub variable_budget: u32,
    pub alloca_scope: Option<scratch::Scope>,
    /// Set in a variadic function that calls `va_start`.
    pub saved_registers: Option<SavedRegisters>,
    pub function_refs: FxHashMap<FuncId, FuncRef>,
    pub data_refs: FxHashMap<DataId, GlobalValue>,
    exit: Option<Exit>,
    /// The emitter has failed, and may have left the function in any state.
    pub is_broken: bool,
}

/// How a C function returns.
#[derive(Clone)]
struct Exit {
    ty: TypeId,
    returning: Returning,
    /// Holds the address of a result that is returned in memory.
    destination: Option<Place>,
}

/// SSA construction takes time and memory in proportion to variables times blocks, and so does
/// register allocation. The optimiser promotes further ones where that costs little.
const MAX_VARIABLES: u32 = 128;

impl<'u> UnitLowerer<'u> {
    /// Builds and defines the function `id`, with the signature that it was declared with. This
    /// may happen in the middle of another function.
    ///
    /// `build` starts in the entry block, with nothing bound. If it does not return by itself, the
    /// function returns nothing. `source` is the C function whose statements it may lower.
    pub(super) fn build_function(
        &mut self,
        id: FuncId,
        source: Option<FunctionId>,
        loc: Loc,
        build: impl FnOnce(&mut FunctionLowerer<'_, 'u>) -> Result<(), forklift_codegen::Error>,
    ) {
        let signature = self.declared_signature(id).clone();
        let name = UserFuncName::user(0, id.as_u32());
        let mut function = Function::with_name_signature(name, signature);
        let mut context = self.builder_contexts.pop().unwrap_or_default();
        let builder = FunctionBuilder::new(&mut function, &mut context);
        let mut lowerer = FunctionLowerer::new(self, builder, id, source, loc);
        let outcome = build(&mut lowerer);
        lowerer.check(outcome);
        let (record, mut frame) = (lowerer.debug.take(), std::mem::take(&mut lowerer.frame));
        if let Some(mut hints) = lowerer.finish() {
            self.protect_stack(id, source, &mut hints);
            let is_optimised = self.is_optimising() && !hints.unoptimised && !hints.returns_twice;
            if hints.float_environment.traps && !is_optimised {
                assumptions::keep_exceptions(&mut function);
            }
            self.builder_contexts.push(context);
            let mut definition = Definition::new(id, function, hints);
            sanitise::instrument(self, &mut definition, &mut frame, loc);
            if let Some(mut record) = record {
                record.finish(&mut definition.function, &frame);
                self.records.functions.push(record);
            }
            self.object.define(definition);
        }
    }

    fn protect_stack(&mut self, id: FuncId, source: Option<FunctionId>, hints: &mut Hints) {
        let stated = source.and_then(|it| self.unit[it].symbol.is_stack_protected);
        let when = match (self.options.stack_protector, stated) {
            (StackProtector::None, _) | (StackProtector::Explicit, None) => return,
            _ if self.offload.on_device() => return,
            (_, Some(false)) => None,
            (StackProtector::All, _) | (_, Some(true)) => Some(StackGuard::Always),
            _ => Some(StackGuard::IfItHasSlots),
        };
        // A guard belongs to a frame, and an inlined function has none.
        if stated.is_some() && hints.inlining != Inlining::Always {
            hints.inlining = Inlining::Never;
        }
        if let Some(when) = when {
            self.object.guard_stack(id, when);
        }
    }

    pub(super) fn declared_signature(&self, id: FuncId) -> &Signature {
        &self.object.declarations().get_function_decl(id).signature
    }

    pub(super) fn define_function(&mut self, function: FunctionId, id: FuncId) {
        self.build_function(id, Some(function), self.unit[function].loc, |lowerer| {
            lowerer.function_body(function);
            Ok(())
        });
    }
}

impl<'f, 'u> FunctionLowerer<'f, 'u> {
    fn new(
        parent: &'f mut UnitLowerer<'u>,
        mut builder: FunctionBuilder<'f>,
        id: FuncId,
        source: Option<FunctionId>,
        loc: Loc,
    ) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        builder.ensure_inserted_block();

        let (unit, options) = (parent.unit, parent.options);
        let body = source.and_then(|function| unit[function].body.as_ref());
        let rules = body.map_or(options.rules, |body| body.rules);
        let mut hints = assumptions::hints(rules);
        let extensions = source.map_or(options.extensions, |it| {
            options.extensions | unit[it].extensions
        });
        hints.features = extensions.cranelift_features(options.extensions);
        let is_cold = source.is_some_and(|it| unit[it].flags.contains(FunctionFlags::COLD));
        hints.narrow_vectors = extensions.is_narrow() || options.optimise_size || is_cold;
        hints.returns_twice = body.is_some_and(|body| body.calls_setjmp);
        // `longjmp` restores no SSA value, and a debugger looks for variables in the frame.
        let shows_variables = options.debug && !parent.optimises(rules);
        let all_in_slots = hints.returns_twice || shows_variables;
        let debug = source.filter(|_| options.debug);
        let mut lowerer = Self {
            parent,
            unit,
            types: &unit.types,
            builder,
            hints,
            rules,
            extensions,
            emitter: Default::default(),
            openmp: Default::default(),
            source,
            loc,
            scopes: Scopes::default(),
            jumps: Jumps::default(),
            relays: Relays::default(),
            expansions: Vec::new(),
            spare: Spare::default(),
            debug: debug.map(|function| FunctionRecord::new(id, function, loc)),
            frame: sanitise::new_frame(rules),
            variable_budget: if all_in_slots { 0 } else { MAX_VARIABLES },
            alloca_scope: None,
            saved_registers: None,
            function_refs: FxHashMap::default(),
            data_refs: FxHashMap::default(),
            exit: None,
            is_broken: false,
        };
        lowerer.set_loc(loc);
        if body.is_some_and(|body| body.calls_alloca) {
            let scope = scratch::Scope::open(&mut lowerer.builder, lowerer.parent.object);
            lowerer.alloca_scope = Some(scope);
            lowerer.push_cleanup(Cleanup::Scratch(scope));
            lowerer.hints.inlining = Inlining::Never;
        }
        lowerer
    }

    /// Completes the function, and gives its hints unless the unit has errors.
    fn finish(mut self) -> Option<Hints> {
        if !self.is_terminated() && !self.is_dead() {
            self.unwind_all();
            self.builder.ins().return_(&[]);
        }
        self.finish_computed_gotos();
        self.abandon_block();
        if self.parent.diagnostics.has_errors() {
            return None;
        }
        self.parent.report(self.loc, self.emitter.finish())?;
        self.builder.seal_all_blocks();
        self.builder.finalize(self.parent.object.target_config());
        Some(self.hints)
    }

    /// Lowers the parameters and statements of a C function, into a function of its signature.
    pub fn function_body(&mut self, id: FunctionId) {
        let function = &self.unit[id];
        let Some(body) = &function.body else { return };
        self.choose_inlining(id, body);
        let convention = self.parent.definition_convention(id);
        let incoming = self.parameters();
        if body.calls_va_start {
            let target = self.parent.target;
            let saved = target.save_registers(&mut self.builder, &convention, &incoming);
            self.saved_registers = Some(saved);
        }
        let destination = matches!(convention.result, Returning::Memory).then(|| {
            let place = self.new_register(TypeId::VOID_POINTER);
            self.store(place, Operand::Scalar(incoming[0]));
            place
        });
        for (&var, passing) in body.parameters.iter().zip(&convention.arguments) {
            let ty = self.unit[var].ty;
            let value = self.receive_argument(passing, ty, &incoming);
            if let (true, Operand::Scalar(pointer)) = (ty.is_restrict(), value) {
                self.hints.pointer(pointer, Pointer::EXCLUSIVE);
            }
            self.declare_parameter(var, value);
        }
        self.exit = Some(Exit {
            ty: self.parent.result_type(function.ty),
            returning: convention.result,
            destination,
        });
        self.statement(body.block);
        if !self.is_dead() {
            self.return_from_function(None);
        }
    }

    fn choose_inlining(&mut self, id: FunctionId, body: &Body) {
        let function = &self.unit[id];
        let has = |flag| function.flags.contains(flag);
        if body.calls_va_start || function.symbol.is_weak || has(FunctionFlags::NO_INLINE) {
            self.hints.inlining = Inlining::Never;
        } else if self.hints.inlining == Inlining::Auto {
            if has(FunctionFlags::ALWAYS_INLINE) {
                self.hints.inlining = Inlining::Always;
            } else if has(FunctionFlags::INLINE) {
                self.hints.inlining = Inlining::Preferred;
            }
        }
    }

    /// Runs every clean-up and returns. Without a value, a function that has a result gives zero.
    pub fn return_from_function(&mut self, value: Option<Operand>) {
        if expansion::leave(self, value) {
            return;
        }
        let Some(exit) = self.exit.clone() else {
            return self.error("a return statement cannot leave this region");
        };
        let mut results = Carried::new();
        match (&exit.returning, value, exit.destination) {
            (Returning::X87(_), ..) => match value.unwrap_or_else(|| self.zero_of(exit.ty)) {
                Operand::Complex(real, imaginary) => results.extend([imaginary, real]),
                Operand::Memory(address) => results.push(self.read(F128, address, Access::ANY)),
                value => results.push(value.scalar()),
            },
            (Returning::Pieces(pieces), Some(value), _) => {
                results.extend(self.split(value, exit.ty, pieces));
            }
            (Returning::Pieces(pieces), None, _) => {
                results.extend(pieces.iter().map(|piece| self.zero(piece.ty)));
            }
            (_, Some(value), Some(destination)) => {
                let address = self.load(destination).scalar();
                self.store(Place::at(address, exit.ty), value);
            }
            _ => {}
        }
        if let Some(mut results) = exit::descend(self, Goal::Return, Depth::default(), results) {
            if let Returning::X87(_) = exit.returning {
                for part in results.drain(..) {
                    self.call_stub(Stub::X87Push, &[part]);
                }
            }
            self.builder.ins().return_(&results);
        }
        self.start_dead_block();
    }

    /// The values that the function was called with.
    pub fn parameters(&self) -> SmallVec<[Value; 8]> {
        let entry = self.builder.func.layout.entry_block();
        SmallVec::from_slice(entry.map_or(&[], |entry| self.builder.block_params(entry)))
    }

    /// The OpenMP emitter, at the current position.
    pub fn omp(&mut self) -> Emitter<'_, 'f> {
        let UnitLowerer {
            emitter, object, ..
        } = self.parent;
        emitter
            .emitter(&mut self.emitter, &mut self.builder, *object)
            .with_hints(&mut self.hints)
    }

    pub fn set_loc(&mut self, loc: Loc) {
        self.loc = loc;
        self.builder.set_srcloc(SourceLoc::new(loc.bits()));
    }

    pub fn error(&mut self, message: impl Into<String>) {
        self.parent.diagnostics.error(self.loc, message);
    }

    /// Takes the outcome of emitting something. After an error, no more statements are lowered.
    pub fn check<T>(&mut self, outcome: Result<T, impl ToString>) -> Option<T> {
        let value = self.parent.report(self.loc, outcome);
        if value.is_none() {
            self.is_broken = true;
            self.start_dead_block();
        }
        value
    }

    /// Whether control cannot get here.
    pub fn is_dead(&self) -> bool {
        self.builder.is_unreachable()
    }

    fn is_terminated(&self) -> bool {
        let function = &self.builder.func;
        let block = self.builder.current_block();
        let last = block.and_then(|block| function.layout.last_inst(block));
        last.is_some_and(|inst| function.dfg.insts[inst].opcode().is_terminator())
    }

    /// Ends the current block, if it has begun, with a trap.
    fn abandon_block(&mut self) {
        let (block, layout) = (self.builder.current_block(), &self.builder.func.layout);
        if block.is_some_and(|block| layout.is_block_inserted(block)) && !self.is_terminated() {
            self.builder.ins().trap(UNREACHABLE);
        }
    }

    /// Goes on in a block that nothing leads to.
    pub fn start_dead_block(&mut self) {
        let block = self.builder.create_block();
        self.start_block(block);
    }

    /// Goes on in `block`, all jumps to which have been emitted.
    pub fn start_block(&mut self, block: Block) {
        self.start_open_block(block);
        self.builder.seal_block(block);
    }

    /// Goes on in `block`, to which more jumps may come. Control does not fall into it.
    pub fn start_open_block(&mut self, block: Block) {
        self.abandon_block();
        self.builder.switch_to_block(block);
    }

    /// Leaves the current block for `target`. The caller starts another.
    pub fn jump(&mut self, target: Block, arguments: &[Value]) {
        if !self.is_dead() {
            let arguments = arguments.iter().map(|&value| BlockArg::Value(value));
            let arguments: SmallVec<[_; 2]> = arguments.collect();
            self.builder.ins().jump(target, &arguments);
        }
    }

    /// Falls into `block`, all other jumps to which have been emitted.
    pub fn fall_into(&mut self, block: Block) {
        self.jump(block, &[]);
        self.start_block(block);
    }

    /// Leaves the current block for `then` if the integer `value` is not zero.
    pub fn branch_on(&mut self, value: Value, then: Block, otherwise: Block) {
        if !self.is_dead() {
            self.builder.ins().brif(value, then, &[], otherwise, &[]);
        }
    }

    /// Moves the current block out of the way of the likely path.
    pub fn mark_cold(&mut self) {
        let entry = self.builder.func.layout.entry_block();
        let block = self.builder.current_block().filter(|&it| Some(it) != entry);
        if let Some(block) = block.filter(|_| self.parent.is_optimising()) {
            self.builder.set_cold_block(block);
        }
    }

    pub fn trap(&mut self) {
        self.builder.ins().trap(UNREACHABLE);
        self.start_dead_block();
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    /// A constant of pointer width.
    pub fn word(&mut self, value: u64) -> Value {
        self.builder.ins().iconst(I64, value as i64)
    }

    /// Keeps the address `pointer` where it survives a `longjmp`, if one may come.
    pub fn lasting_address(&mut self, pointer: Value) -> Address {
        if !self.hints.returns_twice {
            return Address::of(pointer);
        }
        let slot = self.new_slot(8, 8);
        self.builder.ins().stack_store(I64, pointer, slot, 0);
        Address::stored_in(slot)
    }
}
