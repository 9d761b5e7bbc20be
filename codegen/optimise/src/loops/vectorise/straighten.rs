//! Predication: a loop's body as one straight line, with selects in the place of its branches. The
//! loop itself is left as it is.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16};
use rustc_hash::FxHashMap;

use super::Refusal;
use crate::analysis::alias::{Aliases, Location, is_always_readable};
use crate::analysis::cfg::{Cfg, Source};
use crate::analysis::variance::Variance;
use crate::graph::{Block, Exit, Graph, Id, Ids, Op, Substitution};
use crate::hints::Callee;
use crate::loops::counted::Counted;

/// Every case of a switch is computed in every lane.
const MAX_CASES: usize = 9;

/// One iteration, in terms of the header's parameters.
#[derive(Default)]
pub struct Straight {
    /// Loads and stores that are in no block. One that is masked has its condition as its mask.
    pub body: Vec<Id>,
    pub locations: FxHashMap<Id, Location>,
    /// The loads that might fault without their condition, and that condition.
    pub doubtful: FxHashMap<Id, Id>,
    pub nexts: Ids,
    pub results: Ids,
    /// The selects that stand for a branch with a cold side.
    pub rare: FxHashMap<Id, Rare>,
}

/// A value that is `unusual` if `condition` holds, as it seldom does.
#[derive(Clone, Copy)]
pub struct Rare {
    pub condition: Id,
    pub usual: Id,
    pub unusual: Id,
}

struct Straightener<'a> {
    cfg: &'a Cfg,
    aliases: &'a Aliases,
    counted: &'a Counted<'a>,
    copies: Substitution,
    /// When each block runs that does not always.
    conditions: FxHashMap<Block, Id>,
    line: Straight,
}

pub fn straighten(
    graph: &mut Graph,
    cfg: &Cfg,
    aliases: &Aliases,
    counted: &Counted,
) -> Result<Straight, Refusal> {
    let mut this = Straightener {
        cfg,
        aliases,
        counted,
        copies: Substitution::new(&[], &[]),
        conditions: FxHashMap::default(),
        line: Straight::default(),
    };
    for &block in &counted.data.blocks {
        if graph[block].edges.len() > MAX_CASES {
            return Err("it holds a large switch");
        }
        if block != counted.data.header {
            if cfg.starts_cycle(block) {
                return Err("it holds another loop");
            }
            this.enter(graph, block);
        }
        let mut body = graph[block].body.clone();
        if let [edge] = &graph[block].edges[..]
            && this.joint_stores(graph, edge.target).is_some()
        {
            body.pop();
        }
        for id in body {
            this.node(graph, block, id)?;
        }
    }
    this.line.nexts = counted
        .nexts
        .iter()
        .map(|&id| this.value(graph, id))
        .collect();
    this.line.results = counted
        .exit
        .args
        .iter()
        .map(|&id| this.value(graph, id))
        .collect();
    Ok(this.line)
}

impl Straightener<'_> {
    fn value(&mut self, graph: &mut Graph, id: Id) -> Id {
        let copy = self.copies.value(graph, id);
        match graph.as_unary(Opcode::Ireduce, copy) {
            Some(wide) if graph[copy].ty.bits() < 32 => narrowed(graph, wide, graph[copy].ty, 6),
            _ => copy,
        }
    }

    /// When an edge is taken.
    fn condition(&mut self, graph: &mut Graph, source: Source) -> Id {
        let always = graph.constant(I8, 1);
        let reached = self.conditions.get(&source.block).copied();
        let Some(&tested) = graph[source.block].operands.first() else {
            return reached.unwrap_or(always);
        };
        let mut taken = self.copies.value(graph, tested);
        let cases = graph[source.block].edges.len() as i64 - 1;
        taken = match (graph[source.block].exit, source.index) {
            (Exit::Table, 0) => graph.icmp_imm(IntCC::UnsignedGreaterThanOrEqual, taken, cases),
            (Exit::Table, case) => graph.icmp_imm(IntCC::Equal, taken, case as i64 - 1),
            (_, 0) => taken,
            _ => graph.not(taken),
        };
        reached.map_or(taken, |reached| graph.binary(Opcode::Band, reached, taken))
    }

    /// The stores, if every way into `block` ends with one to the same place.
    fn joint_stores(&self, graph: &Graph, block: Block) -> Option<Ids> {
        let last = |source: &Source| {
            let data = &graph[source.block];
            let is_store = |id: &Id| graph[*id].op.is_store() && graph[*id].op.is_plain_access();
            data.body
                .last()
                .copied()
                .filter(is_store)
                .filter(|_| data.exit == Exit::Jump)
        };
        let stores: Ids = self
            .cfg
            .predecessors(block)
            .iter()
            .map(last)
            .collect::<Option<_>>()?;
        let agrees =
            |&id: &Id| graph.same_place(id, stores[0]) && graph[id].op == graph[stores[0]].op;
        let is_certain = self.cfg.dominates(block, self.counted.data.latch);
        (is_certain && stores.iter().all(agrees)).then_some(stores)
    }

    fn enter(&mut self, graph: &mut Graph, block: Block) {
        let sources = self.cfg.predecessors(block);
        let conditions: Ids = sources
            .iter()
            .map(|&source| self.condition(graph, source))
            .collect();
        if !self.cfg.dominates(block, self.counted.data.latch) {
            let either = conditions
                .iter()
                .copied()
                .reduce(|a, b| graph.binary(Opcode::Bor, a, b));
            self.conditions
                .extend(either.map(|condition| (block, condition)));
        }
        let choose = |graph: &mut Graph, copies: &mut Substitution, values: Ids| {
            let values = copies.values(graph, &values);
            let choices = conditions.iter().zip(&values).rev().skip(1);
            choices.fold(values[values.len() - 1], |rest, (&condition, &value)| {
                graph.select(condition, value, rest)
            })
        };
        for (position, param) in graph[block].params.clone().into_iter().enumerate() {
            let values: Ids = sources
                .iter()
                .map(|source| graph[source.block].edges[source.index].args[position])
                .collect();
            let chosen = choose(graph, &mut self.copies, values.clone());
            let is_cold = |side: usize| graph[sources[side].block].cold;
            if let Some(side) = (0..2).find(|&side| sources.len() == 2 && is_cold(side))
                && graph[chosen].op == Op::Pure(Opcode::Select)
                && let [unusual, usual] = [side, 1 - side].map(|at| self.copies.copy_of(values[at]))
                && graph[chosen].args[1..].contains(&usual)
                && graph[chosen].args[1..].contains(&unusual)
            {
                let (test, is_first) = (graph[chosen].args[0], graph[chosen].args[1] == unusual);
                let condition = if is_first { test } else { graph.not(test) };
                self.line.rare.insert(
                    chosen,
                    Rare {
                        condition,
                        usual,
                        unusual,
                    },
                );
            }
            self.copies.insert(param, chosen);
        }
        if let Some(stores) = self.joint_stores(graph, block) {
            let values = stores.iter().map(|&id| graph.accessed_value(id)).collect();
            let value = choose(graph, &mut self.copies, values);
            self.access(graph, stores[0], Some(value));
        }
    }

    /// Adds a load from the place of `original`, or a store of `value` to it.
    fn access(&mut self, graph: &mut Graph, original: Id, value: Option<Id>) -> Id {
        let memory = graph[original].op.memory().expect("it is an access");
        let data = self.counted.data;
        let memory = memory.across_iterations(graph[data.header].hints.activation);
        let address = self.copies.value(graph, graph[original].args[0]);
        graph.location = graph[original].location;
        let copy = match value {
            Some(value) => graph.pinned(Op::Store(memory), Default::default(), &[address, value]),
            None => graph.pinned(Op::Load(memory), graph.accessed_type(original), &[address]),
        };
        self.line.body.push(copy);
        self.line
            .locations
            .insert(copy, self.aliases.location_in(graph, data, original));
        copy
    }

    fn node(&mut self, graph: &mut Graph, block: Block, id: Id) -> Result<(), Refusal> {
        let condition = self.conditions.get(&block).copied();
        match graph[id].op {
            op @ Op::Load(_) if op.is_plain_access() => {
                let is_same =
                    |other: Id| graph[other].op.is_plain_access() && graph.same_place(id, other);
                let is_safe =
                    || is_always_readable(graph, id) || self.on_every_path(graph, is_same);
                let guard = condition.filter(|_| !is_safe());
                let copy = self.access(graph, id, None);
                self.line.doubtful.extend(guard.map(|guard| (copy, guard)));
                self.copies.insert(id, copy);
            }
            op if op.is_plain_access() => {
                let mut value = self.value(graph, graph[id].args[1]);
                if let Some(condition) = condition {
                    if !self.on_every_path(graph, |other| {
                        graph[other].op == op && graph.same_place(id, other)
                    }) {
                        if !graph.target.is_wide() {
                            return Err("it stores under a condition");
                        }
                        let store = self.access(graph, id, Some(value));
                        graph[store].args.push(condition);
                        return Ok(());
                    }
                    let old = self.access(graph, id, None);
                    value = graph.select(condition, value, old);
                }
                self.access(graph, id, Some(value));
            }
            Op::Guarded(opcode) => {
                let value = self.guarded(graph, id, opcode, condition)?;
                self.copies.insert(id, value);
            }
            op if op.is_access() => return Err("one of its accesses may fault at any iteration"),
            Op::DomainCheck(_) => return Err("it may look at what a square root left in errno"),
            Op::Call(_, Callee::Math | Callee::Pow | Callee::Const) => {
                return Err("it calls a function that has no vector form");
            }
            Op::Call(..) => return Err("it calls a function"),
            Op::Divide(_) | Op::CheckedDivide(_) => {
                return Err("it divides by an integer that is not a constant");
            }
            _ => return Err("it holds a volatile, atomic or trapping operation"),
        }
        Ok(())
    }

    /// A division or a root that raises no exception in the lanes where `condition` fails.
    fn guarded(
        &mut self,
        graph: &mut Graph,
        id: Id,
        opcode: Opcode,
        condition: Option<Id>,
    ) -> Result<Id, Refusal> {
        let node = graph[id].clone();
        let mut args = self.copies.values(graph, &node.args);
        graph.location = node.location;
        if let Some(condition) = condition {
            for (arg, harmless) in args.iter_mut().zip([0.0, 1.0]) {
                let harmless = graph.float_constant(node.ty, harmless);
                *arg = graph.select(condition, *arg, harmless);
            }
        } else {
            // Nothing would keep an invariant one from floating above the loop's guard.
            let mut varying =
                Variance::of(self.counted.params.iter().chain(&self.line.body).copied());
            if !args.iter().any(|&arg| varying.varies(graph, arg)) {
                return Err("it has a division that belongs before it");
            }
        }
        Ok(graph.node(Op::Pure(opcode), node.ty, &args))
    }

    /// Whether each iteration runs one of the nodes that are `wanted`.
    fn on_every_path(&self, graph: &Graph, wanted: impl Fn(Id) -> bool) -> bool {
        let data = self.counted.data;
        let mut covered = Vec::new();
        for &block in &data.blocks {
            let mut sources = self.cfg.predecessors(block).iter();
            if graph[block].body.iter().any(|&id| wanted(id))
                || sources.all(|source| covered.contains(&source.block))
            {
                covered.push(block);
            }
        }
        covered.contains(&data.latch)
    }
}

/// The low bits of `wide`, computed in type `ty` as far as they depend on no others. C does all
/// arithmetic in 32 bits, which would leave a vector few lanes.
fn narrowed(graph: &mut Graph, wide: Id, ty: cranelift_codegen::ir::Type, depth: u32) -> Id {
    use Opcode::*;
    let args = graph[wide].args.clone();
    let operand = |graph: &mut Graph, index: usize| narrowed(graph, args[index], ty, depth - 1);
    match graph[wide].op {
        _ if depth == 0 || graph[wide].ty.bits() > 64 => {}
        // No target multiplies bytes.
        Op::Pure(Imul) if ty == I8 && graph[wide].ty != I16 => {
            let product = narrowed(graph, wide, I16, depth);
            return graph.unary(Ireduce, ty, product);
        }
        Op::Pure(Imul) if ty == I8 => {}
        Op::Pure(opcode @ (Iadd | Isub | Imul | Band | Bor | Bxor)) => {
            let (a, b) = (operand(graph, 0), operand(graph, 1));
            return graph.binary(opcode, a, b);
        }
        Op::Pure(opcode @ (Ineg | Bnot)) => {
            let a = operand(graph, 0);
            return graph.unary(opcode, ty, a);
        }
        Op::Pure(Ishl)
            if graph
                .as_int(args[1])
                .is_some_and(|by| (0..ty.bits().into()).contains(&by)) =>
        {
            let a = operand(graph, 0);
            return graph.binary(Ishl, a, args[1]);
        }
        Op::Pure(Select) => {
            let (a, b) = (operand(graph, 1), operand(graph, 2));
            return graph.select(args[0], a, b);
        }
        _ => {}
    }
    graph.unary(Ireduce, ty, wide)
}
