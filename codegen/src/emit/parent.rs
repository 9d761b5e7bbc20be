//! What a closure that builds a body can see of the parent function.
//!
//! Cranelift's handles are bare numbers. A parent's handle that is used in the body would name
//! whatever has that number there, and give wrong code. So the body starts with the parent's
//! numbers taken. Callees, signatures and symbols mean the same in both functions. Values,
//! variables, stack slots and blocks are decoys, and the finished body is searched for them.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{
    Block, BlockArg, ExternalName, Function, GlobalValueData, InstBuilder, InstructionData,
    LibCall, StackSlotData, StackSlotKind, TrapCode, Type, Value,
};
use cranelift_frontend::Variable;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::instructions;
use super::{Emitter, POINTER};
use crate::error::Result;

/// Decoy values are the parameters of blocks outside the layout, this many to a block.
const PARAMETERS_PER_BLOCK: usize = 1 << 12;

/// The handles that the parent has given out.
pub(super) struct Parent {
    /// A function with nothing but the parent's callees, signatures, symbols, constants and alias
    /// regions.
    references: Function,
    values: Vec<Type>,
    variables: Vec<Type>,
    slots: usize,
    blocks: usize,
}

/// The values of the parent's variables at one place in the body.
pub(super) struct Sample {
    block: Option<Block>,
    values: Vec<Value>,
}

impl Parent {
    pub fn of(omp: &mut Emitter) -> Self {
        let dfg = &omp.builder.func.dfg;
        let values = (0..dfg.num_values()).map(|number| dfg.value_type(Value::new(number)));
        let values = values.collect();
        let variables = variable_types(omp);
        let (parent, mut references) = (&*omp.builder.func, Function::new());
        references.params = parent.params.clone();
        references.dfg.signatures = parent.dfg.signatures.clone();
        references.dfg.ext_funcs = parent.dfg.ext_funcs.clone();
        references.dfg.constants = parent.dfg.constants.clone();
        references.dfg.immediates = parent.dfg.immediates.clone();
        references.dfg.alias_regions = parent.dfg.alias_regions.clone();
        references.global_values = parent.global_values.values().map(symbol).collect();
        Self {
            references,
            values,
            variables,
            slots: parent.sized_stack_slots.len(),
            blocks: parent.dfg.num_blocks(),
        }
    }

    /// Takes the parent's numbers in a body that has nothing yet.
    pub fn reserve_numbers(&mut self, body: &mut Emitter) {
        let function = &mut *body.builder.func;
        std::mem::swap(function, &mut self.references);
        function.name = self.references.name.clone();
        function.signature = self.references.signature.clone();
        for _ in 0..self.blocks {
            function.dfg.make_block();
        }
        for types in self.values.chunks(PARAMETERS_PER_BLOCK) {
            let block = function.dfg.make_block();
            for &ty in types {
                function.dfg.append_block_param(block, ty);
            }
        }
        for _ in 0..self.slots {
            function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 0));
        }
        for &ty in &self.variables {
            body.builder.declare_var(ty);
        }
    }

    /// Follows `enter`, which starts the body's state afresh.
    pub fn begin_body(&self, body: &mut Emitter) -> Sample {
        body.state.foreign_values = self.values.len();
        body.state.private_slots += self.slots;
        self.sample(body)
    }

    /// Reads the parent's variables. In the entry block, Cranelift makes a new zero for each.
    pub fn sample(&self, body: &mut Emitter) -> Sample {
        let block = body.builder.current_block();
        let block = block.filter(|&block| !body.is_terminated(block));
        let count = block.map_or(0, |_| self.variables.len());
        let read = |number| body.builder.use_var(Variable::new(number));
        let values = (0..count).map(read).collect();
        Sample { block, values }
    }

    /// Searches a finished body for decoys, given samples from its start and its end.
    pub fn check_body(&self, body: &mut Emitter, first: &Sample, last: &Sample) -> Result<()> {
        body.builder.seal_all_blocks();
        let Some(handles) = self.misused(body.builder.func, first, last) else {
            return Ok(());
        };
        let remedy = match handles {
            "blocks" => "to leave it early, use `fail` or `cancel`",
            _ => "capture what it needs",
        };
        Err(body.bad_operand(
            "body",
            format_args!("free of its parent's {handles}: {remedy}"),
        ))
    }

    fn misused(&self, body: &Function, first: &Sample, last: &Sample) -> Option<&'static str> {
        let dfg = &body.dfg;
        let with_successors = |block| body.block_successors(block).chain([block]);
        let mut blocks = body.layout.blocks().flat_map(with_successors);
        if blocks.any(|block| block.index() < self.blocks) {
            return Some("blocks");
        }
        let is_parents_slot = |inst| {
            matches!(dfg.insts[inst], InstructionData::StackAddr { stack_slot, .. }
                if stack_slot.index() < self.slots)
        };
        if instructions(body).any(is_parents_slot) {
            return Some("stack slots");
        }
        let mut operands = instructions(body).flat_map(|inst| dfg.inst_values(inst));
        if operands.any(|value| dfg.resolve_aliases(value).index() < self.values.len()) {
            return Some("values");
        }
        touches_variables(body, first, last).then_some("variables")
    }
}

/// Other kinds of global value depend on a parameter that the body lacks, and only keep a number.
fn symbol(data: &GlobalValueData) -> GlobalValueData {
    match data {
        GlobalValueData::Symbol { .. } => data.clone(),
        _ => GlobalValueData::Symbol {
            name: ExternalName::LibCall(LibCall::Probestack),
            offset: 0.into(),
            colocated: false,
            tls: false,
        },
    }
}

/// The type of each of the builder's variables, which it tells only by giving out a value. That is
/// done in a block that nothing reaches, and that is then taken out.
fn variable_types(omp: &mut Emitter) -> Vec<Type> {
    let count = omp.builder.declare_var(POINTER).index();
    let Some(current) = omp.builder.current_block().filter(|_| count > 0) else {
        return Vec::new();
    };
    let [aside, next] = [(); 2].map(|()| omp.builder.create_block());
    if !omp.is_terminated(current) {
        omp.ins().jump(next, &[]);
    }
    omp.proceed_in(aside);
    let type_of = |number| {
        let value = omp.builder.use_var(Variable::new(number));
        omp.builder.func.dfg.value_type(value)
    };
    let types = (0..count).map(type_of).collect();
    omp.ins().trap(TrapCode::INTEGER_OVERFLOW);
    omp.proceed_in(next);

    let layout = &mut omp.builder.func.layout;
    while let Some(inst) = layout.first_inst(aside) {
        layout.remove_inst(inst);
    }
    layout.remove_block(aside);
    types
}

/// Follows the first values through block parameters. An instruction that uses one has read a
/// variable, and any other value that joins them, or that is there at the end, was assigned to one.
fn touches_variables(body: &Function, first: &Sample, last: &Sample) -> bool {
    if first.values.is_empty() {
        return false;
    }
    let dfg = &body.dfg;
    let tree = DominatorTree::with_function(body, &ControlFlowGraph::with_function(body));
    let mut parameters_fed: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for branch in (tree.cfg_postorder().iter()).filter_map(|&it| body.layout.last_inst(it)) {
        for call in dfg.insts[branch].branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
            let parameters = dfg.block_params(call.block(&dfg.value_lists));
            for (argument, &parameter) in call.args(&dfg.value_lists).zip(parameters) {
                if let BlockArg::Value(value) = argument {
                    let value = dfg.resolve_aliases(value);
                    parameters_fed.entry(value).or_default().push(parameter);
                }
            }
        }
    }
    let mut pending: Vec<_> = (first.values.iter())
        .map(|&it| dfg.resolve_aliases(it))
        .collect();
    let mut decoys = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if decoys.insert(value) {
            pending.extend(parameters_fed.get(&value).into_iter().flatten());
        }
    }
    let is_decoy = |&value: &Value| decoys.contains(&dfg.resolve_aliases(value));

    let is_read = instructions(body).any(|inst| dfg.inst_args(inst).iter().any(is_decoy));
    let is_joined = (parameters_fed.iter())
        .any(|(value, parameters)| !is_decoy(value) && parameters.iter().any(is_decoy));
    let is_end_reached = last.block.is_some_and(|block| tree.is_reachable(block));
    is_read || is_joined || is_end_reached && !last.values.iter().all(is_decoy)
}
