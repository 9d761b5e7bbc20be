//! The instructions that end a block, and conditional traps, which become branches.

use cranelift_codegen::ir::types::INVALID;
use cranelift_codegen::ir::{
    self, BlockArg, ExceptionTable, ExceptionTableItem, Inst, InstructionData, TrapCode,
};
use smallvec::SmallVec;

use super::Importer;
use crate::graph::{Edge, Exit, Handler, Id, Ids, Op};
use crate::hints::Callee;

impl Importer<'_, '_> {
    pub(super) fn exit(&mut self, inst: Inst, mut operands: Ids) {
        use InstructionData as Data;
        let dfg = &self.function.dfg;
        let data = dfg.insts[inst];
        let mut calls = data.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        let mut edges = SmallVec::new();
        let exit = match (data, self.site.continuation) {
            (Data::Jump { .. }, _) => Exit::Jump,
            (Data::Brif { .. }, _) => {
                operands[0] = self.graph().truth(operands[0]);
                if let Some(known) = self.graph().as_int(operands[0]) {
                    calls = &calls[usize::from(known == 0)..][..1];
                    operands.clear();
                    Exit::Jump
                } else {
                    Exit::Branch
                }
            }
            (Data::BranchTable { .. }, _) => Exit::Table,
            (Data::Trap { code, .. }, _) => Exit::Trap(code),
            (Data::TryCall { exception, .. } | Data::TryCallIndirect { exception, .. }, _) => {
                self.try_call(inst, exception, &mut operands)
            }
            (Data::Call { .. } | Data::CallIndirect { .. }, _) => {
                Exit::TailCall(self.call_target(inst))
            }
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

    /// Appends the call, and leaves the handlers' contexts in `operands`.
    fn try_call(&mut self, inst: Inst, table: ExceptionTable, operands: &mut Ids) -> Exit {
        let mut args = std::mem::take(operands);
        self.add_stack_map(inst, &mut args);
        let target = self.call_target(inst);
        self.append(Op::Call(target, Callee::Unknown), INVALID, &args);
        let handler = |item| match item {
            ExceptionTableItem::Tag(tag, _) => Handler::Tag(tag),
            ExceptionTableItem::Default(_) => Handler::Default,
            ExceptionTableItem::Context(value) => {
                operands.push(self.value(value));
                Handler::Context
            }
        };
        let items = self.function.dfg.exception_tables[table].items();
        let handlers = items.map(handler).collect();
        self.graph().handlers.push(handlers);
        Exit::Unwind(self.graph().handlers.len() as u32 - 1)
    }

    /// An edge that brings a `try_call`'s results or payloads gets a landing block to define them.
    fn edge(&mut self, call: ir::BlockCall) -> Edge {
        let lists = &self.function.dfg.value_lists;
        let target = self.block(call.block(lists));
        let mut landed = Vec::new();
        let mut edge = Edge::new(target, &[]);
        for (position, arg) in call.args(lists).enumerate() {
            let op = match arg {
                BlockArg::Value(value) => {
                    edge.args.push(self.value(value));
                    continue;
                }
                BlockArg::TryCallRet(index) => Op::Returned(index),
                BlockArg::TryCallExn(index) => Op::Thrown(index),
            };
            let graph = self.graph();
            let node = graph.pinned(op, graph[graph[target].params[position]].ty, &[]);
            landed.push(node);
            edge.args.push(node);
        }
        if landed.is_empty() {
            return edge;
        }
        let landing = self.graph().block_following(edge);
        self.graph()[landing].body = landed;
        Edge::new(landing, &[])
    }

    /// `trapnz` if `when_set`, and otherwise `trapz`. As a branch, it is a test like any other.
    pub(super) fn trap_if(&mut self, tested: Id, when_set: bool, code: TrapCode) {
        let graph = &mut self.shared.graph;
        let (failure, rest) = (graph.new_block(), graph.new_block());
        (graph[failure].exit, graph[failure].cold) = (Exit::Trap(code), true);
        graph[rest].cold = graph[self.current].cold;
        let (condition, location) = (graph.truth(tested), graph.location);
        let block = &mut graph[self.current];
        block.branch(condition, Edge::new(failure, &[]), Edge::new(rest, &[]));
        block.location = location;
        if !when_set {
            block.edges.swap(0, 1);
        }
        self.current = rest;
    }
}
