//! Loops whose trip count is known when they start, and the faster loops that are put before them.
//!
//! A *stage* is a new loop that does a fixed number of the original's iterations at a time, for as
//! long as that many are left. The original stays, and does the rest.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use crate::analysis::induction::{Affine, Induction, Inductions};
use crate::analysis::nest::LoopData;
use crate::graph::{Block, Edge, Graph, Id, Ids};

pub struct Counted<'a> {
    pub data: &'a LoopData,
    pub inductions: Inductions<'a>,
    pub trips: Id,
    pub params: Ids,
    /// What the parameters are in the next iteration.
    pub nexts: Ids,
    pub exit: Edge,
}

impl<'a> Counted<'a> {
    /// `data` must be in [LCSSA form](super::lcssa). The error says what stands in the way.
    pub fn new(graph: &mut Graph, data: &'a LoopData) -> Result<Self, &'static str> {
        let exit = data
            .final_exit(graph)
            .ok_or("it can be left from its middle")?
            .clone();
        let mut inductions = Inductions::find(graph, data);
        let trips = inductions.trip_count(graph);
        Ok(Self {
            data,
            inductions,
            trips: trips.ok_or("its trip count is not known when it starts")?,
            params: graph[data.header].params.clone(),
            nexts: data.back_edge(graph).args.clone(),
            exit,
        })
    }

    /// Whether the loop may run `iterations` times or more.
    pub fn may_reach(&self, graph: &Graph, iterations: u32) -> bool {
        graph
            .as_int(self.trips)
            .is_none_or(|trips| trips as u64 >= iterations.into())
    }
}

/// The code before a loop. It is no part of the function until it is attached.
pub struct Prelude<'a> {
    counted: &'a Counted<'a>,
    first: Block,
    open: Block,
    /// The loop's parameters in the open block, and how many iterations are done by then.
    values: Ids,
    done: Id,
    /// At least this many iterations are left.
    left: u32,
}

pub struct Stage {
    pub preheader: Block,
    pub header: Block,
    /// The loop's parameters when the stage begins.
    pub entering: Ids,
    /// The number of the first iteration that this round does.
    pub index: Id,
    end: Id,
    width: u32,
    /// Where control goes if the stage is skipped or leaves iterations over.
    rest: Block,
    /// Each induction, as of this round.
    counters: Vec<(Induction, Id)>,
}

/// How a stage's round ends.
pub struct Ending {
    pub latch: Block,
    /// The next values of what [`Stage::carry`] gave, in that order.
    pub carried: Ids,
    /// The loop's parameters after the last round. Those of inductions are filled in later.
    pub values: Ids,
    /// What the loop would hand over its exit edge.
    pub results: Ids,
}

impl<'a> Prelude<'a> {
    pub fn new(graph: &mut Graph, counted: &'a Counted<'a>) -> Self {
        graph.location = graph[counted.data.latch].location;
        let first = graph.new_block();
        Self {
            counted,
            first,
            open: first,
            values: counted.data.entry_edge(graph).args.clone(),
            done: graph.constant(I64, 0),
            left: 1,
        }
    }

    fn leave_if(&mut self, graph: &mut Graph, condition: Id, edge: Edge) {
        let next = graph.new_block();
        graph[self.open].branch(condition, edge, Edge::new(next, &[]));
        self.open = next;
    }

    /// Goes straight to the original loop if `condition` holds.
    pub fn skip_if(&mut self, graph: &mut Graph, condition: Id) {
        self.leave_if(
            graph,
            condition,
            Edge::new(self.counted.data.header, &self.values),
        );
    }

    /// Goes straight to the original loop if it has fewer than `iterations`.
    pub fn require(&mut self, graph: &mut Graph, iterations: u32) {
        let is_short = graph.icmp_imm(
            IntCC::UnsignedLessThan,
            self.counted.trips,
            iterations.into(),
        );
        self.skip_if(graph, is_short);
        self.left = iterations;
    }

    pub fn begin_stage(&mut self, graph: &mut Graph, width: u32) -> Stage {
        let state: Ids = self.values.iter().copied().chain([self.done]).collect();
        let rest = graph.block_taking(&state);
        let left = graph.binary(Opcode::Isub, self.counted.trips, self.done);
        if self.left < width {
            let is_short = graph.icmp_imm(IntCC::UnsignedLessThan, left, width.into());
            self.leave_if(graph, is_short, Edge::new(rest, &state));
        }
        let whole = if width.is_power_of_two() {
            graph.binary_imm(Opcode::Band, left, -i64::from(width))
        } else {
            let rounds = graph.divide(Opcode::Udiv, left, width.into());
            graph.binary_imm(Opcode::Imul, rounds, width.into())
        };
        let header = graph.new_block();
        graph[self.open].jump(Edge::new(header, &[self.done]));
        graph[header].hints.is_finite = true;
        let mut stage = Stage {
            preheader: self.open,
            header,
            entering: self.values.clone(),
            index: graph.add_param(header, I64),
            end: graph.add(self.done, whole),
            width,
            rest,
            counters: Vec::new(),
        };
        for (&param, &value) in self.counted.params.iter().zip(&self.values) {
            if let Some(induction) = self.counted.inductions.get(param) {
                let counter = stage.carry(graph, value);
                stage.counters.push((induction.clone(), counter));
            }
        }
        stage
    }

    pub fn end_stage(&mut self, graph: &mut Graph, stage: Stage, mut ending: Ending) {
        let counted = self.counted;
        graph.location = graph[counted.data.latch].location;
        let index = graph.add_imm(stage.index, stage.width.into());
        let mut back = Edge::new(stage.header, &[index]);
        for (&param, value) in counted.params.iter().zip(&mut ending.values) {
            if let Some(induction) = counted.inductions.get(param) {
                back.args.push(stage.counter(graph, param, stage.width));
                *value = induction.after(graph, stage.end);
            }
        }
        back.args.extend(ending.carried);
        for (result, original) in ending.results.iter_mut().zip(&counted.exit.args) {
            if let Some(position) = counted.nexts.iter().position(|next| next == original) {
                *result = ending.values[position];
            }
        }
        let after = graph.new_block();
        let goes_on = graph.icmp(IntCC::NotEqual, index, stage.end);
        graph[ending.latch].branch(goes_on, back, Edge::new(after, &[]));
        let is_done = graph.icmp(IntCC::Equal, stage.end, counted.trips);
        ending.values.push(stage.end);
        let exit = Edge::new(counted.exit.target, &ending.results);
        graph[after].branch(is_done, exit, Edge::new(stage.rest, &ending.values));

        self.open = stage.rest;
        self.values = graph[stage.rest].params.clone();
        self.done = self.values.pop().expect("the count comes last");
        self.left = 1;
    }

    pub fn attach(self, graph: &mut Graph) {
        let rest = Edge::new(self.counted.data.header, &self.values);
        self.attach_to(graph, rest);
    }

    /// As [`Self::attach`], where `onward` takes the place of the original loop.
    pub fn attach_to(self, graph: &mut Graph, onward: Edge) {
        graph[self.open].jump(onward);
        graph[self.counted.data.preheader].jump(Edge::new(self.first, &[]));
    }
}

impl Stage {
    /// A new parameter of the stage's header.
    pub fn carry(&self, graph: &mut Graph, initial: Id) -> Id {
        graph[self.preheader].edges[0].args.push(initial);
        graph.add_param(self.header, graph[initial].ty)
    }

    /// The induction `param`, `ahead` iterations into the round.
    pub fn counter(&self, graph: &mut Graph, param: Id, ahead: u32) -> Id {
        let found = self
            .counters
            .iter()
            .find(|counter| counter.0.param == param);
        let (induction, counter) = found.expect("the parameter is an induction");
        let ahead = graph.constant(I64, ahead.into());
        let distance = induction.distance(graph, ahead);
        graph.add(*counter, distance)
    }

    /// An evenly moving value, `ahead` iterations into the round.
    pub fn affine(&self, graph: &mut Graph, value: &Affine, ahead: u32) -> Id {
        value.at(graph, self.index, ahead)
    }
}
