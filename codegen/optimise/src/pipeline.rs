//! The order of the passes.

use cranelift_codegen::ir::Function;

use super::analysis::cfg::Flow;
use super::analysis::nest::Nest;
use super::graph::{Graph, export};
use super::loops::{self, carry, flatten, hoist, rotate, split_cold, strength};
use super::{
    Pass, Passes, Remark, builtins, forward, if_convert, layout, pack, promote, thread, tidy,
};

/// Promoting a slot that holds an address can free another slot, this many times over.
const PROMOTION_ROUNDS: usize = 3;
/// How many levels of a nest can be flattened.
const FLATTENING_ROUNDS: usize = 3;

struct Pipeline {
    graph: Graph,
    passes: Passes,
    remarks: Vec<Remark>,
}

pub fn run(graph: Graph, passes: Passes) -> (Function, Vec<Remark>) {
    let mut pipeline = Pipeline {
        graph,
        passes,
        remarks: Vec::new(),
    };
    pipeline.clean_up();
    let flow = Flow::new(&pipeline.graph);
    if flow.order.iter().any(|&block| flow.starts_cycle(block)) {
        pipeline.shape_loops();
        promote::mark_accumulators(&mut pipeline.graph);
        pipeline.apply(Pass::SplitCold, split_cold::run);
        pipeline.apply(Pass::Carry, carry::run);
        let remarks = loops::add_stages(&mut pipeline.graph, passes);
        pipeline.remarks.extend(remarks);
        pipeline.apply(Pass::Pack, pack::run);
        pipeline.apply(Pass::Strength, strength::run);
    } else {
        pipeline.apply(Pass::IfConvert, if_convert::run);
        promote::mark_accumulators(&mut pipeline.graph);
        pipeline.apply(Pass::Pack, pack::run);
    }
    pipeline.finish()
}

impl Pipeline {
    /// Runs a pass unless it is switched off.
    fn apply<T: Default>(&mut self, pass: Pass, run: impl FnOnce(&mut Graph) -> T) -> T {
        match self.passes.contains(pass) {
            true => run(&mut self.graph),
            false => T::default(),
        }
    }

    fn clean_up(&mut self) {
        tidy::run(&mut self.graph);
        self.leave_memory();
        self.apply(Pass::Simplify, thread::run);
        self.apply(Pass::Forward, forward::run);
    }

    fn leave_memory(&mut self) {
        for _ in 0..PROMOTION_ROUNDS {
            if self.apply(Pass::Builtins, builtins::expand) {
                tidy::run(&mut self.graph);
            }
            if !self.apply(Pass::Promote, promote::run) {
                break;
            }
        }
    }

    fn shape_loops(&mut self) {
        self.apply(Pass::IfConvert, if_convert::run);
        self.apply(Pass::Rotate, rotate::run);
        self.hoist();
        for _ in 0..FLATTENING_ROUNDS {
            let remarks = self.apply(Pass::Flatten, flatten::run);
            if remarks.is_empty() {
                break;
            }
            self.remarks.extend(remarks);
            self.leave_memory();
            self.apply(Pass::Forward, forward::run);
            self.hoist();
        }
    }

    fn hoist(&mut self) {
        if self.apply(Pass::Hoist, hoist::run) {
            self.apply(Pass::Forward, forward::run);
        }
    }

    fn finish(mut self) -> (Function, Vec<Remark>) {
        let scheduled = self.passes.contains(Pass::Schedule);
        builtins::branch_on_domain_checks(&mut self.graph);
        layout::run(&mut self.graph, scheduled);
        let (cfg, nest) = Nest::shape(&mut self.graph);
        let function = export::export(self.graph, &cfg, &nest, scheduled);
        (function, self.remarks)
    }
}
