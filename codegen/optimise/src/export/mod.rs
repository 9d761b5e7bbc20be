//! From the graph back to CLIF, in the order and the forms that Cranelift's back end does best
//! with. It keeps the order of instructions, so this decides how many values are live at once.

mod exits;
mod idioms;
mod interpreter;
pub mod place;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::immediates::{Ieee16, Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F16, F32, F64, I8, I16, I64};
use cranelift_codegen::ir::{
    self, ConstantData, Endianness, Function, Inst, InstBuilder, InstBuilderBase, MemFlagsData,
    Opcode, SourceLoc, StackSlot, StackSlotData, StackSlotKind, TrapCode, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::cfg::Cfg;
use crate::analysis::nest::Nest;
use crate::graph::bits::zero_extend;
use crate::graph::{Block, CallTarget, Exit, Graph, Id, Labels, Memory, Op};
use crate::hints::Access;
use crate::release;
use place::{Placement, Placer};

/// A block with more floating nodes than this is not searched again at each call.
const MAX_EAGER: usize = 300;

type Values = SmallVec<[Value; 4]>;

/// Writes out `graph`, whose loops are `nest`. If not `scheduled`, each value is computed at the
/// last moment.
pub fn export(mut graph: Graph, cfg: &Cfg, nest: &Nest, scheduled: bool) -> Function {
    let mut function = std::mem::replace(&mut graph.output, Function::new());
    let placer = Placer::new(&graph, cfg, nest);
    let mut exporter = Exporter {
        graph: &graph,
        placement: placer.place(),
        placer,
        scheduled,
        cursor: FuncCursor::new(&mut function),
        block: graph.entry,
        blocks: SecondaryMap::new(),
        values: SecondaryMap::with_capacity(graph.node_count()),
        due: SecondaryMap::with_capacity(graph.node_count()),
        slots: SecondaryMap::new(),
        hoisted_constants: FxHashMap::default(),
        last_pinned: None,
    };
    let mut blocks = cfg.order.clone();
    blocks.retain(|&block| !exits::is_conditional_trap(&graph, cfg, block));
    for &block in &blocks {
        exporter.declare(block);
    }
    // In this order, the latest copy of a node is the one that dominates the current block.
    blocks.sort_unstable_by_key(|&block| cfg.preorder(block));
    for block in blocks {
        exporter.fill(block);
    }
    Labels::export(&graph, &exporter.values, &mut exporter.cursor.func.dfg);
    if scheduled && interpreter::has_dispatch_loop(&graph, cfg, nest) {
        interpreter::protect_state(&mut function);
    }
    function
}

struct Exporter<'a> {
    graph: &'a Graph,
    placer: Placer<'a>,
    placement: Placement,
    scheduled: bool,
    cursor: FuncCursor<'a>,
    block: Block,
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    values: SecondaryMap<Id, PackedOption<Value>>,
    /// The nodes of the current block that are not written yet.
    due: SecondaryMap<Id, bool>,
    slots: SecondaryMap<StackSlot, PackedOption<StackSlot>>,
    hoisted_constants: FxHashMap<(Block, Constant), Value>,
    last_pinned: Option<Inst>,
}

/// A value that takes no operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Constant(Op, Type);

impl Exporter<'_> {
    fn declare(&mut self, block: Block) {
        let function = &mut *self.cursor.func;
        let new = function.dfg.make_block();
        function.layout.append_block(new);
        if self.graph[block].cold && block != self.graph.entry {
            function.layout.set_cold(new);
        }
        for param in (self.graph[block].params.iter().copied()).chain(self.graph.landed(block)) {
            self.values[param] = function
                .dfg
                .append_block_param(new, self.graph[param].ty)
                .into();
        }
        self.blocks[block] = new.into();
    }

    fn fill(&mut self, block: Block) {
        let data = &self.graph[block];
        self.block = block;
        self.cursor.goto_bottom(self.blocks[block].unwrap());
        let floating = std::mem::take(&mut self.placement.nodes[block]);
        for &id in floating.iter().chain(&data.body) {
            self.due[id] = true;
        }
        for &id in &data.body {
            let graph = self.graph;
            graph
                .machine_operands(id)
                .for_each(|operand| self.compute(operand));
            if graph[id].op.is_call() && self.scheduled && floating.len() <= MAX_EAGER {
                self.compute_ready(&floating);
            }
            self.locate(graph[id].location);
            if !matches!(data.exit, Exit::Unwind(_)) || data.body.last() != Some(&id) {
                self.pinned(id);
            }
            self.due[id] = false;
            self.compute_users(id);
        }
        // A counter is stepped last, so that its next value can take over its register.
        let graph = self.graph;
        let is_late = |&id: &Id| {
            graph[graph.split_offset(id).0].op == Op::Param || data.operands.contains(&id)
        };
        let early = floating.iter().rev().copied().filter(|id| !is_late(id));
        for id in early.chain(floating.iter().copied()) {
            self.compute(id);
        }
        self.locate(data.location);
        self.exit(block);
    }

    fn locate(&mut self, location: SourceLoc) {
        self.cursor.set_srcloc(location);
    }

    /// Writes `root`, if it is still due, after whatever it needs.
    fn compute(&mut self, root: Id) {
        if !self.due[root] {
            return;
        }
        let mut stack: SmallVec<[Id; 16]> = SmallVec::from_slice(&[root]);
        while let Some(&id) = stack.last() {
            if let Some(&operand) = self.graph[id].args.iter().find(|&&arg| self.due[arg]) {
                stack.push(operand);
                continue;
            }
            self.locate(self.graph[id].location);
            let mut value = self.floating(id);
            if self.placement.hoisted.contains(id)
                && matches!(self.graph[id].op, Op::Pure(Opcode::Iadd | Opcode::Ishl))
            {
                value = self.conceal(value);
            }
            self.values[id] = value.into();
            self.due[id] = false;
            stack.pop();
        }
    }

    /// Writes the floating-point operations that can go ahead, to be under way during a call.
    fn compute_ready(&mut self, floating: &[Id]) {
        for &id in floating.iter().rev() {
            let node = &self.graph[id];
            if node.ty.is_float() && node.args.iter().all(|&arg| !self.due[arg]) {
                self.compute(id);
            }
        }
    }

    /// Writes at once the operations that use up `id`, which frees its register.
    fn compute_users(&mut self, mut id: Id) {
        while let Some(user) = self.placement.only_user[id].expand() {
            let is_ready = self.graph[user].args.iter().all(|&arg| !self.due[arg]);
            if !self.scheduled || !is_ready {
                break;
            }
            self.compute(user);
            id = user;
        }
    }

    fn value(&mut self, id: Id) -> Value {
        let node = &self.graph[id];
        if !self.graph.is_constant(id) {
            return self.values[id].expect("an operand is written before its user");
        }
        let op = node
            .args
            .first()
            .map_or(node.op, |&lane| self.graph[lane].op);
        self.constant(Constant(op, node.ty))
    }

    fn values(&mut self, ids: &[Id]) -> Values {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// A constant: written on the spot if that is free, and otherwise ahead of the loop.
    fn constant(&mut self, constant: Constant) -> Value {
        let is_free = match constant {
            Constant(Op::Const(value), ty) => ty.is_int() && i32::try_from(value).is_ok(),
            Constant(op, _) => matches!(op, Op::Slot(_) | Op::Function(_)),
        };
        match is_free {
            true => self.write_constant(constant),
            false => self.hoisted_constant(constant),
        }
    }

    fn hoisted_constant(&mut self, constant: Constant) -> Value {
        let place = self.placer.leave_loops(self.block, self.graph.entry, true);
        if place == self.block || !self.scheduled {
            return self.write_constant(constant);
        }
        if let Some(&value) = self.hoisted_constants.get(&(place, constant)) {
            return value;
        }
        self.placer.note_hoisted(self.block, place);
        let position = self.cursor.position();
        self.cursor.goto_last_inst(self.blocks[place].unwrap());
        let value = self.write_constant(constant);
        self.cursor.set_position(position);
        self.hoisted_constants.insert((place, constant), value);
        value
    }

    fn write_constant(&mut self, Constant(op, ty): Constant) -> Value {
        let cursor = &mut self.cursor;
        match (op, ty) {
            (Op::Const(bits), F16) => cursor.ins().f16const(Ieee16::with_bits(bits as u16)),
            (Op::Const(bits), F32) => cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            (Op::Const(bits), F64) => cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
            (Op::Const(bits), _) if ty.is_vector() => {
                let lane = &bits.to_le_bytes()[..ty.lane_type().bytes() as usize];
                let bytes = ConstantData::from(lane.repeat(ty.lane_count() as usize));
                let handle = cursor.func.dfg.constants.insert(bytes);
                cursor.ins().vconst(ty, handle)
            }
            (Op::Const(value), _) => cursor.ins().iconst(ty, zero_extend(ty, value) as i64),
            (Op::Bytes(handle), _) if ty.is_vector() => cursor.ins().vconst(ty, handle),
            (Op::Bytes(handle), _) => cursor.ins().f128const(handle),
            (Op::Symbol(symbol), _) => cursor.ins().symbol_value(ty, symbol),
            (Op::Function(function), _) => cursor.ins().func_addr(ty, function),
            (Op::Slot(slot), _) => {
                let slot = self.slot(slot);
                self.cursor.ins().stack_addr(ty, slot, 0)
            }
            _ => unreachable!("{op:?} is not a constant"),
        }
    }

    /// Slots are made on demand, so one that nothing names any more takes no room.
    fn slot(&mut self, slot: StackSlot) -> StackSlot {
        let data = || self.graph.slots[slot].clone();
        let create = || self.cursor.func.create_sized_stack_slot(data());
        let created = self.slots[slot].expand().unwrap_or_else(create);
        self.slots[slot] = created.into();
        created
    }

    fn floating(&mut self, id: Id) -> Value {
        let node = &self.graph[id];
        if let Some(value) = self.cheaper_form(id) {
            return value;
        }
        let args = self.values(&node.args);
        let ins = self.cursor.ins();
        match (node.op, &args[..]) {
            (Op::ThreadLocal(symbol), _) => ins.tls_value(node.ty, symbol),
            (Op::Icmp(cc), &[a, b]) => ins.icmp(cc, a, b),
            (Op::Fcmp(cc), &[a, b]) => ins.fcmp(cc, a, b),
            (Op::Least, &[a, b]) => self.select_if_less(a, b, a, b),
            (Op::Greatest, &[a, b]) => self.select_if_less(b, a, a, b),
            (Op::ExtractLane(lane), &[a]) => ins.extractlane(a, lane),
            (Op::InsertLane(lane), &[a, b]) => ins.insertlane(a, b, lane),
            (Op::Shuffle(mask), &[a, b]) => ins.shuffle(a, b, mask),
            (Op::DotPairs, &[a, b]) => self.dot_pairs(a, b),
            (Op::Pure(Opcode::Bitcast), &[a]) => self.bitcast(node.ty, a),
            (Op::Pure(opcode), _) => self.pure(opcode, node.ty, &args),
            (op, _) => unreachable!("{op:?} does not float"),
        }
    }

    fn pure(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Value {
        // An opcode is typed by its result unless that cannot tell the operands' type.
        let constraints = opcode.constraints();
        let control = if constraints.requires_typevar_operand() {
            self.cursor.func.dfg.value_type(args[0])
        } else {
            ty
        };
        let ins = self.cursor.ins();
        let (inst, dfg) = match *args {
            [a] => ins.Unary(opcode, control, a),
            [a, b] => ins.Binary(opcode, control, a, b),
            _ => ins.Ternary(opcode, control, args[0], args[1], args[2]),
        };
        dfg.first_result(inst)
    }

    fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        self.cursor.ins().bitcast(ty, flags, value)
    }

    /// The extension or bit cast that is the only user of the load `id`, and so is part of it.
    fn conversion_of_load(&self, id: Id) -> Option<Id> {
        let user = self.placement.only_user[id].expand()?;
        let converts = match self.graph[user].op {
            Op::Pure(Opcode::Sextend | Opcode::Uextend) => self.graph[user].ty.bits() <= 64,
            op => op == Op::Pure(Opcode::Bitcast),
        };
        (converts && matches!(self.graph[id].op, Op::Load(_))).then_some(user)
    }

    fn pinned(&mut self, id: Id) {
        let node = &self.graph[id];
        let inst = match node.op {
            Op::Load(memory) | Op::Store(memory) => self.access(id, memory),
            Op::Result(index) => {
                let source = self.last_pinned.expect("a result follows its instruction");
                self.values[id] =
                    self.cursor.func.dfg.inst_results(source)[usize::from(index)].into();
                return;
            }
            Op::Returned(_) | Op::Thrown(_) => return,
            Op::Call(target, _) => {
                let args = self.call_arguments(target, &node.args);
                let ins = self.cursor.ins();
                let inst = match target {
                    CallTarget::Direct(callee) => ins.call(callee, &args),
                    CallTarget::Indirect(signature) => {
                        ins.call_indirect(signature, args[0], &args[1..])
                    }
                };
                self.add_stack_map(inst, &node.args[args.len()..]);
                inst
            }
            op => {
                let args = self.values(&node.args);
                let ins = self.cursor.ins();
                match op {
                    Op::Guarded(Opcode::Sqrt) => ins.Unary(Opcode::Sqrt, node.ty, args[0]).0,
                    Op::Divide(opcode) | Op::CheckedDivide(opcode) | Op::Guarded(opcode) => {
                        ins.Binary(opcode, node.ty, args[0], args[1]).0
                    }
                    Op::Other { template, .. } => {
                        let (data, control) = self.graph.templates[template as usize];
                        let (inst, dfg) = ins.build(data, control);
                        dfg.inst_args_mut(inst).copy_from_slice(&args);
                        inst
                    }
                    _ => unreachable!("{op:?} is gone before export"),
                }
            }
        };
        self.last_pinned = Some(inst);
        let mut result = self.cursor.func.dfg.inst_results(inst).first().copied();
        // SSE cannot take an unaligned operand from memory, yet Cranelift swaps operands as if it
        // could.
        if matches!(node.op, Op::Load(_)) && node.ty.is_vector() && !self.graph.target.has_avx {
            result = result.map(|value| self.conceal(value));
        }
        self.values[id] = result.into();
        let is_dispensable = !self.cursor.func.dfg.insts[inst].opcode().can_trap();
        if matches!(node.op, Op::Other { .. }) && node.op.may_trap() && is_dispensable {
            let unused = result.filter(|_| self.placement.uses[id] == 0);
            unused.into_iter().for_each(|value| self.keep(value));
        }
    }

    /// Stores a value that is computed only for its floating-point exceptions. Cranelift would drop
    /// the instruction otherwise.
    fn keep(&mut self, value: Value) {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4);
        let slot = self.cursor.func.create_sized_stack_slot(data);
        let address = self.cursor.ins().stack_addr(I64, slot, 0);
        (self.cursor.ins()).store(MemFlagsData::trusted(), value, address, 0);
    }

    fn access(&mut self, id: Id, memory: Memory) -> Inst {
        let (graph, node) = (self.graph, &self.graph[id]);
        // Cranelift keeps an unused load only if it may trap.
        let kept = (memory.access == Access::VOLATILE).then_some(TrapCode::HEAP_OUT_OF_BOUNDS);
        let mut flags = MemFlagsData::new().with_trap_code(memory.trap.or(kept));
        if memory.aligned {
            release::set_aligned(&mut flags);
        }
        release::set_volatile(&mut flags, memory.access == Access::VOLATILE);
        let (base, offset) = graph.addressing(node.args[0]);
        let base = self.value(base);
        if let Some(stored) = graph.machine_operands(id).nth(1) {
            let stored = self.value(stored);
            return self.cursor.ins().store(flags, stored, base, offset);
        }
        let result = &graph[self.conversion_of_load(id).unwrap_or(id)];
        let ins = self.cursor.ins();
        let value = match (result.op, node.ty) {
            (Op::Pure(Opcode::Sextend), I8) => ins.sload8(result.ty, flags, base, offset),
            (Op::Pure(Opcode::Uextend), I8) => ins.uload8(result.ty, flags, base, offset),
            (Op::Pure(Opcode::Sextend), I16) => ins.sload16(result.ty, flags, base, offset),
            (Op::Pure(Opcode::Uextend), I16) => ins.uload16(result.ty, flags, base, offset),
            (Op::Pure(Opcode::Sextend), _) => ins.sload32(flags, base, offset),
            (Op::Pure(Opcode::Uextend), _) => ins.uload32(flags, base, offset),
            _ => ins.load(result.ty, flags, base, offset),
        };
        self.cursor.func.dfg.value_def(value).unwrap_inst()
    }
}
