//! From CLIF to the graph. An inlined call is imported by importing the callee in its place.

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::entity::{PrimaryMap, SecondaryMap};
use cranelift_codegen::ir::types::{I8, I16, I32, I64, INVALID};
use cranelift_codegen::ir::{
    self, ArgumentPurpose, Endianness, ExtFuncData, ExternalName, FuncRef, Function, GlobalValue,
    GlobalValueData, Inst, InstructionData, LibCall, MemFlagsData, Opcode, SourceLoc, StackSlot,
    StackSlotData, StackSlotKind, Value,
};
use rustc_hash::FxHashMap;

use super::{Block, CallTarget, Edge, Exit, Flags, Graph, Id, Ids, Memory, Op};
use crate::hints::{Access, Callee, Definition, ValueFlags};
use crate::module::{data_named, function_named};
use crate::target::Target;
use crate::{Optimiser, Pass, builtins};

/// Whether the graph can hold `definition`. One that it cannot is compiled as it was built.
pub fn is_supported(definition: &Definition) -> bool {
    let function = &definition.function;
    let is_symbol = |value: &GlobalValueData| matches!(value, GlobalValueData::Symbol { .. });
    let is_ordinary = |inst: Inst| {
        use Opcode::*;
        let data = &function.dfg.insts[inst];
        let order = data
            .memflags_data(&function.dfg)
            .and_then(MemFlagsData::explicit_endianness);
        let has_stack_map = || function.dfg.user_stack_map_entries(inst).is_some();
        match data.opcode() {
            ReturnCall | ReturnCallIndirect | TryCall | TryCallIndirect | StackSwitch => false,
            DynamicStackAddr | ExtractVector | GetExceptionHandlerAddress => false,
            Call | CallIndirect => !has_stack_map(),
            _ => order != Some(Endianness::Big),
        }
    };
    let mut blocks = function.layout.blocks();
    !definition.hints.returns_twice
        && !definition.hints.unoptimised
        && function.stack_limit.is_none()
        && function.debug_tags.is_empty()
        && function.layout.entry_block().is_some()
        && function.global_values.values().all(is_symbol)
        && blocks.all(|block| function.layout.block_insts(block).all(is_ordinary))
}

pub fn import(optimiser: &Optimiser, definition: &Definition, target: Target) -> Graph {
    let function = &definition.function;
    let mut blocks = PrimaryMap::new();
    let graph = Graph {
        nodes: PrimaryMap::with_capacity(function.dfg.num_values() * 2),
        entry: blocks.push(Default::default()),
        blocks,
        slots: PrimaryMap::new(),
        variables: PrimaryMap::new(),
        objects: SecondaryMap::new(),
        contents: SecondaryMap::new(),
        pointers: FxHashMap::default(),
        templates: Vec::new(),
        location: SourceLoc::default(),
        target,
        fast_math: definition
            .hints
            .assumptions()
            .contains(crate::Assume::FAST_MATH),
        output: Function::with_name_signature(function.name.clone(), function.signature.clone()),
        simplify: optimiser.passes.contains(Pass::Simplify),
        interned: FxHashMap::with_capacity_and_hasher(function.dfg.num_insts(), Default::default()),
        round: 1,
    };
    let mut shared = Shared {
        optimiser,
        graph,
        symbols: FxHashMap::default(),
    };
    let entry = shared.graph.entry;
    let types = function
        .signature
        .params
        .iter()
        .map(|param| param.value_type);
    let args: Ids = types.map(|ty| shared.graph.add_param(entry, ty)).collect();
    let values = Importer::run(&mut shared, definition, entry, &args, None);
    // What an inlined function says of its pointers holds for that one call, so it is not kept.
    for &(value, pointer) in &definition.hints.pointers {
        let node = values[function.dfg.resolve_aliases(value)].expand();
        if let Some(node) = node.filter(|&node| !shared.graph[node].op.floats()) {
            shared.graph.pointers.insert(node, pointer);
        }
    }
    shared.graph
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
    /// Where a `return` goes, if the function is inlined.
    continuation: Option<Block>,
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
        start: Block,
        args: &[Id],
        continuation: Option<Block>,
    ) -> SecondaryMap<Value, PackedOption<Id>> {
        let function = &definition.function;
        let mut importer = Self {
            all_cold: shared.graph[start].cold,
            shared,
            definition,
            function,
            continuation,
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
            importer.values[param] = arg.into();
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
        self.values[value] = node.into();
    }

    fn edge(&mut self, call: ir::BlockCall) -> Edge {
        let dfg = &self.function.dfg;
        let block = call.block(&dfg.value_lists);
        if self.blocks[block].is_none() {
            let graph = &mut self.shared.graph;
            let new = graph.new_block();
            graph[new].cold = self.all_cold || self.function.is_effectively_cold(block);
            graph[new].hints = self
                .definition
                .hints
                .loops
                .get(&block)
                .copied()
                .unwrap_or_default();
            for &param in dfg.block_params(block) {
                self.values[param] = graph.add_param(new, dfg.value_type(param)).into();
            }
            self.blocks[block] = new.into();
            self.waiting.push(block);
        }
        let args = call.args(&dfg.value_lists).filter_map(|arg| arg.as_value());
        Edge {
            target: self.blocks[block].unwrap(),
            args: args.map(|arg| self.value(arg)).collect(),
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let dfg = &self.function.dfg;
        let args: Ids = dfg
            .inst_args(inst)
            .iter()
            .map(|&arg| self.value(arg))
            .collect();
        self.shared.graph.location = self.function.srcloc(inst);
        match dfg.insts[inst] {
            data if data.opcode().is_terminator() => self.exit(data, args),
            InstructionData::Call { func_ref, .. } => self.call(inst, func_ref, args),
            InstructionData::CallIndirect { sig_ref, .. } => {
                let signature = self
                    .graph()
                    .output
                    .import_signature(dfg.signatures[sig_ref].clone());
                self.pin(
                    inst,
                    Op::Call(CallTarget::Indirect(signature), Callee::Unknown),
                    &args,
                );
            }
            InstructionData::Store { opcode, offset, .. } => {
                let address = self.graph().add_imm(args[1], offset.into());
                let value = match narrow_access(opcode) {
                    Some((ty, _)) => self.graph().resize(Opcode::Uextend, ty, args[0]),
                    None => args[0],
                };
                self.append(Op::Store(self.memory(inst)), INVALID, &[address, value]);
            }
            data if data.opcode() == Opcode::Nop => {}
            _ => match self.single_result(inst, &args) {
                Some(node) => self.define(dfg.first_result(inst), node),
                None => self.other(inst, &args),
            },
        }
    }

    fn exit(&mut self, data: InstructionData, mut operands: Ids) {
        let dfg = &self.function.dfg;
        let mut calls = data.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        let mut edges = smallvec::SmallVec::new();
        let exit = match (data, self.continuation) {
            (InstructionData::Jump { .. }, _) => Exit::Jump,
            (InstructionData::Brif { .. }, _) => {
                operands[0] = self.graph().truth(operands[0]);
                if let Some(known) = self.graph().as_int(operands[0]) {
                    calls = &calls[usize::from(known == 0)..][..1];
                    operands.clear();
                    Exit::Jump
                } else {
                    Exit::Branch
                }
            }
            (InstructionData::BranchTable { .. }, _) => Exit::Table,
            (InstructionData::Trap { code, .. }, _) => Exit::Trap(code),
            (_, None) => Exit::Return,
            (_, Some(continuation)) => {
                edges.push(Edge::new(continuation, &std::mem::take(&mut operands)));
                Exit::Jump
            }
        };
        edges.extend(calls.iter().map(|&call| self.edge(call)));
        let location = self.shared.graph.location;
        let block = &mut self.shared.graph[self.current];
        (block.exit, block.operands, block.edges) = (exit, operands, edges);
        block.location = location;
    }

    /// The node of an instruction that the passes understand and that has one result.
    fn single_result(&mut self, inst: Inst, args: &[Id]) -> Option<Id> {
        use InstructionData as Data;
        use Opcode::*;
        let dfg = &self.function.dfg;
        let &[result] = dfg.inst_results(inst) else {
            return None;
        };
        let ty = dfg.value_type(result);
        let graph = &mut self.shared.graph;
        let op = match dfg.insts[inst] {
            Data::UnaryImm { imm, .. } => return Some(graph.constant(ty, imm.bits())),
            Data::UnaryIeee16 { imm, .. } => return Some(graph.constant(ty, imm.bits().into())),
            Data::UnaryIeee32 { imm, .. } => return Some(graph.constant(ty, imm.bits().into())),
            Data::UnaryIeee64 { imm, .. } => return Some(graph.constant(ty, imm.bits() as i64)),
            Data::UnaryConst {
                constant_handle, ..
            } => {
                return Some(graph.vector_constant(ty, dfg.constants.get(constant_handle).clone()));
            }
            Data::UnaryGlobalValue { global_value, .. } => return Some(self.symbol(global_value)),
            Data::StackAddr {
                stack_slot, offset, ..
            } => {
                let data = &self.function.sized_stack_slots[stack_slot];
                let known = self.slots[stack_slot].expand();
                let slot = known.unwrap_or_else(|| graph.slots.push(data.clone()));
                self.slots[stack_slot] = slot.into();
                let base = graph.node(Op::Slot(slot), I64, &[]);
                return Some(graph.add_imm(base, offset.into()));
            }
            Data::FuncAddr { func_ref, .. } => Op::Function(self.function_ref(func_ref)),
            Data::Load { opcode, offset, .. } if opcode == Load || !ty.is_vector() => {
                let address = graph.add_imm(args[0], offset.into());
                let narrow = narrow_access(opcode);
                let loaded_type = narrow.map_or(ty, |(narrow, _)| narrow);
                let loaded = self.append(Op::Load(self.memory(inst)), loaded_type, &[address]);
                let extend = |(_, extension)| self.graph().resize(extension, ty, loaded);
                return Some(narrow.map_or(loaded, extend));
            }
            Data::IntCompare { cond, .. } => Op::Icmp(cond),
            Data::FloatCompare { cond, .. } => Op::Fcmp(cond),
            Data::BinaryImm8 {
                opcode: Extractlane,
                imm,
                ..
            } => Op::ExtractLane(imm),
            Data::TernaryImm8 {
                opcode: Insertlane,
                imm,
                ..
            } => Op::InsertLane(imm),
            Data::Shuffle { imm, .. } => Op::Shuffle(
                graph
                    .output
                    .dfg
                    .immediates
                    .push(dfg.immediates[imm].clone()),
            ),
            Data::LoadNoOffset {
                opcode: Bitcast, ..
            } => Op::Pure(Bitcast),
            Data::Ternary { opcode: Select, .. } => {
                let condition = graph.truth(args[0]);
                return Some(graph.select(condition, args[1], args[2]));
            }
            Data::Binary {
                opcode: opcode @ (Sdiv | Udiv | Srem | Urem),
                ..
            } => {
                let folded = graph.fold_division(opcode, args[0], args[1]);
                return Some(folded.unwrap_or_else(|| self.append(Op::Divide(opcode), ty, args)));
            }
            Data::Unary { opcode, .. }
            | Data::Binary { opcode, .. }
            | Data::Ternary { opcode, .. }
                if !has_effect(opcode) =>
            {
                Op::Pure(opcode)
            }
            _ => return None,
        };
        let hinted = self.definition.hints.values[result].contains(ValueFlags::NO_SIGNED_WRAP);
        let mut flags = Flags::empty();
        let can_wrap = matches!(
            op,
            Op::Pure(Iadd | Isub | Imul | Ineg | Ishl | Ireduce | FcvtToSintSat)
        );
        flags.set(Flags::NO_SIGNED_WRAP, hinted && can_wrap);
        Some(self.graph().make(op, ty, args, flags))
    }

    fn other(&mut self, inst: Inst, args: &[Id]) {
        let dfg = &self.function.dfg;
        let graph = &mut self.shared.graph;
        let mut data = dfg.insts[inst];
        if let Some(flags) = data.memflags_mut() {
            let plain = dfg.mem_flags[*flags].with_alias_region(None);
            *flags = graph.output.dfg.mem_flags.insert_unchecked(plain);
        }
        let op = Op::Other {
            template: graph.templates.len() as u32,
            has_effect: has_effect(data.opcode()),
        };
        graph.templates.push((data, dfg.ctrl_typevar(inst)));
        self.pin(inst, op, args);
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

    fn memory(&self, inst: Inst) -> Memory {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        // An access that is fenced as a volatile one is taken for one, hinted or not.
        let fenced = |step: fn(&ir::Layout, Inst) -> Option<Inst>| {
            let neighbours = std::iter::successors(step(layout, inst), |&at| step(layout, at));
            let mut opcodes = neighbours.map(|at| dfg.insts[at].opcode());
            opcodes.find(|&opcode| has_effect(opcode)) == Some(Opcode::SequencePoint)
        };
        let volatile = fenced(ir::Layout::prev_inst) && fenced(ir::Layout::next_inst);
        let flags = dfg.insts[inst].memflags_data(dfg);
        Memory {
            access: if volatile {
                Access::VOLATILE
            } else {
                self.definition.hints.accesses[inst]
            },
            aligned: flags.is_some_and(MemFlagsData::aligned),
        }
    }

    /// `name` as the output function knows it.
    fn name(&mut self, name: &ExternalName) -> ExternalName {
        let &ExternalName::User(reference) = name else {
            return name.clone();
        };
        let name = self.function.params.user_named_funcs()[reference].clone();
        ExternalName::User(self.graph().output.declare_imported_user_function(name))
    }

    fn symbol(&mut self, value: GlobalValue) -> Id {
        let GlobalValueData::Symbol {
            ref name,
            offset,
            colocated,
            tls,
        } = self.function.global_values[value]
        else {
            unreachable!("a supported function names only symbols");
        };
        let (id, known) = (
            data_named(self.function, name),
            &self.shared.optimiser.symbols,
        );
        let name = self.name(name);
        let Shared { graph, symbols, .. } = &mut *self.shared;
        let symbol = *symbols.entry(name.clone()).or_insert_with(|| {
            let offset = 0.into();
            graph.output.create_global_value(GlobalValueData::Symbol {
                name,
                offset,
                colocated,
                tls,
            })
        });
        graph.objects[symbol] = id.and_then(|id| known.data[id]);
        if graph.objects[symbol].is_some_and(|hints| hints.constant) {
            graph.contents[symbol] = id.and_then(|id| known.contents[id].clone());
        }
        let op = if tls {
            Op::ThreadLocal(symbol)
        } else {
            Op::Symbol(symbol)
        };
        let base = graph.node(op, I64, &[]);
        graph.add_imm(base, offset.into())
    }

    fn function_ref(&mut self, reference: FuncRef) -> FuncRef {
        if self.functions[reference].is_none() {
            let dfg = &self.function.dfg;
            let data = &dfg.ext_funcs[reference];
            let name = self.name(&data.name);
            let output = &mut self.shared.graph.output;
            let signature = output.import_signature(dfg.signatures[data.signature].clone());
            let imported = output.import_function(ExtFuncData {
                name,
                signature,
                ..*data
            });
            self.functions[reference] = imported.into();
        }
        self.functions[reference].unwrap()
    }

    fn call(&mut self, inst: Inst, reference: FuncRef, args: Ids) {
        let optimiser = self.shared.optimiser;
        if let Some(callee) = optimiser.inlining.body_for(self.definition.id, inst) {
            return self.inline(inst, callee, args);
        }
        let callee = match &self.function.dfg.ext_funcs[reference].name {
            ExternalName::LibCall(LibCall::Memcpy) => Callee::Memcpy,
            ExternalName::LibCall(LibCall::Memmove) => Callee::Memmove,
            ExternalName::LibCall(LibCall::Memset) => Callee::Memset,
            ExternalName::LibCall(LibCall::Memcmp) => Callee::Pure,
            name => function_named(self.function, name)
                .map_or(Callee::Unknown, |id| optimiser.symbols.callees[id]),
        };
        let callee = match callee {
            Callee::Math if self.shared.graph.fast_math => Callee::Const,
            callee => callee,
        };
        if callee == Callee::NoReturn {
            self.shared.graph[self.current].cold = true;
        }
        let target = CallTarget::Direct(self.function_ref(reference));
        self.pin(inst, Op::Call(target, callee), &args);
    }

    fn inline(&mut self, inst: Inst, callee: &'a Definition, mut args: Ids) {
        let dfg = &self.function.dfg;
        let graph = &mut self.shared.graph;
        for (param, arg) in callee.function.signature.params.iter().zip(&mut args) {
            if let ArgumentPurpose::StructArgument(size) = param.purpose {
                let slot =
                    graph
                        .slots
                        .push(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4));
                let copy = graph.node(Op::Slot(slot), I64, &[]);
                builtins::copy(graph, self.current, copy, *arg, size.into());
                *arg = copy;
            }
        }
        let continuation = graph.new_block();
        graph[continuation].cold = graph[self.current].cold;
        for &result in dfg.inst_results(inst) {
            self.values[result] = graph.add_param(continuation, dfg.value_type(result)).into();
        }
        Importer::run(self.shared, callee, self.current, &args, Some(continuation));
        self.current = continuation;
    }
}

/// The type in memory, and the extension, of a load or store that changes a value's width.
fn narrow_access(opcode: Opcode) -> Option<(ir::Type, Opcode)> {
    use Opcode::*;
    Some(match opcode {
        Uload8 | Istore8 => (I8, Uextend),
        Uload16 | Istore16 => (I16, Uextend),
        Uload32 | Istore32 => (I32, Uextend),
        Sload8 => (I8, Sextend),
        Sload16 => (I16, Sextend),
        Sload32 => (I32, Sextend),
        _ => return None,
    })
}

fn has_effect(opcode: Opcode) -> bool {
    opcode.can_load()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.is_call()
        || opcode.other_side_effects()
}
