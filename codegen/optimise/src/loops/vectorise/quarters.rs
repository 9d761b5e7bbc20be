//! Saves the shuffles that cross the halves of a 256-bit vector, where records have two fields.
//!
//! Taking every other lane is a shuffle within the halves, and then a swap of the middle quarters.
//! Interleaving is the reverse. Arithmetic does not care about the order of its lanes, so the swap is
//! put off until after it, where it often meets its inverse.

use cranelift_codegen::ir::{Opcode, Type};

use crate::graph::{Graph, Id, Ids, Op};

/// The words of a vector whose middle quarters are swapped.
const SWAPPED: [u8; 8] = [0, 1, 4, 5, 2, 3, 6, 7];

pub fn swap(graph: &mut Graph, vector: Id) -> Id {
    let swapped =
        |graph: &mut Graph| graph.shuffle_words(graph[vector].ty, vector, vector, &SWAPPED);
    before_swap(graph, vector).unwrap_or_else(|| swapped(graph))
}

/// The vector of which `vector` is the swap, if it is one.
pub fn before_swap(graph: &mut Graph, vector: Id) -> Option<Id> {
    let bytes = graph.as_unary(Opcode::Bitcast, vector).unwrap_or(vector);
    let Op::Shuffle(mask) = graph[bytes].op else {
        return None;
    };
    let expected = SWAPPED.iter().flat_map(|word| word * 4..word * 4 + 4);
    let is_swap = expected.eq(graph.output.dfg.immediates[mask].iter().copied());
    is_swap.then(|| graph.bitcast(graph[vector].ty, graph[bytes].args[0]))
}

/// The lane of a vector of type `ty` that the swap exchanges with `lane`.
pub fn partner(ty: Type, lane: u32) -> u32 {
    let quarter = ty.lane_count() / 4;
    [0, 2, 1, 3][(lane / quarter) as usize] * quarter + lane % quarter
}

/// The operands of a lanewise operation before their swap, if all that differ by lane are swapped.
pub fn before_swaps(graph: &mut Graph, args: &[Id]) -> Option<Ids> {
    let unswapped = |&arg: &Id| match graph[arg].op {
        Op::Pure(Opcode::Splat) => Some(arg),
        _ => before_swap(graph, arg),
    };
    let before: Ids = args.iter().map(unswapped).collect::<Option<_>>()?;
    (before[..] != *args).then_some(before)
}

/// As [`Graph::shuffle_words`], but with the swap as a step of its own if that leaves the rest
/// within the halves.
pub fn shuffle_words(graph: &mut Graph, ty: Type, a: Id, b: Id, words: &[u8]) -> Id {
    let stays = |words: &[u8]| (0..).zip(words).all(|(at, word)| at / 4 == word % 8 / 4);
    if words.len() == SWAPPED.len() && !stays(words) {
        let first = SWAPPED.map(|at| words[usize::from(at)]);
        if stays(&first) && a != b {
            let within = graph.shuffle_words(ty, a, b, &first);
            return swap(graph, within);
        }
    }
    graph.shuffle_words(ty, a, b, words)
}
