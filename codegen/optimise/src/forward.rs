//! Reuses what is already known on every path to a node: the contents of memory, the results of
//! divisions and constant functions, and the outcomes of branches. Also drops a store that its
//! block overwrites unseen.
//!
//! Only the most recent facts are kept. That makes the pass linear, and an older value would have
//! to wait in a spill slot anyway.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::I8;
use rustc_hash::FxHashSet;

use super::analysis::alias::{Aliases, Effect, Location};
use super::analysis::cfg::{Cfg, Source};
use super::analysis::nest::Nest;
use super::graph::{Block, Exit, Graph, Id, Op};
use super::tidy;
use crate::hints::Callee;

const MAX_CONTENTS: usize = 48;
const MAX_OTHERS: usize = 6;

#[derive(Clone, Copy)]
struct Content {
    address: Id,
    location: Location,
    value: Id,
}

#[derive(Clone, Default)]
struct Facts {
    contents: Vec<Content>,
    /// Pinned nodes whose value depends on their operands alone.
    operations: Vec<Id>,
    outcomes: Vec<(Id, bool)>,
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
            remember(&mut facts.outcomes, outcome, MAX_OTHERS);
        }
        facts
    }

    fn at_start(&mut self, graph: &Graph, block: Block) -> Facts {
        let cfg = self.cfg;
        let sources = cfg
            .predecessors(block)
            .iter()
            .filter(|source| !cfg.leads_back(source.block, block));
        let common =
            sources
                .map(|&source| self.on_edge(graph, source))
                .reduce(|mut facts, other| {
                    let agrees = |a: &Content, b: &Content| {
                        (a.address, a.value) == (b.address, b.value) && a.location == b.location
                    };
                    facts
                        .contents
                        .retain(|a| other.contents.iter().any(|b| agrees(a, b)));
                    facts.operations.retain(|id| other.operations.contains(id));
                    facts
                        .outcomes
                        .retain(|outcome| other.outcomes.contains(outcome));
                    facts
                });
        let mut facts = common.unwrap_or_default();
        if cfg.starts_cycle(block) {
            let innermost = self.nest.innermost(block).map(|id| &self.nest[id]);
            let Some(data) =
                innermost.filter(|data| data.header == block && !data.blocks.is_empty())
            else {
                return Facts::default();
            };
            if !facts.contents.is_empty() {
                let writes = self
                    .aliases
                    .writes(graph, &data.blocks)
                    .filter(|writes| !writes.contains(&Effect::Barrier));
                facts.contents.retain(|content| {
                    let changes = |write| self.aliases.changes(write, &content.location);
                    writes
                        .as_ref()
                        .is_some_and(|writes| !writes.iter().any(changes))
                });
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
            if let Some(seen_address) = seen_address.filter(|_| graph[id].op.is_plain_access()) {
                let location = self.aliases.location_since(graph, id, seen_address);
                if self.is_redundant(graph, id, location, facts) {
                    dropped.insert(id);
                } else if matches!(graph[id].op, Op::Load(_)) {
                    unseen_stores.retain(|(_, stored)| !self.aliases.overlap(stored, &location));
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
            if matches!(graph[id].op, Op::Call(..)) || graph[id].op.has_effect() {
                let effect = self.aliases.effect(graph, id);
                // A value that is kept across a call is spilled, which costs more than the load.
                let is_call = matches!(graph[id].op, Op::Call(..));
                facts.contents.retain(|content| {
                    !is_call && !self.aliases.changes(&effect, &content.location)
                });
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
        let found = facts
            .contents
            .iter()
            .rposition(|content| content.address == address && fits(content.value));
        let known = found.map(|position| facts.contents[position].value);
        if value != id {
            if known == Some(value) {
                return true;
            }
            facts
                .contents
                .retain(|content| !self.aliases.overlap(&content.location, &location));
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
    if !matches!(node.op, Op::Divide(_) | Op::Call(_, Callee::Const)) || node.ty.is_invalid() {
        return None;
    }
    let is_same =
        |&&earlier: &&Id| graph[earlier].op == node.op && graph[earlier].args == node.args;
    let earlier = facts.operations.iter().find(is_same).copied();
    if earlier.is_none() {
        remember(&mut facts.operations, id, MAX_OTHERS);
    }
    earlier
}
