//! Widening dot products: 32-bit sums of 8-bit or 16-bit values, or of their products.
//!
//! One instruction multiplies 16-bit lanes and adds neighbouring products. That moves terms from
//! one lane to another, which does not matter to a sum of all lanes.

use cranelift_codegen::ir::Opcode::*;
use cranelift_codegen::ir::types::{I8, I16, I32};

use super::lockstep::Lockstep;
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Ids, Op};

/// Vectors whose lanes come to the same as those of `sum`, the next value of the reduction `param`.
pub fn partial_sums(group: &mut Lockstep, param: Id, sum: Id) -> Option<Ids> {
    let mut chain = Variance::of([param]);
    let (mut rest, mut terms) = (sum, Vec::new());
    while let Some((a, b)) =
        (group.graph.as_binary(Iadd, rest)).filter(|_| group.graph[sum].ty == I32)
    {
        let (before, term) = if chain.varies(group.graph, a) {
            (a, b)
        } else {
            (b, a)
        };
        terms.push(term);
        rest = before;
    }
    let mut parts = group.vector(rest)?;
    while let Some(term) = terms.pop() {
        let ty = group.graph[parts[0]].ty;
        let paired = pairs(group, term).filter(|pairs| group.graph[pairs[0]].ty == ty);
        for (part, addend) in parts.iter_mut().zip(paired.or_else(|| group.vector(term))?) {
            *part = group.graph.add(*part, addend);
        }
    }
    Some(parts)
}

/// The sums of each two neighbouring lanes of `term`.
fn pairs(group: &mut Lockstep, term: Id) -> Option<Ids> {
    let ty = group.vector_type(I16)?.merge_lanes()?;
    let one = group.graph.constant(I32, 1);
    let (a, b) = group.graph.as_binary(Imul, term).unwrap_or((term, one));
    let (a, b) = (as_short(group.graph, a)?, as_short(group.graph, b)?);
    let operands = group.vector(a)?.into_iter().zip(group.vector(b)?);
    Some(
        operands
            .map(|(a, b)| group.like(term, Op::DotPairs, ty, &[a, b]))
            .collect(),
    )
}

/// `id` computed in 16 bits, if it always fits them as a signed number.
fn as_short(graph: &mut Graph, id: Id) -> Option<Id> {
    if let Some(short) = graph
        .as_unary(Sextend, id)
        .filter(|&it| graph[it].ty == I16)
    {
        return Some(short);
    } else if let Some(value) = graph.as_int(id) {
        return i16::try_from(value)
            .is_ok()
            .then(|| graph.constant(I16, value));
    }
    let inside = graph.as_unary(Iabs, id).unwrap_or(id);
    let short = match (graph[inside].op, &graph[inside].args[..]) {
        (Op::Pure(opcode @ (Iadd | Isub)), &[a, b]) => {
            let (a, b) = (as_byte(graph, a)?, as_byte(graph, b)?);
            graph.binary(opcode, a, b)
        }
        _ => as_byte(graph, inside)?,
    };
    Some(if inside == id {
        short
    } else {
        graph.unary(Iabs, I16, short)
    })
}

/// `id` in 16 bits, if it is no greater in magnitude than a byte can be.
fn as_byte(graph: &mut Graph, id: Id) -> Option<Id> {
    match (graph.as_extension(id), graph.as_int(id)) {
        (Some((extension, byte)), _) if graph[byte].ty == I8 => {
            Some(graph.unary(extension, I16, byte))
        }
        (_, Some(value @ -256..=256)) => Some(graph.constant(I16, value)),
        _ => None,
    }
}
