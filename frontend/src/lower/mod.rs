//! Lowers the typed tree to CLIF.
//!
//! A [`UnitLowerer`] declares each function and variable when it is first mentioned, and defines
//! it from a work list, so that what nothing reaches costs nothing. A [`FunctionLowerer`] builds
//! one function. It evaluates an expression either to a [`Place`] or to an [`Operand`].
//!
//! The CLIF is naive, and comes with hints: shaping loops and removing branches is the optimiser's
//! work. Errors are recorded as they are met, and lowering goes on with a value of the right type.

mod aggregate;
mod arithmetic;
mod assumptions;
mod atomic;
mod bit_field;
mod builtin;
mod call;
mod complex;
mod condition;
mod convert;
mod data;
mod exit;
mod expansion;
mod expr;
mod function;
mod intrinsic;
mod library;
mod local;
pub mod offload;
mod openmp;
mod passing;
mod place;
mod recycle;
mod representation;
mod sanitise;
mod scope;
mod shift;
mod statement;
mod switch;
mod symbol;
mod unwinding;
mod vector;
mod vector_variants;
mod wide_float;

use cranelift_frontend::FunctionBuilderContext;
use cranelift_module::{DataId, FuncId};
use forklift_codegen::object::ObjectFile;
use forklift_codegen::sanitise::{Frame, Sanitiser};
use forklift_codegen::{Lowering, OpenMp};

use self::function::FunctionLowerer;
use self::place::{Address, Operand, Place};
use self::representation::{Repr, TypeCache};
use self::symbol::Symbols;
use crate::ast::{self, FunctionFlags, FunctionId, Linkage, Unit, VarId};
use crate::debug::Records;
use crate::diagnostic::Diagnostics;
use crate::options::Options;
use crate::rules::Rules;
use crate::source::{Loc, Sources};
use crate::symbol::Interner;
use crate::target::Target;

/// A parsed unit, and all that explains it.
#[derive(Clone, Copy)]
pub struct Input<'u> {
    pub unit: &'u Unit,
    pub names: &'u Interner,
    pub sources: &'u Sources,
    pub options: &'u Options,
}

/// A definition that has been asked for.
#[derive(Clone, Copy)]
enum Pending {
    Function(FunctionId, FuncId),
    Variable(VarId, DataId),
}

/// The state of lowering one unit into one object.
pub struct UnitLowerer<'u> {
    unit: &'u Unit,
    names: &'u Interner,
    sources: &'u Sources,
    options: &'u Options,
    /// Whether any function may read the `errno` that `sqrt` and its like set.
    math_errno: bool,
    target: Target,
    object: &'u mut ObjectFile,
    diagnostics: &'u mut Diagnostics,
    emitter: OpenMp,
    sanitiser: Option<Sanitiser>,
    openmp: openmp::UnitState,
    offload: offload::State,
    symbols: Symbols,
    type_cache: TypeCache,
    pending: Vec<Pending>,
    /// Kept for their allocations. Outlining needs several at once.
    builder_contexts: Vec<FunctionBuilderContext>,
    /// Empty without `-g`.
    records: Records,
}

impl<'u> UnitLowerer<'u> {
    fn new(
        input: Input<'u>,
        offload: offload::State,
        object: &'u mut ObjectFile,
        diagnostics: &'u mut Diagnostics,
    ) -> Self {
        let lowering = if offload.on_device() && input.options.offloads_to_vulkan {
            Lowering::Gpu
        } else if input.options.openmp_runtime_calls {
            Lowering::RuntimeCalls
        } else {
            Lowering::Tuned
        };
        let mut bodies = input
            .unit
            .functions
            .iter()
            .filter_map(|it| it.1.body.as_ref());
        Self {
            math_errno: bodies.any(|body| body.rules.contains(Rules::MATH_ERRNO)),
            unit: input.unit,
            names: input.names,
            sources: input.sources,
            options: input.options,
            target: input.unit.types.target(),
            object,
            diagnostics,
            emitter: OpenMp::new(lowering),
            sanitiser: sanitise::for_unit(input.options.rules, offload.on_device()),
            openmp: openmp::UnitState::default(),
            offload,
            symbols: Symbols::new(input.unit),
            type_cache: TypeCache::default(),
            pending: Vec::new(),
            builder_contexts: Vec::new(),
            records: Records::default(),
        }
    }

    /// Defines, in source order, all that must be in the object even if nothing here uses it.
    pub fn lower_roots(&mut self) {
        let unit = self.unit;
        for (var, variable) in unit.variables.iter() {
            let is_exported = variable.linkage == Linkage::External
                && variable.definition != ast::Definition::Elsewhere;
            let is_kept = (variable.symbol.is_used || self.is_shown(var))
                && variable.storage != ast::Storage::Automatic;
            if is_exported || is_kept || variable.symbol.alias.is_some() {
                self.data_id(var);
                self.lower_pending();
            }
        }
        for (id, function) in unit.functions.iter() {
            let has_body =
                function.body.is_some() && !function.flags.contains(FunctionFlags::INLINE_ONLY);
            let is_wanted = function.linkage == Linkage::External
                || function.symbol.is_used
                || function.constructor.or(function.destructor).is_some();
            if !(has_body && is_wanted || function.symbol.alias.is_some()) {
                continue;
            }
            let func_id = self.function_id(id);
            let stated = |priority| (priority != u16::MAX).then_some(priority);
            if let Some(priority) = function.constructor {
                self.object.add_constructor(func_id, stated(priority));
            }
            if let Some(priority) = function.destructor {
                self.object.add_destructor(func_id, stated(priority));
            }
            vector_variants::export(self, id);
            self.lower_pending();
        }
    }

    /// Defines all that has been mentioned so far, and all that this mentions in turn.
    pub fn lower_pending(&mut self) {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Function(function, id) => self.define_function(function, id),
                Pending::Variable(var, id) => self.define_variable(var, id),
            }
        }
    }

    pub fn finish(mut self) -> Records {
        self.lower_pending();
        for mut definition in self.emitter.take_definitions() {
            sanitise::instrument(&mut self, &mut definition, &mut Frame::default(), Loc::NONE);
            self.object.define(definition);
        }
        sanitise::finish(&mut self);
        if let Err(error) = self.emitter.finish(self.object) {
            self.diagnostics.error(Loc::NONE, error.to_string());
        }
        self.records
    }

    /// Records the error, if there is one.
    fn report<T>(&mut self, loc: Loc, result: Result<T, impl ToString>) -> Option<T> {
        let record = |error: &_| self.diagnostics.error(loc, ToString::to_string(error));
        result.inspect_err(record).ok()
    }

    fn is_optimising(&self) -> bool {
        self.options.opt_level > 0
    }

    /// Whether a static variable is kept for someone at a debugger, even if nothing reads it.
    fn is_shown(&self, var: ast::VarId) -> bool {
        self.options.debug
            && !self.optimises(self.options.rules)
            && self.unit[var].linkage == Linkage::Internal
    }

    /// Whether the optimiser will rewrite a function that has these rules.
    fn optimises(&self, rules: Rules) -> bool {
        self.is_optimising() && !rules.contains(Rules::UNOPTIMISED)
    }
}

/// Lowers a unit for the host. The regions are those that a device must have too.
pub fn lower<'u>(
    input: Input<'u>,
    object: &'u mut ObjectFile,
    diagnostics: &'u mut Diagnostics,
) -> (Records, Vec<offload::Region>) {
    let offload = offload::State::for_host(input);
    let mut lowerer = UnitLowerer::new(input, offload, object, diagnostics);
    lowerer.lower_roots();
    let regions = lowerer.finish_offload();
    (lowerer.finish(), regions)
}
