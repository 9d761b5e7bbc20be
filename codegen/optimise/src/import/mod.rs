//! From CLIF to the graph. An inlined call is imported by importing the callee in its place.
//!
//! What a function's hints assume is settled here, instruction by instruction, so an inlined body
//! keeps its own rules on traps, addresses and the floating-point environment.

mod calls;
mod exits;
mod instructions;
mod names;
mod support;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::types::INVALID;
use cranelift_codegen::ir::{
    self, ExternalName, FuncRef, Function, GlobalValue, Inst, StackSlot, Value,
};
use rustc_hash::FxHashMap;

use crate::graph::{Activation, Block, Graph, Id, Ids, Labels, LoopFacts, Op, Scope};
use crate::hints::{Assume, Definition, FloatEnvironment};
use crate::target::Target;
use crate::{Optimiser, Pass};
pub use support::{needs_own_frame, obstacle};

pub fn import(optimiser: &Optimiser, definition: &Definition, target: Target) -> Graph {
    let (function, hints) = (&definition.function, &definition.hints);
    let simplify = optimiser.passes.contains(Pass::Simplify);
    let mut shared = Shared {
        optimiser,
        graph: Graph::new(function, target, hints.assumptions(), simplify),
        symbols: FxHashMap::default(),
    };
    // Otherwise a cursor takes its first location as the base of all, and none survives a default.
    (shared.graph.output.params).ensure_base_srcloc(ir::SourceLoc::new(0));
    let entry = shared.graph.entry;
    let params = function.signature.params.iter();
    let args: Ids = params
        .map(|param| shared.graph.add_param(entry, param.value_type))
        .collect();
    let site = Site {
        start: entry,
        continuation: None,
        activation: None,
        environment: FloatEnvironment::default(),
    };
    let values = Importer::run(&mut shared, definition, site, &args);
    for &(value, pointer) in &hints.pointers {
        let node = values[function.dfg.resolve_aliases(value)].expand();
        if let Some(node) = node.filter(|&node| !shared.graph[node].op.floats()) {
            shared.graph.pointers.insert(node, pointer);
        }
    }
    shared.graph.labels = Labels::import(&function.dfg, &values);
    shared.graph
}

/// Where a body goes, and what it inherits from its caller.
#[derive(Clone, Copy)]
struct Site {
    start: Block,
    /// Where a `return` goes, if the function is inlined.
    continuation: Option<Block>,
    /// The innermost inlined call that has `restrict` pointers.
    activation: Option<Activation>,
    environment: FloatEnvironment,
}

/// What a function and those inlined into it have in common.
struct Shared<'a> {
    optimiser: &'a Optimiser,
    graph: Graph,
    symbols: FxHashMap<ExternalName, GlobalValue>,
}

struct Importer<'a, 'b> {
    shared: &'b mut Shared<'a>,
    definition: &'a Definition,
    function: &'a Function,
    site: Site,
    current: Block,
    values: SecondaryMap<Value, PackedOption<Id>>,
    blocks: SecondaryMap<ir::Block, PackedOption<Block>>,
    slots: SecondaryMap<StackSlot, PackedOption<StackSlot>>,
    functions: SecondaryMap<FuncRef, PackedOption<FuncRef>>,
    /// Blocks that an edge has reached. Any such order visits a block after its dominators.
    waiting: Vec<ir::Block>,
    all_cold: bool,
}

impl<'a, 'b> Importer<'a, 'b> {
    fn run(
        shared: &'b mut Shared<'a>,
        definition: &'a Definition,
        mut site: Site,
        args: &[Id],
    ) -> SecondaryMap<Value, PackedOption<Id>> {
        let (function, hints, start) = (&definition.function, &definition.hints, site.start);
        site.environment.traps |= hints.float_environment.traps;
        site.environment.rounding |= hints.float_environment.rounding;
        if site.continuation.is_some() && hints.pointers.iter().any(|hint| hint.1.exclusive) {
            site.activation = shared.graph.new_activation();
        }
        let mut importer = Self {
            all_cold: shared.graph[start].cold,
            shared,
            definition,
            function,
            site,
            current: start,
            values: SecondaryMap::with_capacity(function.dfg.num_values()),
            blocks: SecondaryMap::new(),
            slots: SecondaryMap::new(),
            functions: SecondaryMap::new(),
            waiting: Vec::new(),
        };
        let entry = function
            .layout
            .entry_block()
            .expect("a supported function has a body");
        for (&param, &arg) in function.dfg.block_params(entry).iter().zip(args) {
            importer.values[param] = importer.restricted(param, arg).into();
        }
        importer.blocks[entry] = start.into();
        importer.waiting.push(entry);
        while let Some(block) = importer.waiting.pop() {
            importer.current = importer.blocks[block].unwrap();
            for inst in function.layout.block_insts(block) {
                importer.instruction(inst);
            }
        }
        importer.values
    }

    fn graph(&mut self) -> &mut Graph {
        &mut self.shared.graph
    }

    fn append(&mut self, op: Op, ty: ir::Type, args: &[Id]) -> Id {
        self.shared.graph.append(self.current, op, ty, args)
    }

    fn value(&self, value: Value) -> Id {
        let node = self.values[self.function.dfg.resolve_aliases(value)];
        node.expect("a definition dominates its uses")
    }

    fn define(&mut self, value: Value, mut node: Id) {
        let hints = &self.definition.hints;
        let is_value = |&initial: &Value| self.function.dfg.resolve_aliases(initial) == value;
        let ty = self.shared.graph[node].ty;
        if ty.is_float() && hints.accumulators.iter().any(is_value) {
            node = self.append(Op::Accumulator, ty, &[node]);
        }
        self.shared.graph.count_copies(node, 1);
        self.values[value] = self.restricted(value, node).into();
    }

    /// `node`, marked if `value` is a `restrict` pointer of an inlined call.
    fn restricted(&mut self, value: Value, node: Id) -> Id {
        let dfg = &self.function.dfg;
        let mut pointers = (1..=u8::MAX).zip(&self.definition.hints.pointers);
        let scope = self.site.activation.and_then(|activation| {
            let (owner, _) = pointers.find(|(_, (hinted, pointer))| {
                pointer.exclusive && dfg.resolve_aliases(*hinted) == value
            })?;
            Some(Scope { activation, owner })
        });
        let ty = self.shared.graph[node].ty;
        scope.map_or(node, |scope| self.append(Op::Restrict(scope), ty, &[node]))
    }

    fn assumes(&self, freedom: Assume) -> bool {
        self.definition.hints.assumptions().contains(freedom)
    }

    /// Whether each floating-point operation must run as and where it is written.
    fn is_strict(&self) -> bool {
        self.site.environment != FloatEnvironment::default()
    }

    /// The graph's block for `block`, which is queued for import if it is new.
    fn block(&mut self, block: ir::Block) -> Block {
        if let Some(known) = self.blocks[block].expand() {
            return known;
        }
        let hints = self.definition.hints.loops.get(&block);
        let hints = hints.copied().unwrap_or_default();
        let facts = LoopFacts {
            independent: hints.independent,
            preferred_lanes: hints.preferred_lanes,
            scalar: hints.scalar,
            unroll: hints.unroll,
            location: hints.location,
            is_finite: self.assumes(Assume::FINITE_LOOPS),
            activation: self.site.activation,
            ..LoopFacts::default()
        };
        let (graph, dfg) = (&mut self.shared.graph, &self.function.dfg);
        let new = graph.new_block();
        graph[new].cold = self.all_cold || self.function.is_effectively_cold(block);
        graph[new].hints = facts;
        for &param in dfg.block_params(block) {
            self.values[param] = graph.add_param(new, dfg.value_type(param)).into();
        }
        self.blocks[block] = new.into();
        self.waiting.push(block);
        new
    }

    /// Appends an instruction with any number of results.
    fn pin(&mut self, inst: Inst, op: Op, args: &[Id]) {
        let dfg = &self.function.dfg;
        if let &[result] = dfg.inst_results(inst) {
            let node = self.append(op, dfg.value_type(result), args);
            return self.define(result, node);
        }
        let node = self.append(op, INVALID, args);
        for (index, &result) in dfg.inst_results(inst).iter().enumerate() {
            let part = self.append(Op::Result(index as u8), dfg.value_type(result), &[node]);
            self.values[result] = part.into();
        }
    }
}
