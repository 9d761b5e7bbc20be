//! Compiles the code behind each [`Op::HasLeaf`], and puts a call in its place.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64, INVALID};
use cranelift_codegen::ir::{StackSlot, StackSlotData, StackSlotKind, Type};

use super::link::{self, Symbol, Verdict};
use super::region::{self, Interface};
use super::{Leaf, compile};
use crate::analysis::cfg::{Cfg, Flow};
use crate::graph::{Block, CallTarget, Edge, Exit, Graph, Id, Memory, Op};
use crate::hints::Callee;
use crate::scalar::tidy;

pub fn outline(graph: &mut Graph) -> Vec<Leaf> {
    let mut guards = Flow::new(graph).order;
    guards.retain(|&block| {
        graph[block].exit == Exit::Branch && graph[graph[block].operands[0]].op == Op::HasLeaf
    });
    let entries: Vec<Block> = (guards.iter().map(|&guard| graph.split_edge(guard, 0))).collect();
    let (cfg, wide) = (Cfg::new(graph), region::wide_values(graph));
    let empty = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 4);
    let buffer = graph.slots.push(empty);
    let mut leaves = Vec::new();
    for (guard, entry) in guards.into_iter().zip(entries) {
        let later = cfg.order[cfg.number(entry)..].iter().copied();
        let blocks: Vec<Block> = later.filter(|&block| cfg.dominates(entry, block)).collect();
        let compiled = region::extract(graph, &blocks, &wide)
            .and_then(|(body, interface)| Some((compile(body)?, interface)));
        graph.location = graph[guard].location;
        let Some((mut leaf, interface)) = compiled else {
            let original = graph[guard].edges[1].clone();
            graph[guard].jump(original);
            continue;
        };
        call(graph, entry, leaves.len(), &interface, buffer);
        leaf.is_dispatched = !graph.target.has_avx2;
        match leaf.is_dispatched {
            true => dispatch(graph, guard),
            false => graph[guard].jump(Edge::new(entry, &[])),
        }
        leaves.push(leaf);
    }
    tidy::run(graph);
    leaves
}

/// Ends `block` with a call of the leaf, and with what follows from its result.
fn call(graph: &mut Graph, mut block: Block, leaf: usize, interface: &Interface, slot: StackSlot) {
    let size = &mut graph.slots[slot].size;
    *size = interface.buffer_size.max(*size);
    let buffer = graph.node(Op::Slot(slot), I64, &[]);
    for &(value, offset) in &interface.inputs {
        let address = graph.add_imm(buffer, offset.into());
        graph.perform(block, Op::Store(Memory::default()), &[address, value]);
    }
    let outcome = call_symbol(graph, block, Symbol::Leaf(leaf), I32, buffer);
    for (number, &continuation) in interface.continuations.iter().enumerate().rev() {
        let landing = graph.new_block();
        let mut onward = Edge::new(continuation, &[]);
        for (ty, offset) in region::results(graph, continuation) {
            let address = graph.add_imm(buffer, offset.into());
            let result = graph.append(landing, Op::Load(Memory::default()), ty, &[address]);
            onward.args.push(result);
        }
        graph[landing].cold = graph[continuation].cold;
        graph[landing].jump(onward);
        if number == 0 {
            return graph[block].jump(Edge::new(landing, &[]));
        }
        let is_taken = graph.icmp_imm(IntCC::Equal, outcome, number as i64);
        let next = graph.new_block();
        graph[block].branch(is_taken, Edge::new(landing, &[]), Edge::new(next, &[]));
        block = next;
    }
    // The nest never ends.
    graph[block].jump(Edge::new(block, &[]));
}

fn call_symbol(graph: &mut Graph, block: Block, symbol: Symbol, ty: Type, argument: Id) -> Id {
    let target = CallTarget::Direct(link::import_function(&mut graph.output, symbol));
    graph.append(block, Op::Call(target, Callee::Unknown), ty, &[argument])
}

/// Has `guard` branch on the verdict, which the first guard to run gets from the probe. Threads that
/// race for that all store the same byte.
fn dispatch(graph: &mut Graph, guard: Block) {
    let [leaf, original] = [0, 1].map(|index| graph[guard].edges[index].clone());
    let symbol = link::import_verdict(&mut graph.output);
    let address = graph.node(Op::Symbol(symbol), I64, &[]);
    let verdict = graph.append(guard, Op::Load(Memory::default()), I8, &[address]);
    let is = |graph: &mut Graph, value: Id, verdict: Verdict| {
        graph.icmp_imm(IntCC::Equal, value, verdict as i64)
    };
    let (doubt, ask) = (graph.new_block(), graph.new_block());
    graph[ask].cold = true;
    let is_able = is(graph, verdict, Verdict::Able);
    graph[guard].branch(is_able, leaf.clone(), Edge::new(doubt, &[]));
    let is_unable = is(graph, verdict, Verdict::Unable);
    graph[doubt].branch(is_unable, original.clone(), Edge::new(ask, &[]));
    call_symbol(graph, ask, Symbol::Probe, INVALID, address);
    let answer = graph.append(ask, Op::Load(Memory::default()), I8, &[address]);
    let is_able = is(graph, answer, Verdict::Able);
    graph[ask].branch(is_able, leaf, original);
}
