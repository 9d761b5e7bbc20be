//! Composes a jump table with the constant array that its index is loaded from.
//!
//! `goto *labels[opcode]` looks up a label's number, and then that number's address. Afterwards the
//! opcode itself indexes the table.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::{I32, I64};

use crate::analysis::cfg::Flow;
use crate::graph::{Block, Graph, Id, Op};

/// `array[index]`, whose elements have 8 bytes.
#[derive(Clone, Copy)]
struct Element {
    array: Id,
    index: Id,
}

/// Returns whether it changed the table that ends `block`. The graph then needs tidying.
pub fn compose(graph: &mut Graph, flow: &Flow, block: Block) -> bool {
    let (operand, sources) = (graph[block].operands[0], flow.predecessors(block));
    let position = graph[block].params.iter().position(|&it| it == operand);
    let numbers: Vec<Id> = match position {
        Some(position) => (sources.iter())
            .map(|from| graph[from.block].edges[from.index].args[position])
            .collect(),
        None => vec![operand],
    };
    let Some((contents, indices)) = indices(graph, &numbers) else {
        return false;
    };
    graph[block].operands[0] = match position {
        Some(_) => {
            for (from, index) in sources.iter().zip(indices) {
                graph[from.block].edges[from.index].args.push(index);
            }
            graph.add_param(block, I32)
        }
        None => indices[0],
    };
    let old = std::mem::take(&mut graph[block].edges);
    let edge = |&number: &u32| old[1..].get(number as usize).unwrap_or(&old[0]).clone();
    graph[block].edges = [old[0].clone()]
        .into_iter()
        .chain(contents.iter().map(edge))
        .collect();
    true
}

/// The one array that all `numbers` are elements of, and where each stands in it.
fn indices(graph: &mut Graph, numbers: &[Id]) -> Option<(Vec<u32>, Vec<Id>)> {
    let array = numbers.iter().find_map(|&id| element(graph, id))?.array;
    let Op::Symbol(symbol) = graph[array].op else {
        return None;
    };
    let (elements, _) = graph.contents[symbol].as_ref()?.as_chunks();
    let low_half = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes) as u32;
    let contents: Vec<u32> = elements.iter().map(low_half).collect();
    let index = |&number: &Id| {
        graph.location = graph[number].location;
        if let Some(known) = graph.as_int(number) {
            let position = contents.iter().position(|&it| it == known as u32)?;
            return Some(graph.constant(I32, position as i64));
        }
        let element = element(graph, number).filter(|it| it.array == array)?;
        Some(graph.unary(Opcode::Ireduce, I32, element.index))
    };
    let indices = numbers.iter().map(index).collect::<Option<_>>()?;
    Some((contents, indices))
}

fn element(graph: &Graph, number: Id) -> Option<Element> {
    let load = &graph[graph.as_unary(Opcode::Ireduce, number)?];
    let is_plain = matches!(load.op, Op::Load(_)) && load.op.is_plain_access() && load.ty == I64;
    let address = is_plain.then(|| load.args[0])?;
    let (array, offset) = graph.as_binary(Opcode::Iadd, address)?;
    let (index, shift) = graph.as_binary_imm(Opcode::Ishl, offset)?;
    (shift == 3 && graph.moved_pointer(address).is_some()).then_some(Element { array, index })
}
