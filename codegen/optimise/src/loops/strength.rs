//! Strength reduction: steps addresses along instead of computing them from indices.
//!
//! Addresses with one stride share one 64-bit *counter*: each is a base that is computed before the
//! loop, plus the counter, perhaps scaled, plus a constant. x86-64 does all of that in the access.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use crate::analysis::induction::{Affine, Induction, Inductions};
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::polynomial::Polynomial;
use crate::graph::{Flags, Graph, Id, Op};
use crate::scalar::tidy;

/// The scales that an access can apply.
const SCALES: [i64; 4] = [1, 2, 4, 8];
/// Beyond this, a new counter would only be spilled.
const MAX_COUNTERS: usize = 8;

struct Counter {
    affine: Affine,
    /// The parameter that it stands for, if the loop has one already.
    induction: Option<Induction>,
    /// Set once an address uses it.
    param: Option<Id>,
}

struct Reducer<'a> {
    data: &'a LoopData,
    counters: Vec<Counter>,
}

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    nest.note_depths(graph, &cfg);
    let mut changed = false;
    for data in nest.hot_innermost(graph) {
        changed |= reduce(graph, data);
    }
    if changed {
        tidy::run(graph);
    }
}

fn reduce(graph: &mut Graph, data: &LoopData) -> bool {
    let mut inductions = Inductions::find(graph, data);
    // Few registers survive a call, so bases would be reloaded from the stack.
    if inductions.all.is_empty() || inductions.has_calls(graph) {
        return false;
    }
    let warm = data.blocks.iter().filter(|&&block| !graph[block].cold);
    let nodes = warm.flat_map(|&block| &graph[block].body).copied();
    let accesses: Vec<Id> = nodes.filter(|&id| graph[id].op.is_access()).collect();
    let affine = |id: Id| Some((id, inductions.moving(graph, graph[id].args[0])?));
    let accesses: Vec<(Id, Affine)> = accesses.into_iter().filter_map(affine).collect();
    let tests_late = inductions.tests_old_value();
    if accesses.is_empty() && !tests_late {
        return false;
    }
    let trips = inductions.trip_count(graph);
    let tested = inductions.tested(graph);
    let mut counters = Vec::new();
    for induction in &inductions.all {
        let affine = induction.widened(graph);
        let induction = Some(induction.clone());
        counters.extend(affine.map(|affine| Counter {
            affine,
            induction,
            param: None,
        }));
    }
    let is_tested = |counter: &Counter| {
        counter
            .induction
            .as_ref()
            .is_some_and(|induction| Some(induction.param) == tested)
    };
    counters.sort_by_key(|counter| !is_tested(counter));

    let mut reducer = Reducer { data, counters };
    for (id, affine) in &accesses {
        graph.location = graph[*id].location;
        if let Some(address) = reducer.address(graph, affine) {
            graph[*id].args[0] = address;
        }
    }
    let own = reducer.counters.iter().position(is_tested);
    let serves_twice = own.is_some_and(|own| reducer.counters[own].param.is_some());
    if let Some(trips) = trips.filter(|_| !serves_twice || tests_late) {
        if let Some(own) = own.filter(|_| accesses.is_empty()) {
            reducer.param(graph, own);
        }
        reducer.replace_test(graph, trips);
    }
    true
}

impl Reducer<'_> {
    fn address(&mut self, graph: &mut Graph, affine: &Affine) -> Option<Id> {
        let fit = |(position, counter): (usize, &Counter)| {
            let scaled = |scale| Polynomial::default().plus(&counter.affine.stride, scale);
            let scale = SCALES
                .into_iter()
                .find(|&scale| scaled(scale) == affine.stride)?;
            let base = affine.start.clone().plus(&counter.affine.start, -scale);
            Some((position, scale, base))
        };
        // Best is a pointer that needs no base, and next a counter that is stepped anyway.
        let fits = self.counters.iter().enumerate().filter_map(fit);
        let best = fits.min_by_key(|(position, scale, base)| {
            (
                *scale != 1 || !base.terms.is_empty(),
                self.counters[*position].param.is_none(),
            )
        });
        let (position, scale, base) = match best {
            Some(best) => best,
            None if self.counters.len() >= MAX_COUNTERS => return None,
            None => {
                let (affine, induction, param) = (affine.clone(), None, None);
                self.counters.push(Counter {
                    affine,
                    induction,
                    param,
                });
                (self.counters.len() - 1, 1, Polynomial::default())
            }
        };
        let counter = self.param(graph, position);
        let (base, index) = (
            base.build(graph),
            graph.binary_imm(Opcode::Imul, counter, scale),
        );
        Some(graph.add(base, index))
    }

    fn param(&mut self, graph: &mut Graph, position: usize) -> Id {
        let (data, counter) = (self.data, &mut self.counters[position]);
        let existing = counter.induction.as_ref().map(|induction| induction.param);
        if let Some(param) = counter
            .param
            .or(existing.filter(|&param| graph[param].ty == I64))
        {
            return *counter.param.insert(param);
        }
        let param = graph.add_param(data.header, I64);
        let (start, stride) = (
            counter.affine.start.build(graph),
            counter.affine.stride.build(graph),
        );
        let (next, back) = (graph.add(param, stride), data.back_index(graph));
        graph[data.preheader].edges[0].args.push(start);
        graph[data.latch].edges[back].args.push(next);
        // A narrow induction lives on in the low bits.
        if let Some(induction) = &counter.induction {
            let mut flags = Flags::empty();
            flags.set(Flags::NO_SIGNED_WRAP, induction.keeps_signed);
            for (narrow, wide) in [(induction.param, param), (induction.next, next)] {
                let low = graph.make(Op::Pure(Opcode::Ireduce), graph[narrow].ty, &[wide], flags);
                graph.replace(narrow, low);
            }
        }
        *counter.param.insert(param)
    }

    /// Ends the loop by a counter that it needs anyway.
    fn replace_test(&self, graph: &mut Graph, trips: Id) {
        let usable =
            |counter: &Counter| Some((counter.param?, counter.affine.stride.as_constant()?));
        let Some((param, stride)) = self.counters.iter().find_map(usable) else {
            return;
        };
        let data = self.data;
        graph.location = graph[data.latch].location;
        let position = graph[data.header]
            .params
            .iter()
            .position(|&other| other == param);
        let position = position.expect("a counter is a parameter");
        let (start, next) = (
            data.entry_edge(graph).args[position],
            data.back_edge(graph).args[position],
        );
        let distance = graph.binary_imm(Opcode::Imul, trips, stride);
        let end = graph.add(start, distance);
        let cc = if data.back_index(graph) == 0 {
            IntCC::NotEqual
        } else {
            IntCC::Equal
        };
        graph[data.latch].operands[0] = graph.icmp(cc, next, end);
    }
}
