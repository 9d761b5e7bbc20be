//! Instruction selection and scheduling.
//!
//! Every node that global code motion has placed in a block gets its instructions there, and a user
//! may also take it apart, as an address does. The [peephole](super::peephole) pass then drops what
//! is unused. Loads wait for their first use or the next store, which keeps few registers busy.

#[macro_use]
mod codes;
mod bits;
mod emit;
mod float;
mod integer;
mod memory;
mod shuffle;
mod vector;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I16X8, I32, I32X4, I64};
use cranelift_codegen::ir::{Opcode, SourceLoc, Type};
use iced_x86::Code;
use regalloc2::Operand;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::{self, Address, Arg, Args, Function, Kind, RDI, Value};
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::Nest;
use crate::export::place::{Placement, Placer};
use crate::graph::{Block, Edge, Exit, Graph, Id, Op};
use crate::scalar::layout;

pub fn has_register(ty: Type) -> bool {
    matches!(ty.lane_type(), I8 | I16 | I32 | I64 | F32 | F64)
        && (!ty.is_vector() || matches!(ty.bits(), 128 | 256))
}

/// Whether a leaf is likely to have instructions for a node. Selection has the last word.
pub fn is_selectable(graph: &Graph, id: Id) -> bool {
    use Opcode::*;
    let node = &graph[id];
    let types = node.args.iter().map(|&arg| graph[arg].ty);
    let is_known = match node.op {
        Op::Load(_) | Op::Store(_) => node.op.is_plain_access(),
        Op::Param | Op::Const(_) | Op::Bytes(_) | Op::Divide(_) | Op::Guarded(_) => true,
        Op::Icmp(_) | Op::Fcmp(_) | Op::Least | Op::Greatest | Op::DotPairs => true,
        Op::ExtractLane(_) | Op::InsertLane(_) | Op::Shuffle(_) | Op::Half(_) | Op::Join => true,
        Op::Pure(Iadd | Isub | Imul | Ineg | Iabs | Smin | Smax | Umin | Umax | Select)
        | Op::Pure(Band | Bor | Bxor | Bnot | Ishl | Ushr | Sshr | Bitcast | Splat)
        | Op::Pure(Sextend | Uextend | Ireduce | Fpromote | Fdemote | FcvtFromSint)
        | Op::Pure(Fadd | Fsub | Fmul | Fdiv | Fma | Sqrt | Fneg | Fabs | Fcopysign)
        | Op::Pure(Floor | Ceil | Trunc | Nearest | VhighBits | VanyTrue) => true,
        Op::Pure(Bitselect | Snarrow | Unarrow | X86Cvtt2dq | AvgRound)
        | Op::Pure(SwidenLow | SwidenHigh | UwidenLow | UwidenHigh | FvpromoteLow | Fvdemote)
        | Op::Pure(SaddSat | UaddSat | SsubSat | UsubSat)
        | Op::Pure(X86Pshufb | X86Pmaddubsw | X86Pmulhrsw) => node.ty.is_vector(),
        Op::Pure(Blendv) => node.ty.lane_bits() != 16,
        Op::Pure(IaddPairwise) => matches!(node.ty, I16X8 | I32X4),
        Op::Pure(FcvtFromUint) => !node.ty.is_vector(),
        Op::Pure(FcvtToSintSat) => !node.ty.is_vector() && graph.is_exact(id),
        Op::Pure(Umulhi | Smulhi | Popcnt | Bswap) => matches!(node.ty, I32 | I64),
        Op::Pure(Rotl | Rotr) => {
            matches!(node.ty, I32 | I64) && graph.as_int(node.args[1]).is_some()
        }
        _ => false,
    };
    let result = (!node.op.is_store()).then_some(node.ty);
    is_known && types.chain(result).all(has_register)
}

struct Selector<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    nest: &'a Nest,
    placement: Placement,
    function: Function,
    /// The machine block of each block. Those of its edges follow it.
    numbers: SecondaryMap<Block, usize>,
    block: Block,
    /// The block that instructions go to: that one, or a preheader.
    output: Block,
    location: SourceLoc,
    /// The latest copy of each node, and its block.
    values: SecondaryMap<Id, Option<Value>>,
    homes: SecondaryMap<Id, PackedOption<Block>>,
    /// The nodes of the current block that are not written yet.
    due: SecondaryMap<Id, bool>,
    /// What the current block has computed, of the things that several nodes may need.
    shared: FxHashMap<(Code, Args), Value>,
    /// The constants and inputs that each preheader has loaded.
    hoisted: FxHashMap<Block, Vec<(Code, Option<Address>, Value)>>,
    pool: FxHashMap<Vec<u8>, i32>,
}

/// The entry's parameter is the buffer, and the only exits are jumps, branches and returns.
pub fn select(graph: &mut Graph) -> Option<Function> {
    layout::run(graph, false);
    let (cfg, nest) = Nest::shape(graph);
    nest.note_depths(graph, &cfg);
    let mut this = Selector {
        graph,
        cfg: &cfg,
        nest: &nest,
        placement: Placer::new(graph, &cfg, &nest).place(),
        function: Function::default(),
        numbers: SecondaryMap::new(),
        block: graph.entry,
        output: graph.entry,
        location: SourceLoc::default(),
        values: SecondaryMap::new(),
        homes: SecondaryMap::new(),
        due: SecondaryMap::new(),
        shared: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        pool: FxHashMap::default(),
    };
    let mut blocks = cfg.order.clone();
    blocks.sort_by_cached_key(|&block| {
        let headers = nest.enclosing(block).map(|around| nest[around].header);
        let mut path: Vec<Block> = [block].into_iter().chain(headers).collect();
        path.reverse();
        Vec::from_iter(path.into_iter().map(|block| cfg.number(block)))
    });
    blocks.iter().for_each(|&block| this.declare(block));
    // In this order, the latest copy of a node is the one that dominates the current block.
    blocks.sort_unstable_by_key(|&block| cfg.preorder(block));
    blocks.into_iter().try_for_each(|block| this.fill(block))?;
    Some(this.function)
}

impl Selector<'_> {
    fn declare(&mut self, block: Block) {
        let graph = self.graph;
        let mut params = Vec::new();
        for &param in &graph[block].params {
            let value = self.fresh(graph[param].ty);
            self.values[param] = Some(value);
            params.push(value.register);
        }
        let around = self.nest.innermost(block).map(|around| &self.nest[around]);
        self.numbers[block] = self.function.blocks.len();
        self.function.blocks.push(machine::Block {
            params,
            is_hot: around.is_some_and(|data| data.header == block && data.is_innermost),
            ..machine::Block::default()
        });
        if graph[block].exit == Exit::Branch {
            self.function
                .blocks
                .extend([(); 2].map(|()| Default::default()));
        }
    }

    fn fill(&mut self, block: Block) -> Option<()> {
        let (graph, data) = (self.graph, &self.graph[block]);
        (self.block, self.output) = (block, block);
        self.shared.clear();
        if block == graph.entry {
            let buffer = self.function.blocks[0].params.pop()?;
            let arrives = Arg::Implicit(Operand::reg_fixed_def(buffer, RDI));
            self.emit(Code::Zero_bytes, Kind::Effect, &[arrives]);
        }
        let mut floating = std::mem::take(&mut self.placement.nodes[block]);
        floating.reverse();
        for &id in floating.iter().chain(&data.body) {
            self.due[id] = true;
        }
        let mut loads = Vec::new();
        for &id in &data.body {
            match graph[id].op {
                Op::Load(_) => loads.push(id),
                Op::Store(_) => {
                    for operand in graph.machine_operands(id) {
                        self.compute(operand)?;
                    }
                    loads.drain(..).try_for_each(|load| self.use_up(load))?;
                    self.compute(id)?;
                }
                _ => self.compute(id)?,
            }
        }
        // A counter is stepped last, so that its next value can take over its register.
        let is_late = |&id: &Id| {
            graph[graph.split_offset(id).0].op == Op::Param || data.operands.contains(&id)
        };
        let early = floating.iter().copied().filter(|id| !is_late(id));
        for id in early.chain(loads).chain(floating.iter().copied()) {
            self.compute(id)?;
        }
        self.location = data.location;
        self.exit(block);
        Some(())
    }

    /// Writes `root`, if it is still due, after whatever it needs.
    fn compute(&mut self, root: Id) -> Option<()> {
        let mut stack: SmallVec<[Id; 16]> = SmallVec::from_slice(&[root]);
        while let Some(&id) = stack.last().filter(|&&id| self.due[id]) {
            // A load goes last, so that it can become part of the instruction.
            let waiting = self.graph.machine_operands(id).filter(|&arg| self.due[arg]);
            if let Some(operand) = waiting.min_by_key(|&arg| self.graph[arg].op.memory().is_some())
            {
                stack.push(operand);
                continue;
            }
            self.location = self.graph[id].location;
            self.homes[id] = self.block.into();
            if self.graph[id].op.is_store() {
                self.store(id);
            } else if !self.is_made_on_demand(id) {
                self.values[id] = Some(self.node(id)?);
            }
            self.due[id] = false;
            stack.pop();
        }
        Some(())
    }

    /// Writes a load, and the operations that can at once use up its value.
    fn use_up(&mut self, load: Id) -> Option<()> {
        self.compute(load)?;
        let mut id = load;
        while let Some(user) = self.placement.only_user[id].expand()
            && self.graph[user].args.iter().all(|&arg| !self.due[arg])
        {
            self.compute(user)?;
            id = user;
        }
        Some(())
    }

    /// A scalar comparison is repeated where its flags are needed, and a constant is loaded anew.
    fn is_made_on_demand(&self, id: Id) -> bool {
        let node = &self.graph[id];
        match node.op {
            Op::Icmp(_) | Op::Fcmp(_) => !node.ty.is_vector(),
            Op::Pure(Opcode::Splat) => self.graph[node.args[0]].op.is_leaf(),
            op => op.is_leaf(),
        }
    }

    fn value(&mut self, id: Id) -> Value {
        match self.graph[id].op {
            _ if !self.is_made_on_demand(id) => self.values[id].expect("it is written already"),
            Op::Icmp(_) | Op::Fcmp(_) => self.truth(id),
            _ => self.invariant(id),
        }
    }

    fn operands<const N: usize>(&mut self, id: Id) -> [Value; N] {
        std::array::from_fn(|index| self.value(self.graph[id].args[index]))
    }

    /// The two operands of a commutative node. One from outside the loop comes second, where it can
    /// be read from memory if registers run out.
    fn ordered_operands(&mut self, id: Id) -> [Value; 2] {
        let (args, [a, b]) = (&self.graph[id].args, self.operands(id));
        match self.graph[args[0]].depth < self.graph[args[1]].depth {
            true => [b, a],
            false => [a, b],
        }
    }

    fn node(&mut self, id: Id) -> Option<Value> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let is_float = |ty: Type| ty.lane_type().is_float();
        match node.op {
            Op::Load(_) => Some(self.load(id)),
            Op::Pure(Opcode::Bitcast) => Some(self.bitcast(id)),
            Op::Pure(Opcode::Select) if !node.ty.is_int() => Some(self.select_by_mask(id)),
            Op::Pure(Opcode::Bitselect) if node.ty.is_vector() => Some(self.select_bits(id)),
            Op::Pure(Opcode::Splat) | Op::ExtractLane(_) | Op::InsertLane(_) => self.lane(id),
            Op::Shuffle(_) | Op::Half(_) | Op::Join => self.rearrange(id),
            Op::Pure(Opcode::VhighBits) => self.high_bits(id),
            Op::Pure(Opcode::VanyTrue) => Some(self.has_any_bit(id)),
            Op::Pure(Opcode::Blendv) => self.blend_lanes(id),
            Op::Pure(opcode @ (Opcode::Band | Opcode::Bor | Opcode::Bxor | Opcode::Bnot))
                if !node.ty.is_int() =>
            {
                Some(self.bitwise(opcode, id))
            }
            _ if is_float(node.ty) || is_float(graph[node.args[0]].ty) => self.float(id),
            _ if node.ty.is_vector() => self.vector(id),
            _ => self.integer(id),
        }
    }

    fn exit(&mut self, block: Block) {
        let (data, number) = (&self.graph[block], self.numbers[block]);
        let exit = match data.exit {
            Exit::Jump => return self.jump(number, &data.edges[0]),
            Exit::Branch => {
                // A way back comes first, or regalloc2 would take the way out for part of the loop.
                let turned = usize::from(self.cfg.leads_back(block, data.edges[1].target));
                for (index, edge) in data.edges.iter().enumerate() {
                    let middle = number + 1 + (index ^ turned);
                    self.jump(middle, edge);
                    let successors = &mut self.function.blocks[number].successors;
                    successors.push(regalloc2::Block::new(middle));
                }
                machine::Exit::Branch(self.test(data.operands[0]))
            }
            _ => machine::Exit::Return(self.value(data.operands[0]).register),
        };
        self.function.blocks[number].exit = exit;
    }

    fn jump(&mut self, from: usize, edge: &Edge) {
        let passed = edge.args.iter().map(|&arg| self.value(arg).register);
        self.function.blocks[from].passed = passed.collect();
        let target = regalloc2::Block::new(self.numbers[edge.target]);
        self.function.blocks[from].successors.push(target);
    }
}
