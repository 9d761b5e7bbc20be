//! Checks that a graph is well formed, and has the forms that the passes so far have promised.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Opcode, Type};
use rustc_hash::FxHashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::nest::Nest;
use crate::analysis::variance::Variance;
use crate::graph::{Block, Exit, Graph, Handler, Id, Op};
use crate::loops::lcssa;

bitflags::bitflags! {
    /// What holds of a graph at some point of the pipeline.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Form: u8 {
        /// No replacement is pending, and no variable is left.
        const TIDY = 1;
        /// The markers of `restrict` pointers have become scopes.
        const SCOPED = 1 << 1;
        /// The markers of accumulators have become flags on parameters.
        const REDUCTIONS = 1 << 2;
        /// See [`lcssa`].
        const LCSSA = 1 << 3;
        /// No domain check is left, and no code that waits to become a leaf.
        const LOWERED = 1 << 4;
        /// Addresses still show which object they point into. Only the order of the steps tells.
        const PROVENANCE = 1 << 5;
        /// No division relies on a load to keep it behind its guard. Only the order tells.
        const GUARDED = 1 << 6;
    }
}

type Outcome = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($fault:tt)*) => {
        if !$holds {
            return Err(format!($($fault)*));
        }
    };
}

/// Where a value exists from: a block, and how many nodes of its body come first.
type Point = (Block, usize);

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: Cfg,
    form: Form,
    /// For a floating node, the point of its latest operand.
    defined: SecondaryMap<Id, Option<Point>>,
}

/// The first fault of `graph`, in words.
pub fn verify(graph: &Graph, form: Form) -> Outcome {
    let mut verifier = Verifier {
        graph,
        cfg: Cfg::new(graph),
        form,
        defined: SecondaryMap::new(),
    };
    let entries = verifier.cfg.predecessors(graph.entry);
    ensure!(entries.is_empty(), "an edge leads to the entry");
    verifier.define_pinned()?;
    verifier.define_floating()?;
    for &block in &verifier.cfg.order {
        let checked = verifier.body(block).and_then(|()| verifier.exit(block));
        checked.map_err(|fault| format!("{block}: {fault}"))?;
    }
    match form.contains(Form::LCSSA) {
        true => verifier.closed_loops(),
        false => Ok(()),
    }
}

impl Verifier<'_> {
    fn define_pinned(&mut self) -> Outcome {
        let graph = self.graph;
        for &block in &self.cfg.order {
            let params = graph[block].params.iter().map(|&id| (id, 0));
            for (id, position) in params.chain(graph[block].body.iter().copied().zip(1..)) {
                let op = graph[id].op;
                ensure!(!op.floats(), "{id} floats, but is in {block}");
                ensure!(
                    (op == Op::Param) == (position == 0),
                    "{id} is in the wrong list"
                );
                ensure!(self.defined[id].is_none(), "{id} is in two places");
                self.defined[id] = Some((block, position));
                let forbidden = match op {
                    _ if graph.is_replaced(id) => Form::TIDY,
                    Op::Get(_) | Op::Set(_) => Form::TIDY,
                    Op::Restrict(_) => Form::SCOPED,
                    Op::Accumulator => Form::REDUCTIONS,
                    Op::DomainCheck(_) | Op::HasLeaf => Form::LOWERED,
                    _ => Form::empty(),
                };
                ensure!(
                    !self.form.intersects(forbidden),
                    "{id} breaks {forbidden:?}"
                );
            }
        }
        Ok(())
    }

    fn define_floating(&mut self) -> Outcome {
        let graph = self.graph;
        for id in graph.used_nodes(&self.cfg.order) {
            if !graph[id].op.floats() {
                ensure!(
                    self.defined[id].is_some(),
                    "{id} is used, but is in no block"
                );
                continue;
            }
            let mut latest = (graph.entry, 0);
            for &arg in &graph[id].args {
                let point = self.defined[arg].filter(|_| arg < id);
                let point = point.ok_or_else(|| format!("{id} is older than {arg}"))?;
                if self.precedes(latest, point) {
                    latest = point;
                }
                ensure!(
                    self.precedes(point, latest),
                    "no block has all operands of {id}"
                );
            }
            ensure!(has_right_types(graph, id), "{id} has the wrong types");
            self.defined[id] = Some(latest);
        }
        Ok(())
    }

    /// Whether every path to `later` passes `earlier`.
    fn precedes(&self, earlier: Point, later: Point) -> bool {
        match earlier.0 == later.0 {
            true => earlier.1 <= later.1,
            false => self.cfg.dominates(earlier.0, later.0),
        }
    }

    fn available(&self, value: Id, at: Point) -> Outcome {
        let dominates = self.defined[value].is_some_and(|point| self.precedes(point, at));
        ensure!(dominates, "{value} does not dominate its use");
        Ok(())
    }

    fn body(&self, block: Block) -> Outcome {
        let (graph, body) = (self.graph, &self.graph[block].body);
        let landed = graph.landed(block).count();
        for (position, &id) in body.iter().enumerate() {
            let node = &graph[id];
            for &arg in &node.args {
                self.available(arg, (block, position))?;
            }
            ensure!(has_right_types(graph, id), "{id} has the wrong types");
            let is_in_place = match node.op {
                Op::Returned(_) | Op::Thrown(_) => position < landed,
                Op::Result(_) => body[..position].last().is_some_and(|&before| {
                    before == node.args[0] || graph[before].args == node.args
                }),
                _ => true,
            };
            ensure!(is_in_place, "{id} has left the instruction that defines it");
        }
        let follows_call = matches!(self.cfg.predecessors(block), [only]
            if matches!(graph[only.block].exit, Exit::Unwind(_)));
        ensure!(landed == 0 || follows_call, "only a try_call may lead here");
        Ok(())
    }

    fn exit(&self, block: Block) -> Outcome {
        let (graph, data) = (self.graph, &self.graph[block]);
        for value in data.exit_values() {
            self.available(value, (block, data.body.len()))?;
        }
        let types = |ids: &[Id]| ids.iter().map(|&id| graph[id].ty).collect::<Vec<_>>();
        for edge in &data.edges {
            let agrees = types(&edge.args) == types(&graph[edge.target].params);
            ensure!(agrees, "the arguments for {} do not fit", edge.target);
        }
        let (operands, edges) = (types(&data.operands), data.edges.len());
        let has_right_shape = match data.exit {
            Exit::Jump => operands.is_empty() && edges == 1,
            Exit::Branch => operands == [I8] && edges == 2,
            Exit::Table => operands == [I32] && edges > 0,
            Exit::Return => {
                let results = graph.output.signature.returns.iter();
                results.map(|result| result.value_type).eq(operands) && edges == 0
            }
            Exit::Trap(_) => operands.is_empty() && edges == 0,
            Exit::TailCall(_) => edges == 0,
            Exit::Unwind(handlers) => {
                let handlers = &graph.handlers[handlers as usize];
                let contexts = handlers
                    .iter()
                    .filter(|item| matches!(item, Handler::Context));
                data.body.last().is_some_and(|&id| graph[id].op.is_call())
                    && contexts.count() == operands.len()
                    && edges + operands.len() == handlers.len() + 1
            }
        };
        ensure!(has_right_shape, "its exit has the wrong shape");
        Ok(())
    }

    fn closed_loops(&self) -> Outcome {
        let graph = self.graph;
        let nest = Nest::find(graph, &self.cfg);
        let loops = lcssa::closed_loops(graph, &nest);
        let inside: FxHashSet<Block> = loops.iter().flat_map(|data| data.blocks.clone()).collect();
        let blocks: Vec<Block> = inside.iter().copied().collect();
        let mut members = Variance::in_blocks(graph, &blocks);
        for &block in self
            .cfg
            .order
            .iter()
            .filter(|block| !inside.contains(block))
        {
            for root in graph.roots(block) {
                ensure!(
                    !members.varies(graph, root),
                    "{block} uses {root} from inside a loop"
                );
            }
        }
        Ok(())
    }
}

/// What Cranelift's verifier would find only after export, with no pass to blame.
fn has_right_types(graph: &Graph, id: Id) -> bool {
    use Opcode::*;
    let node = &graph[id];
    let args: Vec<Type> = node.args.iter().map(|&arg| graph[arg].ty).collect();
    let all_like_result = |types: &[Type]| types.iter().all(|&ty| ty == node.ty);
    match (node.op, &args[..]) {
        (Op::Load(_), [address]) => *address == I64 && !node.ty.is_invalid(),
        (Op::Store(_), [address, value]) => *address == I64 && !value.is_invalid(),
        (Op::Load(_), [I64, mask]) => *mask == node.ty.as_int(),
        (Op::Store(_), [I64, value, mask]) => *mask == value.as_int(),
        (Op::Half(_), [whole]) => node.ty.by(2) == Some(*whole),
        (Op::Join, [low, high]) => low == high && low.by(2) == Some(node.ty),
        (Op::DotPairs, [a, b]) => a == b && a.merge_lanes() == Some(node.ty),
        (Op::Icmp(_) | Op::Fcmp(_), [a, b]) => a == b && node.ty == a.as_truthy(),
        (Op::Load(_) | Op::Store(_) | Op::Icmp(_) | Op::Fcmp(_), _) => false,
        (Op::Pure(Select), [condition, arms @ ..]) => *condition == I8 && all_like_result(arms),
        (Op::Pure(Ishl | Ushr | Sshr | Rotl | Rotr), [value, amount]) => {
            *value == node.ty && (amount.is_int() || amount == value)
        }
        (Op::Pure(Sextend | Uextend | Fpromote), [from]) => from.bits() < node.ty.bits(),
        (Op::Pure(Ireduce | Fdemote), [from]) => from.bits() > node.ty.bits(),
        (Op::Pure(Bitcast), [from]) => from.bits() == node.ty.bits(),
        (Op::Pure(Splat), [lane]) => *lane == node.ty.lane_type(),
        (Op::ExtractLane(_), [vector]) => vector.lane_type() == node.ty,
        (Op::InsertLane(_), [vector, lane]) => *vector == node.ty && *lane == vector.lane_type(),
        (Op::Pure(Iadd | Isub | Imul | Band | Bor | Bxor | Smin | Smax | Umin | Umax), _)
        | (Op::Pure(Fadd | Fsub | Fmul | Fdiv | Fma | Sqrt | Fneg | Fabs | Bitselect), _)
        | (Op::Least | Op::Greatest | Op::Divide(_) | Op::CheckedDivide(_) | Op::Guarded(_), _) => {
            all_like_result(&args)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests;
