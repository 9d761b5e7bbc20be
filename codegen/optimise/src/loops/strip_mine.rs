//! Lets a loop whose accesses may fault be vectorised, without changing what a trap handler sees.
//!
//! A vector access that faulted would do so before the earlier iterations had made their stores.
//! But memory is protected page by page, so an access that has succeeded cannot fault again until it
//! leaves its page. The loop is strip-mined on that: after each of its iterations, an inner copy
//! without traps runs those that stay in the same pages.
//!
//! ```text
//! loop { one iteration; n = min(iterations left, iterations to a page's end); n fault-free ones }
//! ```

use cranelift_codegen::ir::Opcode::{Band, Bxor, Isub, Udiv, Umin};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::counted::Counted;
use super::{lcssa, vectorise};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::graph::{Edge, Graph, Id, LoopFacts, Op, Substitution};
use crate::scalar::tidy;
use crate::target::PAGE;

/// With longer strides or more arrays, the strips would be too short to pay.
const MAX_STRIDE: i64 = 64;
const MAX_STREAMS: usize = 24;

/// An access that may fault, and how far it moves in each iteration.
struct Stream {
    access: Id,
    stride: i64,
}

pub fn is_needed(graph: &Graph) -> bool {
    (graph.nodes()).any(|(_, node)| node.op.is_access() && node.op.may_trap())
}

/// The graph must be in LCSSA form.
pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let aliases = Aliases::new(graph, &cfg);
    nest.note_depths(graph, &cfg);
    for data in lcssa::closed_loops(graph, &nest) {
        if let Ok(mut counted) = Counted::new(graph, data)
            && let Some(streams) = streams(graph, &cfg, &mut counted)
            && would_vectorise(graph, &cfg, &aliases, data, &streams)
        {
            strip_mine(graph, &counted, &streams);
        }
    }
    tidy::run(graph);
}

/// All that may trap in the loop, if each is an access that every iteration makes, evenly spaced.
fn streams(graph: &mut Graph, cfg: &Cfg, counted: &mut Counted) -> Option<Vec<Stream>> {
    let mut streams = Vec::new();
    for &block in &counted.data.blocks {
        for access in graph[block].body.clone() {
            if !graph[access].op.may_trap() {
                continue;
            }
            let is_certain = counted.data.always_reaches(cfg, block);
            let address =
                (graph[access].op.is_access() && is_certain).then(|| graph[access].args[0])?;
            let stride = counted
                .inductions
                .affine(graph, address)?
                .stride
                .as_constant();
            let stride = stride.filter(|stride| (-MAX_STRIDE..=MAX_STRIDE).contains(stride))?;
            streams.push(Stream { access, stride });
        }
    }
    (1..=MAX_STREAMS)
        .contains(&streams.len())
        .then_some(streams)
}

fn would_vectorise(
    graph: &mut Graph,
    cfg: &Cfg,
    aliases: &Aliases,
    data: &LoopData,
    streams: &[Stream],
) -> bool {
    let ops: Vec<Op> = streams
        .iter()
        .map(|stream| graph[stream.access].op)
        .collect();
    for (stream, op) in streams.iter().zip(&ops) {
        graph[stream.access].op = op.without_fault();
    }
    let counted = Counted::new(graph, data);
    let pays = counted.is_ok_and(|mut counted| vectorise::pays(graph, cfg, aliases, &mut counted));
    for (stream, op) in streams.iter().zip(ops) {
        graph[stream.access].op = op;
    }
    pays
}

/// How many of the next iterations keep `stream` within the pages that this one has touched.
fn iterations_in_page(graph: &mut Graph, stream: &Stream) -> Id {
    let address = graph[stream.access].args[0];
    let room = if stream.stride > 0 {
        let size = i64::from(graph.accessed_type(stream.access).bytes());
        let last_byte = graph.add_imm(address, size - 1);
        let offset = graph.binary_imm(Band, last_byte, PAGE - 1);
        graph.binary_imm(Bxor, offset, PAGE - 1)
    } else {
        graph.binary_imm(Band, address, PAGE - 1)
    };
    graph.divide(Udiv, room, stream.stride.abs())
}

fn strip_mine(graph: &mut Graph, counted: &Counted, streams: &[Stream]) {
    let data = counted.data;
    let back = data.back_index(graph);
    let mut copy = Substitution::iteration(graph, data.header, &[]);
    let copies = copy.blocks(graph, &data.blocks);
    let (header, latch) = (copies[&data.header], copies[&data.latch]);
    for stream in streams {
        let access = copy.copy_of(stream.access);
        graph[access].op = graph[access].op.without_fault();
    }
    let facts = graph[data.header].hints;
    graph[data.header].hints = LoopFacts {
        is_finite: facts.is_finite,
        activation: facts.activation,
        ..LoopFacts::default()
    };

    // The outer loop counts the iterations that are left, this one included.
    graph.location = graph[data.latch].location;
    let left = graph.add_param(data.header, I64);
    graph[data.preheader].edges[0].args.push(counted.trips);
    let left = graph.add_imm(left, -1);
    let mut length = left;
    for stream in streams.iter().filter(|stream| stream.stride != 0) {
        let in_page = iterations_in_page(graph, stream);
        length = graph.binary(Umin, length, in_page);
    }
    let again = |nexts: &[Id], left: Id| {
        let mut edge = Edge::new(data.header, nexts);
        edge.args.push(left);
        edge
    };
    let (before, after) = (graph.new_block(), graph.new_block());
    graph[data.latch].edges[back] = Edge::new(before, &[]);
    let mut entry = Edge::new(header, &counted.nexts);
    entry.args.push(graph.constant(I64, 0));
    let zero = graph.constant(I64, 0);
    let has_strip = graph.icmp(IntCC::NotEqual, zero, length);
    graph[before].branch(has_strip, entry, again(&counted.nexts, left));

    let done = graph.add_param(header, I64);
    let done = graph.add_imm(done, 1);
    let (mut round, exit) = (
        graph[latch].edges[back].clone(),
        graph[latch].edges[1 - back].clone(),
    );
    let left = graph.binary(Isub, left, length);
    let resume = again(&round.args, left);
    round.args.push(done);
    let goes_on = graph.icmp(IntCC::NotEqual, done, length);
    graph[latch].branch(goes_on, round, Edge::new(after, &[]));
    let is_over = graph.icmp_imm(IntCC::Equal, left, 0);
    graph[after].branch(is_over, exit, resume);
}
