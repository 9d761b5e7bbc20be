//! From the graph back to CLIF, in the order and the forms that Cranelift's back end does best
//! with. It keeps the order of instructions, so this decides how many values are live at once.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::immediates::{Ieee16, Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F16, F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{
    self, BlockArg, ConstantData, Endianness, Function, Inst, InstBuilder, InstBuilderBase,
    JumpTableData, MemFlagsData, Opcode, SourceLoc, StackSlot, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bits::zero_extend;
use super::place::{Placement, Placer};
use super::{Block, CallTarget, Edge, Exit, Graph, Id, Memory, Op};
use crate::hints::Access;
use crate::optimise::analysis::cfg::Cfg;
use crate::optimise::analysis::nest::Nest;
use crate::optimise::target::has_vector_form;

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
    for &block in &cfg.order {
        exporter.declare(block);
    }
    // In this order, the latest copy of a node is the one that dominates the current block.
    let mut blocks = cfg.order.clone();
    blocks.sort_unstable_by_key(|&block| cfg.preorder(block));
    for block in blocks {
        exporter.fill(block);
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
        for &param in &self.graph[block].params {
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
            self.locate(graph[id].location);
            self.pinned(id);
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
                // A slot that nothing names any more takes no room.
                let create = || {
                    cursor
                        .func
                        .create_sized_stack_slot(self.graph.slots[slot].clone())
                };
                let created = self.slots[slot].expand().unwrap_or_else(create);
                self.slots[slot] = created.into();
                cursor.ins().stack_addr(ty, created, 0)
            }
            _ => unreachable!("{op:?} is not a constant"),
        }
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

    /// `value`, by way of an instruction that costs nothing and that Cranelift does not look
    /// through. Otherwise it would redo a hoisted sum inside the loop, as part of an address.
    fn conceal(&mut self, value: Value) -> Value {
        self.bitcast(self.cursor.func.dfg.value_type(value), value)
    }

    /// A float select as masks, which x86-64 would otherwise get as a branch.
    fn blend(&mut self, id: Id) -> Option<Value> {
        let (graph, ty) = (self.graph, self.graph[id].ty);
        let test = &graph[graph[id].args[0]];
        let vector = ty.by(128 / ty.bits())?;
        // A test for NaN is easy to predict.
        let Op::Fcmp(cc) = test.op else { return None };
        if graph[test.args[0]].ty != ty || test.args[0] == test.args[1] || !has_vector_form(cc) {
            return None;
        }
        let [x, y] = [0, 1].map(|index| match graph[test.args[index]].op {
            op @ Op::Const(_) => self.constant(Constant(op, vector)),
            _ => {
                let value = self.value(test.args[index]);
                self.cursor.ins().splat(vector, value)
            }
        });
        let masks = self.cursor.ins().fcmp(cc, x, y);
        let masks = self.bitcast(vector, masks);
        let mask = self.cursor.ins().extractlane(masks, 0);
        let a = self.value(graph[id].args[1]);
        if graph[graph[id].args[2]].op == Op::Const(0) {
            return Some(self.cursor.ins().band(mask, a));
        }
        let b = self.value(graph[id].args[2]);
        let difference = self.cursor.ins().bxor(a, b);
        let chosen = self.cursor.ins().band(mask, difference);
        Some(self.cursor.ins().bxor(chosen, b))
    }

    /// The one shape in which x86-64 recognises a float minimum or maximum.
    fn select_if_less(&mut self, x: Value, y: Value, a: Value, b: Value) -> Value {
        let ty = self.cursor.func.dfg.value_type(a);
        let less = self.cursor.ins().fcmp(FloatCC::LessThan, x, y);
        if !ty.is_vector() {
            return self.cursor.ins().select(less, a, b);
        }
        let mask = self.bitcast(ty, less);
        self.cursor.ins().bitselect(mask, a, b)
    }

    /// Writes a node in a form of its own, where Cranelift would lower the obvious one poorly.
    fn cheaper_form(&mut self, id: Id) -> Option<Value> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let Op::Pure(opcode) = node.op else {
            return None;
        };
        let (ty, first) = (node.ty, node.args[0]);
        let sign = || i64::MIN >> (64 - ty.lane_bits());
        match opcode {
            _ if self.conversion_of_load(first) == Some(id) => self.values[first].expand(),
            _ if !graph.target.is_x86 || ty.lane_bits() > 64 => None,
            Opcode::Select if ty == F32 || ty == F64 => self.blend(id),
            Opcode::Iadd if let Op::Slot(_) = graph[first].op => {
                let is_indexed = graph.as_int(node.args[1]).is_none();
                let base =
                    is_indexed.then(|| self.hoisted_constant(Constant(graph[first].op, ty)))?;
                let index = self.value(node.args[1]);
                Some(self.cursor.ins().iadd(base, index))
            }
            // Cranelift would build the mask anew each time.
            Opcode::Fabs | Opcode::Fneg if ty.lane_bits() >= 32 => {
                let (opcode, bits) = match opcode {
                    Opcode::Fabs => (Opcode::Band, !sign()),
                    _ => (Opcode::Bxor, sign()),
                };
                let args = [
                    self.value(first),
                    self.constant(Constant(Op::Const(bits), ty)),
                ];
                Some(self.pure(opcode, ty, &args))
            }
            Opcode::Imul if ty == I32 || ty == I64 => {
                let factor = graph
                    .as_int(node.args[1])
                    .filter(|k| matches!(k, 3 | 5 | 9))?;
                let value = self.value(first);
                let amount = self.cursor.ins().iconst(I32, i64::from(factor.ilog2()));
                let scaled = self.cursor.ins().ishl(value, amount);
                Some(self.cursor.ins().iadd(value, scaled))
            }
            // The first operand is overwritten, and only the second can come from memory.
            Opcode::Fadd | Opcode::Fmul => {
                let dies =
                    |arg: Id| self.placement.only_user[arg].is_some() && !graph.is_constant(arg);
                let keenness = |arg: Id| match graph[arg].op {
                    _ if !dies(arg) => 0,
                    Op::Param => 3,
                    Op::Load(_) => 1,
                    _ => 2,
                };
                let second = node.args[1];
                let args =
                    (keenness(second) > keenness(first)).then(|| self.values(&[second, first]))?;
                Some(self.pure(opcode, ty, &args))
            }
            _ => None,
        }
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
            op => {
                let args = self.values(&node.args);
                let ins = self.cursor.ins();
                match op {
                    Op::Divide(opcode) => ins.Binary(opcode, node.ty, args[0], args[1]).0,
                    Op::Call(CallTarget::Direct(callee), _) => ins.call(callee, &args),
                    Op::Call(CallTarget::Indirect(signature), _) => {
                        ins.call_indirect(signature, args[0], &args[1..])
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
        // SSE cannot take an unaligned operand from memory, yet Cranelift swaps operands as if it could.
        if matches!(node.op, Op::Load(_)) && node.ty.is_vector() && !self.graph.target.has_avx {
            result = result.map(|value| self.conceal(value));
        }
        self.values[id] = result.into();
    }

    fn access(&mut self, id: Id, memory: Memory) -> Inst {
        let (graph, node) = (self.graph, &self.graph[id]);
        let mut flags = MemFlagsData::new();
        // Cranelift keeps an unused load only if it may trap.
        if memory.access != Access::VOLATILE {
            flags.set_notrap();
        }
        if memory.aligned {
            flags.set_aligned();
        }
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

    fn edge(&mut self, edge: &Edge) -> (ir::Block, SmallVec<[BlockArg; 4]>) {
        let args = edge
            .args
            .iter()
            .map(|&arg| self.value(arg).into())
            .collect();
        (self.blocks[edge.target].unwrap(), args)
    }

    fn exit(&mut self, block: Block) {
        let data = &self.graph[block];
        let edges: SmallVec<[_; 2]> = data.edges.iter().map(|edge| self.edge(edge)).collect();
        match data.exit {
            Exit::Jump => self.cursor.ins().jump(edges[0].0, &edges[0].1),
            Exit::Branch => {
                let condition = self.value(data.operands[0]);
                let ((taken, taken_args), (other, other_args)) = (&edges[0], &edges[1]);
                self.cursor
                    .ins()
                    .brif(condition, *taken, taken_args, *other, other_args)
            }
            Exit::Table => {
                let index = self.value(data.operands[0]);
                let function = &mut *self.cursor.func;
                let calls = edges
                    .iter()
                    .map(|(to, args)| function.dfg.block_call(*to, args));
                let calls: Vec<_> = calls.collect();
                let table = function.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
                self.cursor.ins().br_table(index, table)
            }
            Exit::Return => {
                let results = self.values(&data.operands);
                self.cursor.ins().return_(&results)
            }
            Exit::Trap(code) => self.cursor.ins().trap(code),
        };
    }
}
