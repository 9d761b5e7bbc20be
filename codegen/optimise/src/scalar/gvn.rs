//! Global value numbering (GVN) of pinned nodes, the `forward` pass. Floating ones need none.
//!
//! It reuses what is known on every path to a node: the contents of memory (store-to-load
//! forwarding), the results of divisions and constant functions, and the outcomes of branches. It
//! also drops a dead store, which its block overwrites unseen.
//!
//! Only the most recent facts are kept. That makes the pass linear, and an older value would have
//! to wait in a spill slot anyway.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::I8;
use rustc_hash::FxHashSet;

use super::tidy;
use crate::analysis::alias::{Aliases, Effect, Location};
use crate::analysis::cfg::{Cfg, Source};
use crate::analysis::nest::Nest;
use crate::graph::{Block, Exit, Graph, Id, Op};
use crate::hints::Callee;

const MAX_CONTENTS: usize = 48;
const MAX_OPERATIONS: usize = 16;
const MAX_OUTCOMES: usize = 6;

#[derive(Clone, Copy)]
struct Content {
    address: Id,
    location: Location,
    value: Id,
    /// A store of another class may have reused the place. A load of this class would then be
    /// invalid, so only such a load may rely on the value.
    may_be_retyped: bool,
}

#[derive(Clone, Default)]
struct Facts {
    contents: Vec<Content>,
    /// Pinned nodes whose value depends on their operands alone.
    operations: Vec<Id>,
    outcomes: Vec<(Id, bool)>,
}

impl Facts {
    fn forget(&mut self, aliases: &Aliases, effect: &Effect) {
        self.contents.retain_mut(|content| {
            let is_hit = aliases.overwrites(effect, &content.location);
            content.may_be_retyped |= is_hit;
            !is_hit || !aliases.changes(effect, &content.location)
        });
    }

    /// Keeps what also holds in `other`.
    fn intersect(mut self, other: Self) -> Self {
        self.contents.retain_mut(|ours| {
            let same = other.contents.iter().find(|theirs| {
                (ours.address, ours.value) == (theirs.address, theirs.value)
                    && ours.location == theirs.location
            });
            ours.may_be_retyped |= same.is_some_and(|theirs| theirs.may_be_retyped);
            same.is_some()
        });
        self.operations.retain(|id| other.operations.contains(id));
        self.outcomes.retain(|known| other.outcomes.contains(known));
        self
    }
}

fn remember<T>(recent: &mut Vec<T>, item: T, limit: usize) {
    if recent.len() == limit {
        recent.remove(0);
    }
    recent.push(item);
}

struct Forwarder<'a> {
    cfg: &'a Cfg,
    nest: &'a Nest,
    aliases: Aliases,
    /// What holds at the end of a block, and how many of its edges have yet to ask.
    at_end: SecondaryMap<Block, (Facts, usize)>,
    changed: bool,
}

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut forwarder = Forwarder {
        cfg: &cfg,
        nest: &nest,
        aliases: Aliases::new(graph, &cfg),
        at_end: SecondaryMap::new(),
        changed: false,
    };
    graph.begin_round();
    for &block in &cfg.order {
        let mut facts = forwarder.at_start(graph, block);
        forwarder.body(graph, block, &mut facts);
        forwarder.exit(graph, block, &facts);
        let edges = graph[block].edges.iter();
        let onward = edges
            .filter(|edge| !cfg.leads_back(block, edge.target))
            .count();
        if onward > 0 {
            forwarder.at_end[block] = (facts, onward);
        }
    }
    if forwarder.changed {
        tidy::run(graph);
    }
}

impl Forwarder<'_> {
    fn on_edge(&mut self, graph: &Graph, source: Source) -> Facts {
        let (facts, waiting) = &mut self.at_end[source.block];
        *waiting -= 1;
        let mut facts = if *waiting == 0 {
            std::mem::take(facts)
        } else {
            facts.clone()
        };
        if graph[source.block].exit == Exit::Branch {
            let outcome = (graph[source.block].operands[0], source.index == 0);
            remember(&mut facts.outcomes, outcome, MAX_OUTCOMES);
        }
        facts
    }

    fn at_start(&mut self, graph: &Graph, block: Block) -> Facts {
        let cfg = self.cfg;
        let sources = cfg
            .predecessors(block)
            .iter()
            .filter(|source| !cfg.leads_back(source.block, block));
        let arriving = sources.map(|&source| self.on_edge(graph, source));
        let mut facts = arriving.reduce(Facts::intersect).unwrap_or_default();
        if cfg.starts_cycle(block) {
            let innermost = self.nest.innermost(block).map(|id| &self.nest[id]);
            let Some(data) =
                innermost.filter(|data| data.header == block && !data.blocks.is_empty())
            else {
                return Facts::default();
            };
            if !facts.contents.is_empty() {
                match self.aliases.writes(graph, data) {
                    Some(writes) => writes
                        .iter()
                        .for_each(|write| facts.forget(&self.aliases, write)),
                    None => facts.contents.clear(),
                }
            }
        }
        facts
    }

    fn body(&mut self, graph: &mut Graph, block: Block, facts: &mut Facts) {
        let mut unseen_stores: Vec<(Id, Location)> = Vec::new();
        let mut dropped = FxHashSet::default();
        for position in 0..graph[block].body.len() {
            let id = graph[block].body[position];
            let seen_address = graph[id].args.first().copied();
            graph.resolve_operands(id);
            if let Some(seen_address) = seen_address.filter(|_| graph[id].op.is_access()) {
                let location = self.aliases.location_since(graph, id, seen_address);
                if self.is_redundant(graph, id, location, facts) {
                    dropped.insert(id);
                } else if graph[id].op.may_trap() {
                    unseen_stores.clear();
                } else if matches!(graph[id].op, Op::Load(_)) {
                    unseen_stores.retain(|(_, stored)| !self.aliases.reaches(stored, &location));
                } else {
                    let covers = |earlier: Id| {
                        graph[earlier].args[0] == graph[id].args[0]
                            && graph.accessed_type(earlier).bits() <= graph.accessed_type(id).bits()
                    };
                    let overwritten = unseen_stores.extract_if(.., |store| covers(store.0));
                    dropped.extend(overwritten.map(|store| store.0));
                    remember(&mut unseen_stores, (id, location), MAX_CONTENTS);
                }
                continue;
            }
            if let Some(earlier) = same_operation(graph, id, facts) {
                graph.replace(id, earlier);
                dropped.insert(id);
            }
            if graph[id].op.is_call() || graph[id].op.has_effect() {
                // A value that is kept across a call is spilled, which costs more than the load.
                match graph[id].op.is_call() {
                    true => facts.contents.clear(),
                    false => facts.forget(&self.aliases, &self.aliases.effect(graph, id)),
                }
                unseen_stores.clear();
            }
        }
        self.changed |= !dropped.is_empty();
        graph[block].body.retain(|id| !dropped.contains(id));
    }

    /// Notes what the access `id` leaves in memory, and tells whether that was known already.
    fn is_redundant(
        &self,
        graph: &mut Graph,
        id: Id,
        location: Location,
        facts: &mut Facts,
    ) -> bool {
        let (address, value) = (graph[id].args[0], graph.accessed_value(id));
        let ty = graph[value].ty;
        let fits = |known: Id| {
            let known = graph[known].ty;
            known == ty || (known.bits() == ty.bits() && ty.bits() <= 64)
        };
        let is_usable = |content: &Content| {
            let is_valid = !content.may_be_retyped
                || (value == id && content.location.has_same_class(&location));
            content.address == address && fits(content.value) && is_valid
        };
        let found = facts.contents.iter().rposition(is_usable);
        let known = found.map(|position| facts.contents[position].value);
        if value != id {
            // Memory that could be read may still refuse a store, and the same bits may change class.
            let keeps_class =
                found.is_some_and(|at| facts.contents[at].location.has_same_class(&location));
            if known == Some(value) && keeps_class && !graph[id].op.may_trap() {
                return true;
            }
            facts.forget(&self.aliases, &Effect::Write(location));
        } else if let Some(position) = found {
            let content = facts.contents.remove(position);
            facts.contents.push(content);
            let converted = graph.bitcast(ty, content.value);
            graph.replace(id, converted);
            return true;
        }
        remember(
            &mut facts.contents,
            Content {
                address,
                location,
                value,
                may_be_retyped: false,
            },
            MAX_CONTENTS,
        );
        false
    }

    fn exit(&mut self, graph: &mut Graph, block: Block, facts: &Facts) {
        if graph[block].exit != Exit::Branch {
            return;
        }
        let condition = graph.resolve(graph[block].operands[0]);
        let outcome = facts
            .outcomes
            .iter()
            .find_map(|&(earlier, outcome)| match earlier {
                _ if earlier == condition => Some(outcome),
                _ => graph.are_opposites(earlier, condition).then_some(!outcome),
            });
        self.changed |= outcome.is_some();
        graph[block].operands[0] =
            outcome.map_or(condition, |outcome| graph.constant(I8, outcome.into()));
    }
}

/// An earlier node that has the value of `id`. If there is none, `id` may be one for later nodes.
fn same_operation(graph: &Graph, id: Id, facts: &mut Facts) -> Option<Id> {
    let node = &graph[id];
    let is_function = matches!(
        node.op,
        Op::Divide(_) | Op::CheckedDivide(_) | Op::Guarded(_) | Op::Call(_, Callee::Const)
    );
    if !is_function || node.ty.is_invalid() {
        return None;
    }
    let is_same =
        |&&earlier: &&Id| graph[earlier].op == node.op && graph[earlier].args == node.args;
    let earlier = facts.operations.iter().find(is_same).copied();
    if earlier.is_none() {
        remember(&mut facts.operations, id, MAX_OPERATIONS);
    }
    earlier
}
