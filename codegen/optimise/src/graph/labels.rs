//! Cranelift's value labels, by which a debugger finds variables in registers.
//!
//! A label follows its value through replacements, but not into copies of a loop's body. It keeps
//! nothing alive, so it never changes the code.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::{
    DataFlowGraph, Opcode, RelSourceLoc, Value, ValueLabel, ValueLabelAssignments, ValueLabelStart,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Id, Op};

#[derive(Default)]
pub struct Labels(FxHashMap<Id, SmallVec<[ValueLabel; 2]>>);

impl Labels {
    /// The labels in `dfg`, whose values have become `nodes`.
    pub fn import(dfg: &DataFlowGraph, nodes: &SecondaryMap<Value, PackedOption<Id>>) -> Self {
        let mut labels = Self::default();
        for (&value, assignments) in dfg.values_labels.iter().flatten() {
            if let ValueLabelAssignments::Starts(starts) = assignments
                && let Some(node) = nodes[dfg.resolve_aliases(value)].expand()
            {
                let own = labels.0.entry(node).or_default();
                own.extend(starts.iter().map(|start| start.label));
            }
        }
        labels
    }

    /// Notes that `new` has the value of `old`, where it is used.
    pub fn share(&mut self, old: Id, new: Id) {
        if let Some(labels) = self.0.get(&old).cloned() {
            let own = self.0.entry(new).or_default();
            own.extend(labels);
            own.sort_unstable_by_key(|label| label.as_u32());
            own.dedup();
        }
    }

    /// Notes that `id` no longer stands for what it did.
    pub fn forget(&mut self, id: Id) {
        self.0.remove(&id);
    }

    /// Labels the `values` that the nodes of `graph` have become.
    pub fn export(
        graph: &Graph,
        values: &SecondaryMap<Id, PackedOption<Value>>,
        dfg: &mut DataFlowGraph,
    ) {
        for (&id, labels) in &graph.labels.0 {
            // A widened counter has its old value in its low bits.
            let wide = (graph[id].op == Op::Pure(Opcode::Ireduce)).then(|| graph[id].args[0]);
            let Some(value) = values[wide.unwrap_or(id)].expand() else {
                continue;
            };
            let all = dfg.values_labels.get_or_insert_default();
            let own = all
                .entry(value)
                .or_insert(ValueLabelAssignments::Starts(Vec::new()));
            if let ValueLabelAssignments::Starts(starts) = own {
                let from = RelSourceLoc::default();
                starts.extend(labels.iter().map(|&label| ValueLabelStart { from, label }));
            }
        }
    }
}
