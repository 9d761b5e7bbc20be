//! Each test damages a sound graph in one way.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Function, Opcode};

use super::{Form, verify};
use crate::graph::{Block, Edge, Graph, Id, Memory, Op};
use crate::hints::Assume;
use crate::loops::lcssa;
use crate::target::Target;

/// A loop that follows a chain of pointers, and a block that returns the last.
struct Chase {
    graph: Graph,
    header: Block,
    after: Block,
    load: Id,
}

fn chase() -> Chase {
    let mut function = Function::new();
    function.signature.returns.push(AbiParam::new(I64));
    let mut graph = Graph::new(&function, Target::AARCH64, Assume::empty(), true);
    let (entry, header, after) = (graph.entry, graph.new_block(), graph.new_block());
    let (first, current) = (graph.add_param(entry, I64), graph.add_param(header, I64));
    let load = graph.append(header, Op::Load(Memory::default()), I64, &[current]);
    let goes_on = graph.truth(load);
    graph[entry].jump(Edge::new(header, &[first]));
    graph[header].branch(goes_on, Edge::new(header, &[load]), Edge::new(after, &[]));
    graph[after].operands.push(current);
    Chase {
        graph,
        header,
        after,
        load,
    }
}

fn fault(form: Form, damage: impl FnOnce(&mut Chase)) -> String {
    let mut chase = chase();
    assert_eq!(verify(&chase.graph, Form::all() - Form::LCSSA), Ok(()));
    damage(&mut chase);
    verify(&chase.graph, form).expect_err("the damage is found")
}

#[test]
fn a_use_must_follow_its_definition() {
    let early = fault(Form::empty(), |Chase { graph, load, .. }| {
        let (entry, sum) = (graph.entry, graph.add_imm(*load, 8));
        graph[entry].edges[0].args[0] = sum;
    });
    assert!(early.contains("does not dominate"), "{early}");
    let lost = fault(Form::empty(), |chase| {
        chase.graph[chase.header].body.clear()
    });
    assert!(lost.contains("is in no block"), "{lost}");
}

#[test]
fn types_must_agree() {
    let on_edge = fault(Form::empty(), |chase| {
        chase.graph.add_param(chase.after, I32);
    });
    assert!(on_edge.contains("do not fit"), "{on_edge}");
    let in_sum = fault(
        Form::empty(),
        |Chase {
             graph, load, after, ..
         }| {
            let narrow = graph.unary(Opcode::Ireduce, I32, *load);
            graph[*after].operands[0] = graph.add(*load, narrow);
        },
    );
    assert!(in_sum.contains("wrong types"), "{in_sum}");
}

#[test]
fn a_promised_form_must_hold() {
    let pending = fault(Form::TIDY, |Chase { graph, load, .. }| {
        let zero = graph.constant(I64, 0);
        graph.replace(*load, zero);
    });
    assert!(pending.contains("TIDY"), "{pending}");
    assert!(fault(Form::LCSSA, |_| {}).contains("from inside a loop"));

    let mut graph = chase().graph;
    lcssa::run(&mut graph);
    assert_eq!(verify(&graph, Form::all()), Ok(()));
}
