//! The passes that work on loops.

mod access;
pub mod bounds_checks;
pub mod carry;
pub mod counted;
mod errno;
pub mod flatten;
pub mod lcssa;
pub mod licm;
pub mod maths;
mod merge_tests;
pub mod outer;
pub mod rotate;
pub mod split_cold;
pub mod state_machine;
pub mod strength;
pub mod strip_mine;
mod unroll;
pub mod unswitch;
pub mod vectorise;
pub mod version;

use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::nest::{LoopData, Nest};
use crate::graph::Graph;
use crate::scalar::tidy;
use crate::target::Target;
use crate::{Pass, Passes, Remark};
use counted::Counted;

/// No more loops are vectorised or unrolled once that has made this many nodes in one function.
const MAX_GROWTH: usize = 200_000;

/// Vectorises each innermost loop, or else unrolls it. The graph must be in LCSSA form.
pub fn add_stages(graph: &mut Graph, passes: Passes) -> Vec<Remark> {
    let (cfg, nest) = Nest::shape(graph);
    let aliases = Aliases::new(graph, &cfg);
    let limit = graph.node_count() + MAX_GROWTH;
    let mut remarks = Vec::new();
    let target = graph.target;
    nest.note_depths(graph, &cfg);
    for data in nest.loops() {
        let is_wide = graph[data.header].hints.is_wide;
        graph.target = if is_wide { Target::WIDE } else { target };
        let wants_vectors = graph[data.header].hints.independent > 0;
        let is_spare = graph[data.header].hints.is_spare;
        if !data.is_innermost && (!wants_vectors || graph[data.header].hints.lockstep > 0) {
            continue;
        }
        let counted = |graph: &mut Graph| match data.is_innermost {
            false => Err("it holds another loop"),
            _ if graph[data.header].cold => Err("it is not expected to run"),
            _ if graph.node_count() > limit => Err("its function is too large"),
            _ => Counted::new(graph, data),
        };
        if passes.contains(Pass::Vectorise) {
            let outcome = counted(graph)
                .and_then(|mut counted| vectorise::run(graph, &cfg, &aliases, &mut counted));
            let applied = outcome.is_ok();
            let message = outcome.unwrap_or_else(|reason| format!("loop not vectorised: {reason}"));
            // A loop without a location is one that the user did not write.
            let is_shown = !is_wide && !graph[data.header].hints.location.is_default();
            if is_wide && applied && !is_spare {
                let message = format!("{message}, where there is AVX2");
                remarks.push(remark(graph, data, Pass::Wide, true, message));
            } else if (applied || is_shown) && !is_spare {
                remarks.push(remark(graph, data, Pass::Vectorise, applied, message));
            }
            if applied {
                continue;
            }
        }
        if passes.contains(Pass::Unroll)
            && let Ok(mut counted) = counted(graph)
        {
            remarks.extend(unroll::run(graph, &mut counted).filter(|_| !is_wide));
        }
    }
    graph.target = target;
    tidy::run(graph);
    let wide = remarks.iter().filter(|remark| remark.pass == Pass::Wide);
    let widened: FxHashSet<_> = wide.map(|remark| remark.location).collect();
    remarks.retain(|remark| remark.applied || !widened.contains(&remark.location));
    remarks
}

fn remark(graph: &Graph, data: &LoopData, pass: Pass, applied: bool, message: String) -> Remark {
    let header = &graph[data.header];
    let first = header.body.first().map(|&id| graph[id].location);
    let mut places = [header.hints.location].into_iter().chain(first);
    let location = places.find(|place| !place.is_default());
    Remark {
        location: location.unwrap_or(header.location),
        pass,
        applied,
        message,
    }
}
