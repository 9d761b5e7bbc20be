//! What lowering notes about one function while it builds it.

use std::mem;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, InstBuilder, StackSlotData, StackSlotKind, Value, types};
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_module::FuncId;
use forklift_codegen::object::debug::{Scope, Storage};
use forklift_codegen::sanitise::Frame;

use super::history::{Event, Flow, History, label};
use crate::ast::{FunctionId, VarId};
use crate::source::Loc;

/// Where a variable is while a scope lasts.
pub(super) struct Binding {
    pub var: VarId,
    pub storage: Storage,
    pub history: History,
    pub scope: Option<usize>,
}

/// A place that can be described only once the function's SSA form is complete.
enum Unsettled {
    /// An SSA variable, from this one of its events on.
    Register(Variable, usize),
    Behind(Value, i32),
}

/// The scopes and variables of one CLIF function.
pub struct FunctionRecord {
    pub id: FuncId,
    pub(super) source: FunctionId,
    pub loc: Loc,
    pub(super) scopes: Vec<Scope>,
    pub(super) bindings: Vec<Binding>,
    innermost: Option<usize>,
    /// With the index of its binding.
    unsettled: Vec<(usize, Unsettled)>,
    /// For each SSA variable, its events and whether it has been bound.
    registers: SecondaryMap<Variable, (Vec<Event>, bool)>,
}

impl FunctionRecord {
    /// The record of `id`, which is either `source` itself, at its own location, or the body of the
    /// directive at `loc` in it.
    pub fn new(id: FuncId, source: FunctionId, loc: Loc) -> Self {
        Self {
            id,
            source,
            loc,
            scopes: Vec::new(),
            bindings: Vec::new(),
            innermost: None,
            unsettled: Vec::new(),
            registers: SecondaryMap::new(),
        }
    }

    pub fn open_scope(&mut self, function: &Function) {
        let mut scope = Scope::default();
        scope.parent = self.innermost.replace(self.scopes.len());
        scope.instructions = function.dfg.num_insts()..usize::MAX;
        self.scopes.push(scope);
    }

    pub fn close_scope(&mut self, function: &Function) {
        if let Some(index) = self.innermost {
            self.scopes[index].instructions.end = function.dfg.num_insts();
            self.innermost = self.scopes[index].parent;
        }
    }

    /// For the rest of the innermost scope, `var` lies in `storage`.
    pub fn bind(&mut self, var: VarId, storage: Storage) {
        self.bindings.push(Binding {
            var,
            storage,
            history: Vec::new(),
            scope: self.innermost,
        });
    }

    /// As `bind`, for a variable at `address`, which is kept in the frame for the debugger.
    pub fn at_kept_address(
        &mut self,
        builder: &mut FunctionBuilder<'_>,
        var: VarId,
        address: Value,
    ) {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let slot = builder.create_sized_stack_slot(slot);
        builder.ins().stack_store(types::I64, address, slot, 0);
        self.bind(var, Storage::Behind(slot));
    }

    /// As `bind`, for a variable that can be found for as long as `base` is live.
    pub fn behind(&mut self, var: VarId, base: Value, offset: i32) {
        self.bind_later(var, Unsettled::Behind(base, offset));
    }

    /// As `bind`, for an SSA variable.
    pub fn in_register(&mut self, var: VarId, register: Variable) {
        let (events, was_bound) = &mut self.registers[register];
        // A parameter is assigned before it is bound. A recycled register has another's events.
        let first = match mem::replace(was_bound, true) {
            true => events.len(),
            false => events.len().saturating_sub(1),
        };
        self.bind_later(var, Unsettled::Register(register, first));
    }

    /// Notes that an SSA variable has just been read as `value`, or else assigned it.
    pub fn note(
        &mut self,
        builder: &FunctionBuilder<'_>,
        register: Variable,
        value: Value,
        is_read: bool,
    ) {
        let event = builder.current_block().map(|block| Event {
            instruction: builder.func.dfg.num_insts(),
            block,
            value,
            is_read,
        });
        self.registers[register].0.extend(event);
    }

    /// Completes the record of a function that has been built, and labels the values that it names.
    pub fn finish(&mut self, function: &mut Function, frame: &Frame) {
        let (registers, mut flow) = (mem::take(&mut self.registers), None);
        for (index, place) in mem::take(&mut self.unsettled) {
            let binding = &mut self.bindings[index];
            match place {
                Unsettled::Behind(base, offset) => {
                    binding.storage =
                        Storage::BehindLabelled(label(&mut function.dfg, base), offset);
                }
                Unsettled::Register(register, first) => {
                    let end = binding
                        .scope
                        .map(|scope| self.scopes[scope].instructions.end);
                    let events = &registers[register].0[first..];
                    let count =
                        events.partition_point(|it| it.instruction < end.unwrap_or(usize::MAX));
                    let flow = flow.get_or_insert_with(|| Flow::of(function));
                    (binding.storage, binding.history) = flow.follow(function, &events[..count]);
                }
            }
        }
        for binding in &mut self.bindings {
            if let Storage::Slot(slot, offset) = &mut binding.storage {
                *offset += frame.shift(*slot);
            }
        }
    }

    fn bind_later(&mut self, var: VarId, place: Unsettled) {
        self.unsettled.push((self.bindings.len(), place));
        self.bind(var, Storage::OptimisedOut);
    }
}
