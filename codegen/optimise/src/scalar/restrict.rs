//! Turns the `restrict` pointers of inlined calls into [scopes](Scope) on their accesses.
//!
//! Import passes each such pointer through an [`Op::Restrict`], and gives every access of the call
//! its activation. This finds the pointer that each address is based on, and removes the markers,
//! which would hide the caller's objects from the other passes.

use rustc_hash::FxHashSet;

use super::tidy;
use crate::analysis::cfg::Flow;
use crate::analysis::origin::{Origin, Origins};
use crate::graph::{Graph, Id, Memory, Op, Scope};

pub fn run(graph: &mut Graph) {
    if !graph.has_activations() {
        return;
    }
    let flow = Flow::new(graph);
    let origins = Origins::new(graph, &flow);
    let pinned = flow.order.iter().flat_map(|&block| &graph[block].body);
    let nodes: Vec<Id> = pinned.copied().collect();
    let marker = |graph: &Graph, id: Id| match graph[id].op {
        Op::Restrict(scope) => Some(scope),
        _ => None,
    };
    // In these calls, a pointer of unknown origin may be based on a `restrict` one.
    let escaped = nodes.iter().filter(|&&id| origins.has_escaped(id));
    let escaped = escaped.filter_map(|&id| marker(graph, id));
    let leaking: FxHashSet<_> = escaped.map(|scope| scope.activation).collect();

    for &id in &nodes {
        let Some(unowned) = graph[id].op.memory().and_then(|memory| memory.scope) else {
            continue;
        };
        let origin = origins.of(graph[id].args[0]);
        let owner = origin.base().and_then(|object| marker(graph, object));
        let scope = match (origin, owner) {
            (Origin::Object(_), Some(own)) if own.activation == unowned.activation => Some(own),
            (Origin::Object(_) | Origin::Argument, None) => Some(unowned),
            (Origin::Unseen, _) => None,
            (_, Some(Scope { activation, .. })) if activation == unowned.activation => None,
            _ => Some(unowned).filter(|_| !leaking.contains(&unowned.activation)),
        };
        graph[id].op = graph[id].op.map_memory(|memory| Memory { scope, ..memory });
    }
    for id in nodes {
        if marker(graph, id).is_some() {
            graph.replace(id, graph[id].args[0]);
        }
    }
    // Only a loop that the callee had is sure to lie inside the call.
    for &block in flow
        .order
        .iter()
        .filter(|&&block| !flow.starts_cycle(block))
    {
        graph[block].hints.activation = None;
    }
    tidy::run(graph);
}
