//! Function definitions.

use std::mem::take;

use super::jump::Jumps;
use super::statement::Enclosing;
use super::{Declaration, Entity, Parameters, ScopeId, Sema};
use crate::ast::arena::Id;
use crate::ast::{
    Body, ExprId, Function, FunctionId, Initializer, Linkage, StmtId, StmtKind, Storage, VarId,
    Variable,
};
use crate::rules::Rules;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Qualifiers, TypeId};

/// The function whose body is being read.
pub(super) struct FunctionState {
    id: FunctionId,
    pub result: TypeId,
    /// Where an earlier declaration stands, if there is one.
    earlier: Loc,
    body: Body,
    /// How many errors had been reported when it began.
    errors: usize,
}

/// The state of a function that has been set aside.
pub struct Suspended {
    scope: ScopeId,
    function: Option<FunctionState>,
    jumps: Jumps,
    enclosing: Vec<Enclosing>,
    pending_lengths: Vec<VarId>,
}

impl Sema<'_> {
    pub fn current_function(&self) -> Option<FunctionId> {
        self.function.as_ref().map(|function| function.id)
    }

    /// Whether the program may observe the exceptions and the rounding of the code being read.
    pub(super) fn observes_float_environment(&self) -> bool {
        (self.function.as_ref()).is_some_and(|it| it.body.rules.intersects(Rules::ENVIRONMENT))
    }

    /// Records a fact about the current function, if there is one.
    pub fn note_in_body(&mut self, note: impl FnOnce(&mut Body)) {
        if let Some(function) = &mut self.function {
            note(&mut function.body);
        }
    }

    /// Makes a variable without linkage belong to the current function, if there is one.
    pub(super) fn adopt(&mut self, var: VarId) {
        if let Some(function) = &mut self.function {
            self.unit[var].owner = Some(function.id);
            if self.unit[var].storage == Storage::Automatic {
                function.body.locals.push(var);
            }
        }
    }

    /// Opens the scope of a function's body, after [`Self::suspend_function`].
    pub fn begin_function(
        &mut self,
        id: FunctionId,
        declaration: &Declaration,
        parameters: &Parameters,
    ) {
        let (types, loc) = (&self.unit.types, declaration.loc);
        let mut result = types
            .signature(declaration.ty)
            .map_or(TypeId::ERROR, |it| it.result);
        if !types.is_void(result) && !types.is_complete(result) {
            self.error(
                loc,
                format!(
                    "the function returns incomplete type '{}'",
                    self.display(result)
                ),
            );
            result = TypeId::ERROR;
        }
        self.enter_function(id, result, loc);
        self.restore_scope(&parameters.scope);
        // The lengths in the parameters' types were read before the function was known.
        for var in (parameters.first_variable..self.unit.variables.len()).map(VarId::from_index) {
            if !self.unit[var].is_parameter && self.unit[var].linkage == Linkage::None {
                self.adopt(var);
            }
        }
        self.pending_lengths.clone_from(&parameters.lengths);
    }

    fn enter_function(&mut self, id: FunctionId, result: TypeId, loc: Loc) {
        let block = self.stmt(StmtKind::Empty, loc);
        let rules = self
            .options
            .rules
            .with(self.unit[id].rules.then(self.pragmas.standard));
        self.function = Some(FunctionState {
            id,
            result,
            earlier: std::mem::replace(&mut self.unit[id].loc, loc),
            body: Body {
                rules,
                ..Body::new(block)
            },
            errors: self.diagnostics.error_count(),
        });
        self.push_scope();
    }

    /// Settles the parameters, and returns the statements with which the body begins.
    pub fn finish_parameters(&mut self, parameters: &Parameters) -> Vec<StmtId> {
        let mut items = Vec::new();
        let passed = match parameters.has_prototype {
            true => parameters.variables.clone(),
            false => self.old_style_parameters(&parameters.names, &mut items),
        };
        for &var in &passed {
            self.adopt(var);
            self.check_storage(var);
            self.unless_unspecified(self.unit[var].ty, self.unit[var].loc);
        }
        self.note_in_body(|body| body.parameters = passed.into());
        self.declare_lengths(0, &mut items);
        items
    }

    /// The variables in which the arguments of an old-style definition arrive.
    fn old_style_parameters(
        &mut self,
        names: &[(Symbol, Loc)],
        items: &mut Vec<StmtId>,
    ) -> Vec<VarId> {
        let Some(&FunctionState { id, earlier, .. }) = self.function.as_ref() else {
            return Vec::new();
        };
        let signature = self.unit.types.signature(self.unit[id].ty);
        let prototype = signature
            .filter(|it| it.has_prototype)
            .map(|it| it.parameters.clone());
        if prototype.as_ref().is_some_and(|it| it.len() != names.len()) {
            let message = "the number of parameters differs from that in the prototype";
            self.conflict(self.unit[id].loc, message.to_owned(), earlier);
        }
        let mut passed = Vec::with_capacity(names.len());
        for (index, &(name, loc)) in names.iter().enumerate() {
            let var = self.old_style_parameter(name, loc);
            let (types, ty) = (&self.unit.types, self.unit[var].ty);
            let promoted = types.promoted_argument(ty);
            let sent = prototype
                .as_ref()
                .and_then(|it| it.get(index))
                .map_or(promoted, |&it| it);
            if ![ty, promoted]
                .iter()
                .any(|&it| types.compatible_unqualified(it, sent))
            {
                let message = format!(
                    "the type of {} differs from that in the prototype",
                    self.quote(name)
                );
                self.conflict(self.unit[var].loc, message, earlier);
            } else if self.unit[var].owner.replace(id).is_some() {
                self.error(
                    loc,
                    format!("two parameters are named {}", self.quote(name)),
                );
            } else if self.unit.types.compatible_unqualified(ty, sent) {
                passed.push(var);
            } else {
                passed.push(self.pass_promoted(var, sent, items));
            }
        }
        passed
    }

    fn old_style_parameter(&mut self, name: Symbol, loc: Loc) -> VarId {
        if let Some(Entity::Variable(var)) = self.scopes.local(name).map(|it| it.meaning) {
            return var;
        }
        self.warn_implicit_int(Some(name), loc);
        let var = self.new_parameter(Some(name), TypeId::INT, loc);
        self.bind(name, Entity::Variable(var), loc);
        var
    }

    pub(super) fn new_parameter(&mut self, name: Option<Symbol>, ty: TypeId, loc: Loc) -> VarId {
        self.unit.variables.push(Variable {
            is_parameter: true,
            ..Variable::new(name, ty, loc)
        })
    }

    /// Makes `var` a local, initialised from a hidden parameter of type `sent`, and returns that.
    fn pass_promoted(&mut self, var: VarId, sent: TypeId, items: &mut Vec<StmtId>) -> VarId {
        let Variable { ty, loc, .. } = self.unit[var];
        let hidden = self.new_parameter(None, sent, loc);
        let argument = self.variable(hidden, loc);
        let value = self.convert(argument, ty);
        let variable = &mut self.unit[var];
        variable.initializer = Some(Initializer::Value(value));
        (variable.is_parameter, variable.is_referenced) = (false, true);
        self.adopt(var);
        items.push(self.stmt(StmtKind::Declare(var), loc));
        hidden
    }

    /// The block of the current function, which lies between the braces at `start` and `end`.
    pub fn function_block(&mut self, mut items: Vec<StmtId>, start: Loc, end: Loc) -> StmtId {
        let is_main =
            |it: &FunctionState| self.unit[it.id].name == Symbol::MAIN && it.result == TypeId::INT;
        if self.function.as_ref().is_some_and(is_main) {
            let zero = self.int(0, TypeId::INT, end);
            items.push(self.stmt(StmtKind::Return(Some(zero)), end));
        }
        self.block(items, start, end)
    }

    /// Gives the current function its body.
    pub fn finish_function(&mut self, block: StmtId, end: Loc) {
        self.pop_scope();
        let Some(FunctionState {
            id,
            result,
            mut body,
            errors,
            ..
        }) = self.function.take()
        else {
            return;
        };
        body.computed_targets = self.finish_jumps();
        body.block = block;
        if self.diagnostics.error_count() == errors {
            self.lint_body(&body, result, end);
        }
        self.unit[id].body = Some(body);
    }

    /// Sets aside the current function, if any, so that another can be read.
    pub fn suspend_function(&mut self) -> Suspended {
        Suspended {
            scope: self.scope(),
            function: self.function.take(),
            jumps: take(&mut self.jumps),
            enclosing: take(&mut self.enclosing),
            pending_lengths: take(&mut self.pending_lengths),
        }
    }

    /// Comes back from another function, whether or not its body could be read.
    pub fn resume_function(&mut self, suspended: Suspended) {
        self.pop_scopes_within(suspended.scope);
        self.function = suspended.function;
        self.jumps = suspended.jumps;
        self.enclosing = suspended.enclosing;
        self.pending_lengths = suspended.pending_lengths;
    }

    /// Begins a function that no name refers to, and returns it with its parameters.
    pub fn begin_hidden_function(
        &mut self,
        name: Symbol,
        result: TypeId,
        parameters: &[(Option<Symbol>, TypeId)],
        loc: Loc,
    ) -> (FunctionId, Vec<VarId>) {
        let types: Vec<_> = parameters.iter().map(|it| it.1.unqualified()).collect();
        let ty = self.unit.types.function_of(result, &types);
        let id = self
            .unit
            .functions
            .push(Function::new(name, ty, Linkage::None, loc));
        self.enter_function(id, result, loc);
        let declare = |&(name, ty): &(Option<Symbol>, TypeId)| {
            let var = self.declare_local(name, ty, loc);
            self.unit[var].is_parameter = true;
            var
        };
        let variables: Vec<_> = parameters.iter().map(declare).collect();
        self.note_in_body(|body| body.parameters = variables[..].into());
        (id, variables)
    }

    /// `__func__`.
    pub(super) fn function_name(&mut self, loc: Loc) -> ExprId {
        let name = self
            .current_function()
            .map_or(Symbol::EMPTY, |id| self.unit[id].name);
        let bytes = self.names.bytes(name).to_vec();
        self.string_of(bytes, TypeId::CHAR.with(Qualifiers::CONST), loc)
    }

    /// The function that a `cleanup` attribute names.
    pub fn cleanup_function(&mut self, name: Symbol, loc: Loc) -> Option<FunctionId> {
        if let Some(Entity::Function(function)) = self.lookup(name) {
            return Some(function);
        }
        self.error(loc, format!("{} is not a function", self.quote(name)));
        None
    }
}
