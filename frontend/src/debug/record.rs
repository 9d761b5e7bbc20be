//! What lowering notes about one function while it builds it.

use cranelift_codegen::ir::{
    Function, InstBuilder, StackSlot, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::FuncId;
use forklift_codegen::object::debug::{Scope, Storage};

use crate::ast::{FunctionId, VarId};
use crate::source::Loc;

/// Where a variable is while a scope lasts.
pub(super) struct Binding {
    pub var: VarId,
    pub storage: Storage,
    pub scope: Option<usize>,
}

/// The scopes and variables of one CLIF function.
pub struct FunctionRecord {
    pub id: FuncId,
    pub(super) source: FunctionId,
    pub loc: Loc,
    pub(super) scopes: Vec<Scope>,
    pub(super) bindings: Vec<Binding>,
    innermost: Option<usize>,
    with_variables: bool,
}

impl FunctionRecord {
    /// The record of `id`, which is either `source` itself, at its own location, or the body of the
    /// directive at `loc` in it.
    ///
    /// Without `with_variables` the other methods do nothing. Only unoptimised code may have it,
    /// since the optimiser does away with stack slots.
    pub fn new(id: FuncId, source: FunctionId, loc: Loc, with_variables: bool) -> Self {
        Self {
            id,
            source,
            loc,
            scopes: Vec::new(),
            bindings: Vec::new(),
            innermost: None,
            with_variables,
        }
    }

    pub fn open_scope(&mut self, function: &Function) {
        if self.with_variables {
            let mut scope = Scope::default();
            scope.parent = self.innermost.replace(self.scopes.len());
            scope.instructions = function.dfg.num_insts()..usize::MAX;
            self.scopes.push(scope);
        }
    }

    pub fn close_scope(&mut self, function: &Function) {
        if let Some(index) = self.innermost {
            self.scopes[index].instructions.end = function.dfg.num_insts();
            self.innermost = self.scopes[index].parent;
        }
    }

    /// For the rest of the innermost scope, `var` lies in `slot`.
    pub fn in_slot(&mut self, var: VarId, slot: StackSlot, offset: i32) {
        self.bind(var, Storage::Slot(slot, offset));
    }

    /// For the rest of the innermost scope, `var` lies at `address`.
    pub fn at_address(&mut self, builder: &mut FunctionBuilder<'_>, var: VarId, address: Value) {
        if self.with_variables {
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
            let slot = builder.create_sized_stack_slot(slot);
            builder.ins().stack_store(types::I64, address, slot, 0);
            self.bind(var, Storage::Behind(slot));
        }
    }

    fn bind(&mut self, var: VarId, storage: Storage) {
        if self.with_variables {
            self.bindings.push(Binding {
                var,
                storage,
                scope: self.innermost,
            });
        }
    }
}
