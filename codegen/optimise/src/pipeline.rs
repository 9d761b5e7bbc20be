//! The order of the passes, and the forms of the graph that each needs and leaves.

use std::fmt::Write;

use cranelift_codegen::ir::Function;
use rustc_hash::FxHashSet;

use crate::analysis::cfg::Flow;
use crate::analysis::nest::Nest;
use crate::graph::{Exit, Graph};
use crate::loops::{
    self, bounds_checks, carry, flatten, lcssa, licm, maths, outer, rotate, split_cold,
    state_machine, strength, strip_mine, unswitch, vectorise,
};
use crate::scalar::{
    builtins, contract, gvn, if_convert, jump_threading, layout, restrict, sroa, tidy, unguard,
};
use crate::target::Target;
use crate::text::Text;
use crate::verify::{Form, verify};
use crate::wide::{self, Leaf};
use crate::{Pass, Passes, Remark, export, slp};

/// Promoting a slot that holds an address can free another slot, this many times over.
const PROMOTION_ROUNDS: usize = 3;
/// How many levels of a nest can be flattened.
const FLATTENING_ROUNDS: usize = 3;

/// How many tests of one loop can be unswitched.
const UNSWITCHING_ROUNDS: usize = 2;

/// One run of a pass over the graph, and its contract.
#[derive(Clone, Copy)]
struct Step {
    name: &'static str,
    /// It is skipped if none of these is on. Without any, it always runs.
    passes: &'static [Pass],
    needs: Form,
    gives: Form,
    breaks: Form,
}

impl Step {
    /// Most steps need a tidy graph, and keep every form but LCSSA.
    const fn new(name: &'static str, passes: &'static [Pass]) -> Self {
        Self {
            name,
            passes,
            needs: Form::TIDY.union(Form::SCOPED),
            gives: Form::empty(),
            breaks: Form::LCSSA,
        }
    }

    const fn needs(self, more: Form) -> Self {
        let needs = self.needs.union(more);
        Self { needs, ..self }
    }

    const fn only_needs(self, needs: Form) -> Self {
        Self { needs, ..self }
    }

    const fn gives(self, gives: Form) -> Self {
        Self { gives, ..self }
    }

    const fn breaks(self, more: Form) -> Self {
        let breaks = self.breaks.union(more);
        Self { breaks, ..self }
    }
}

/// What a pass that asks alias analysis needs, if it moves or forwards loads.
const MOVES_LOADS: Form = Form::PROVENANCE.union(Form::GUARDED);

const TIDY: Step = Step::new("tidy", &[])
    .only_needs(Form::empty())
    .gives(Form::TIDY);
const RESTRICT: Step = Step::new("restrict", &[])
    .only_needs(Form::TIDY)
    .gives(Form::SCOPED);
const BUILTINS: Step = Step::new("builtins", &[Pass::Builtins]);
const SROA: Step = Step::new("sroa", &[Pass::Promote]).needs(Form::GUARDED);
const JUMP_THREADING: Step = Step::new("jump threading", &[Pass::Simplify]);
const GVN: Step = Step::new("gvn", &[Pass::Forward]).needs(MOVES_LOADS);
const IF_CONVERT: Step = Step::new("if-convert", &[Pass::IfConvert]).needs(Form::GUARDED);
const ROTATE: Step = Step::new("rotate", &[Pass::Rotate]).needs(Form::GUARDED);
const BOUNDS_CHECKS: Step = Step::new("bounds-checks", &[Pass::BoundsChecks]);
const LICM: Step = Step::new("licm", &[Pass::Hoist]).needs(MOVES_LOADS);
const FLATTEN: Step = Step::new("flatten", &[Pass::Flatten]);
const UNSWITCH: Step = Step::new("unswitch", &[Pass::Unswitch]);
const NESTS: Step = Step::new("nests", &[Pass::Interchange, Pass::Jam, Pass::Vectorise])
    .needs(MOVES_LOADS.union(Form::REDUCTIONS));
const ALIAS_CHECKS: Step = Step::new("alias checks", &[Pass::AliasChecks]).needs(MOVES_LOADS);
const REDUCTIONS: Step = Step::new("reductions", &[]).gives(Form::REDUCTIONS);
const SPLIT_COLD: Step = Step::new("split-cold", &[Pass::SplitCold]);
const CARRY: Step = Step::new("carry", &[Pass::Carry]).needs(MOVES_LOADS);
const LCSSA: Step = Step::new("lcssa", &[]).gives(Form::LCSSA);
const STAGED: Form = MOVES_LOADS.union(Form::LCSSA).union(Form::REDUCTIONS);
const STRIP_MINE: Step = Step::new("strip-mine", &[Pass::StripMine]).needs(STAGED);
const STAGES: Step = Step::new("vectorise, unroll", &[Pass::Vectorise, Pass::Unroll])
    .needs(STAGED)
    .breaks(Form::GUARDED);
const FORGET_ERRNO: Step = Step::new("forget errno", &[Pass::Maths]);
const MATHS: Step = Step::new("maths", &[Pass::Maths]).needs(STAGED);
const OUTER_STAGES: Step = Step::new("vectorise outer loops", &[Pass::Vectorise])
    .needs(MOVES_LOADS.union(Form::REDUCTIONS));
const UNGUARD: Step = Step::new("unguard", &[]).breaks(Form::GUARDED);
const SLP: Step = Step::new("slp", &[Pass::Pack]).needs(Form::PROVENANCE);
const STRENGTH: Step = Step::new("strength", &[Pass::Strength]).breaks(Form::PROVENANCE);
const CONTRACT: Step = Step::new("contract", &[Pass::Contract]);
const WIDEN: Step = Step::new("widen", &[Pass::Wide])
    .needs(STAGED)
    .gives(Form::LCSSA);
const OUTLINE: Step = Step::new("outline", &[Pass::Wide, Pass::Dispatch]);
const STATE_MACHINES: Step = Step::new("state-machines", &[Pass::StateMachines]);
const DOMAIN_CHECKS: Step = Step::new("domain checks", &[]).gives(Form::LOWERED);
const LAYOUT: Step = Step::new("layout", &[]).needs(Form::LOWERED.union(Form::REDUCTIONS));

pub struct Pipeline {
    graph: Graph,
    form: Form,
    passes: Passes,
    verifies: bool,
    remarks: Vec<Remark>,
    leaves: Vec<Leaf>,
    /// The pass to print the graph after, and the text so far.
    dump: Option<(Pass, String)>,
}

impl Pipeline {
    pub fn new(graph: Graph, passes: Passes, verifies: bool) -> Self {
        Self {
            graph,
            form: Form::PROVENANCE | Form::GUARDED,
            passes,
            verifies,
            remarks: Vec::new(),
            leaves: Vec::new(),
            dump: None,
        }
    }

    pub fn dump_after(mut self, pass: Pass) -> String {
        self.dump = Some((pass, String::new()));
        self.run();
        self.dump.map(|(_, text)| text).unwrap_or_default()
    }

    pub fn run(&mut self) {
        self.check("import");
        self.apply(TIDY, tidy::run);
        self.apply(RESTRICT, restrict::run);
        self.print(&[Pass::Inline]);
        self.leave_memory();
        self.apply(JUMP_THREADING, jump_threading::run);
        self.apply(GVN, gvn::run);
        let flow = Flow::new(&self.graph);
        let has_loops = flow.order.iter().any(|&block| flow.starts_cycle(block));
        let has_table = (flow.order.iter()).any(|&block| self.graph[block].exit == Exit::Table);
        self.apply(IF_CONVERT, if_convert::run);
        if has_loops {
            self.shape_loops();
        }
        self.apply(REDUCTIONS, sroa::mark_accumulators);
        let has_leaves = has_loops && self.add_stages();
        self.apply(UNGUARD, unguard::run);
        self.apply(SLP, slp::run);
        if has_loops {
            self.apply(STRENGTH, strength::run);
        }
        self.apply(CONTRACT, contract::run);
        if has_leaves {
            self.leaves = self.apply(OUTLINE, wide::outline);
        }
        if has_loops && has_table {
            self.apply(STATE_MACHINES, state_machine::run);
        }
        self.apply(DOMAIN_CHECKS, builtins::branch_on_domain_checks);
        let scheduled = self.passes.contains(Pass::Schedule);
        self.apply(LAYOUT, |graph| layout::run(graph, scheduled));
        self.print(&[Pass::Schedule]);
    }

    pub fn finish(mut self) -> (Function, Vec<Remark>, Vec<Leaf>) {
        // The copies of a loop often fare alike.
        let mut said = FxHashSet::default();
        (self.remarks).retain(|remark| said.insert((remark.location, remark.message.clone())));
        let (cfg, nest) = Nest::shape(&mut self.graph);
        let scheduled = self.passes.contains(Pass::Schedule);
        let function = export::export(self.graph, &cfg, &nest, scheduled);
        (function, self.remarks, self.leaves)
    }

    fn leave_memory(&mut self) {
        for _ in 0..PROMOTION_ROUNDS {
            self.apply(BUILTINS, builtins::expand);
            if !self.apply(SROA, sroa::run) {
                break;
            }
        }
    }

    fn shape_loops(&mut self) {
        self.apply(ROTATE, rotate::run);
        if !self.graph.routines.is_empty() {
            self.apply(FORGET_ERRNO, maths::forget_errno);
        }
        self.hoist();
        if self.report(BOUNDS_CHECKS, bounds_checks::run) {
            self.hoist();
        }
        for _ in 0..FLATTENING_ROUNDS {
            if !self.report(FLATTEN, flatten::run) {
                break;
            }
            self.leave_memory();
            self.apply(GVN, gvn::run);
            self.hoist();
        }
        for _ in 0..UNSWITCHING_ROUNDS {
            if !self.report(UNSWITCH, unswitch::run) {
                break;
            }
            self.hoist();
        }
    }

    /// Returns whether any outer loop waits for the vectoriser.
    fn reorder_nests(&mut self) -> bool {
        let passes = self.passes;
        let outcome = self.apply(NESTS, |graph| outer::run(graph, passes));
        if outcome.has_lockstep || !outcome.remarks.is_empty() {
            self.use_new_scopes();
        }
        self.remarks.extend(outcome.remarks);
        if self.report(ALIAS_CHECKS, outer::alias_checks::run) {
            self.use_new_scopes();
        }
        outcome.has_lockstep
    }

    fn use_new_scopes(&mut self) {
        self.apply(GVN, gvn::run);
        // Hoisting may add accumulators.
        self.form -= Form::REDUCTIONS;
        self.hoist();
        self.apply(REDUCTIONS, sroa::mark_accumulators);
    }

    fn hoist(&mut self) {
        if self.apply(LICM, licm::run) {
            self.apply(GVN, gvn::run);
        }
    }

    /// Returns whether any loop is to become a leaf.
    fn add_stages(&mut self) -> bool {
        let passes = self.passes;
        self.apply(SPLIT_COLD, split_cold::run);
        if self.is_on(STRIP_MINE) && strip_mine::is_needed(&self.graph) {
            self.apply(LCSSA, lcssa::run);
            self.apply(STRIP_MINE, strip_mine::run);
            self.hoist();
        }
        let has_lockstep = self.reorder_nests();
        if !self.graph.routines.is_empty() && passes.contains(Pass::Vectorise) {
            let own = self.graph.target;
            let widest = if wide::is_possible(own, passes) {
                Target::WIDE
            } else {
                own
            };
            self.apply(LCSSA, lcssa::run);
            self.apply(MATHS, |graph| maths::run(graph, widest));
        }
        self.apply(CARRY, carry::run);
        if !self.is_on(STAGES) {
            return false;
        }
        self.apply(LCSSA, lcssa::run);
        let has_leaves =
            wide::is_possible(self.graph.target, passes) && self.apply(WIDEN, wide::choose);
        if has_lockstep {
            self.report(OUTER_STAGES, vectorise::outer::run);
            self.apply(LCSSA, lcssa::run);
        }
        self.report(STAGES, |graph| loops::add_stages(graph, passes));
        has_leaves
    }

    fn is_on(&self, step: Step) -> bool {
        step.passes.is_empty() || step.passes.iter().any(|&pass| self.passes.contains(pass))
    }

    /// Runs a step unless it is switched off.
    fn apply<T: Default>(&mut self, step: Step, run: impl FnOnce(&mut Graph) -> T) -> T {
        if !self.is_on(step) {
            return T::default();
        }
        let missing = step.needs - self.form;
        assert!(missing.is_empty(), "{} runs without {missing:?}", step.name);
        let outcome = run(&mut self.graph);
        self.form = (self.form - step.breaks) | step.gives;
        self.check(step.name);
        self.print(step.passes);
        outcome
    }

    /// Runs a step that makes remarks, and returns whether it made any.
    fn report(&mut self, step: Step, run: impl FnOnce(&mut Graph) -> Vec<Remark>) -> bool {
        let remarks = self.apply(step, run);
        let has_any = !remarks.is_empty();
        self.remarks.extend(remarks);
        has_any
    }

    fn check(&mut self, after: &str) {
        if self.verifies
            && let Err(fault) = verify(&self.graph, self.form)
        {
            panic!(
                "invalid IR after {after}: {fault}\n{}",
                Text::with_ids(&self.graph)
            );
        }
    }

    fn print(&mut self, passes: &[Pass]) {
        if let Some((pass, text)) = self.dump.as_mut().filter(|dump| passes.contains(&dump.0)) {
            let graph = Text::renumbered(&self.graph);
            _ = write!(text, "; after {}\n{graph}", pass.name());
        }
    }
}
