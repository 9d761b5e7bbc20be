//! Terminators, and what they share with calls.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, BlockArg, BlockCall, ExceptionTableData, ExceptionTableItem, Inst, InstBuilder,
    JumpTableData, SigRef, UserStackMapEntry,
};
use smallvec::SmallVec;

use super::{Exporter, Values};
use crate::analysis::cfg::Flow;
use crate::graph::{Block, CallTarget, Edge, Exit, Graph, Handler, Id, Op};

/// Whether `block` only traps, and can be written as a `trapz` or `trapnz` in the block before.
pub fn is_conditional_trap(graph: &Graph, flow: &Flow, block: Block) -> bool {
    let only_traps = |edge: &Edge| {
        let data = &graph[edge.target];
        matches!(data.exit, Exit::Trap(_)) && data.pinned().next().is_none()
    };
    let [source] = *flow.predecessors(block) else {
        return false;
    };
    let from = &graph[source.block];
    from.exit == Exit::Branch && from.edges.iter().position(only_traps) == Some(source.index)
}

impl Exporter<'_> {
    pub(super) fn exit(&mut self, block: Block) {
        let data = &self.graph[block];
        let is_left_out = |edge: &Edge| self.blocks[edge.target].is_none();
        if let Some(index) = data.edges.iter().position(is_left_out) {
            return self.conditional_trap(block, index);
        }
        let edges: SmallVec<[_; 2]> = data.edges.iter().map(|edge| self.edge(edge)).collect();
        let operands = self.values(&data.operands);
        match data.exit {
            Exit::Jump => self.cursor.ins().jump(edges[0].0, &edges[0].1),
            Exit::Branch => {
                let ((taken, taken_args), (other, other_args)) = (&edges[0], &edges[1]);
                (self.cursor.ins()).brif(operands[0], *taken, taken_args, *other, other_args)
            }
            Exit::Table => {
                let calls = self.block_calls(&edges);
                let table = JumpTableData::new(calls[0], &calls[1..]);
                let table = self.cursor.func.create_jump_table(table);
                self.cursor.ins().br_table(operands[0], table)
            }
            Exit::Return => self.cursor.ins().return_(&operands),
            Exit::Trap(code) => self.cursor.ins().trap(code),
            Exit::TailCall(CallTarget::Direct(callee)) => {
                self.cursor.ins().return_call(callee, &operands)
            }
            Exit::TailCall(CallTarget::Indirect(signature)) => {
                (self.cursor.ins()).return_call_indirect(signature, operands[0], &operands[1..])
            }
            Exit::Unwind(handlers) => {
                let call = *data.body.last().expect("the call ends the block");
                let calls = self.block_calls(&edges);
                self.try_call(
                    call,
                    &self.graph.handlers[handlers as usize],
                    &calls,
                    &operands,
                )
            }
        };
    }

    fn conditional_trap(&mut self, block: Block, trapping: usize) {
        let data = &self.graph[block];
        let failure = &self.graph[data.edges[trapping].target];
        let Exit::Trap(code) = failure.exit else {
            unreachable!("only a block that traps is left out");
        };
        let condition = &self.graph[data.operands[0]];
        let (tested, when_set) = match (condition.op, &condition.args[..]) {
            (Op::Icmp(cc @ (IntCC::Equal | IntCC::NotEqual)), &[value, zero])
                if self.graph.as_int(zero) == Some(0) =>
            {
                (value, (trapping == 0) == (cc == IntCC::NotEqual))
            }
            _ => (data.operands[0], trapping == 0),
        };
        let tested = self.value(tested);
        self.locate(failure.location);
        match when_set {
            true => self.cursor.ins().trapnz(tested, code),
            false => self.cursor.ins().trapz(tested, code),
        };
        let (target, args) = self.edge(&data.edges[1 - trapping]);
        self.cursor.ins().jump(target, &args);
    }

    fn edge(&mut self, edge: &Edge) -> (ir::Block, SmallVec<[BlockArg; 4]>) {
        let graph = self.graph;
        let landed = graph.landed(edge.target).map(|id| match graph[id].op {
            Op::Returned(index) => BlockArg::TryCallRet(index),
            Op::Thrown(index) => BlockArg::TryCallExn(index),
            op => unreachable!("{op:?} does not land"),
        });
        let args = edge.args.iter().map(|&arg| self.value(arg).into());
        let args = args.chain(landed).collect();
        (self.blocks[edge.target].unwrap(), args)
    }

    fn block_calls(&mut self, edges: &[(ir::Block, SmallVec<[BlockArg; 4]>)]) -> Vec<BlockCall> {
        let dfg = &mut self.cursor.func.dfg;
        (edges.iter().map(|(to, args)| dfg.block_call(*to, args))).collect()
    }

    fn try_call(
        &mut self,
        call: Id,
        handlers: &[Handler],
        edges: &[BlockCall],
        contexts: &[ir::Value],
    ) -> Inst {
        let node = &self.graph[call];
        let Op::Call(target, _) = node.op else {
            unreachable!("the verifier finds a call here");
        };
        let normal = edges[edges.len() - 1];
        let (mut edges, mut contexts) = (edges.iter().copied(), contexts.iter().copied());
        let items = handlers.iter().filter_map(|handler| match *handler {
            Handler::Tag(tag) => edges.next().map(|edge| ExceptionTableItem::Tag(tag, edge)),
            Handler::Default => edges.next().map(ExceptionTableItem::Default),
            Handler::Context => contexts.next().map(ExceptionTableItem::Context),
        });
        let table = ExceptionTableData::new(self.signature(target), normal, items);
        let table = self.cursor.func.dfg.exception_tables.push(table);
        let args = self.call_arguments(target, &node.args);
        self.locate(node.location);
        let inst = match target {
            CallTarget::Direct(callee) => self.cursor.ins().try_call(callee, &args, table),
            CallTarget::Indirect(_) => {
                self.cursor
                    .ins()
                    .try_call_indirect(args[0], &args[1..], table)
            }
        };
        self.add_stack_map(inst, &node.args[args.len()..]);
        inst
    }

    fn signature(&self, target: CallTarget) -> SigRef {
        match target {
            CallTarget::Direct(callee) => self.cursor.func.dfg.ext_funcs[callee].signature,
            CallTarget::Indirect(signature) => signature,
        }
    }

    /// The values of a call's `operands`, but for its stack map.
    pub(super) fn call_arguments(&mut self, target: CallTarget, operands: &[Id]) -> Values {
        let params = &self.cursor.func.dfg.signatures[self.signature(target)].params;
        let count = params.len() + usize::from(matches!(target, CallTarget::Indirect(_)));
        self.values(&operands[..count])
    }

    pub(super) fn add_stack_map(&mut self, call: Inst, addresses: &[Id]) {
        for address in addresses {
            let (base, offset) = self.graph.split_offset(*address);
            let Op::Slot(slot) = self.graph[base].op else {
                unreachable!("a stack map names slots");
            };
            let entry = UserStackMapEntry {
                ty: self.graph.references[address],
                slot: self.slot(slot),
                offset: offset as u32,
            };
            (self.cursor.func.dfg).append_user_stack_map_entry(call, entry);
        }
    }
}
