//! The common loop in one call: a combined `parallel for`, with reductions of scalars.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, Type, Value};
use cranelift_frontend::Variable;

use super::outline::as_array;
use super::{Emitter, For, Operator, Parallel, Reducer, Reduction, Schedule, clauses};
use crate::error::Result;
use crate::{Construct, Error};

/// The trip count and clauses of [`Emitter::parallel_for`].
#[derive(Clone, Debug)]
pub struct ParallelFor {
    count: Value,
    captures: Vec<Value>,
    reductions: Vec<(Operator, Value)>,
    team: Parallel,
    schedule: Schedule,
    chunk: Option<Value>,
    is_fallible: bool,
}

impl ParallelFor {
    /// A loop of `count` iterations, an `i64`, in one block for each thread.
    pub fn new(count: Value) -> Self {
        Self {
            count,
            captures: Vec::new(),
            reductions: Vec::new(),
            team: Parallel::new(),
            schedule: Schedule::Static,
            chunk: None,
            is_fallible: false,
        }
    }

    /// Copies `values` into the body, which finds them in [`Iteration::captures`].
    #[must_use]
    pub fn capture(mut self, values: &[Value]) -> Self {
        self.captures.extend(values);
        self
    }

    /// Adds a total that starts as `initial`, an integer or a float, and that the body adds to with
    /// [`Iteration::accumulate`].
    #[must_use]
    pub fn reduce(mut self, operator: Operator, initial: Value) -> Self {
        self.reductions.push((operator, initial));
        self
    }

    clauses! {
        /// Gives the team's clauses, such as its size or a condition for going parallel.
        team(clauses: Parallel) => team = clauses;
        /// Chooses the schedule.
        schedule(schedule: Schedule) => schedule = schedule;
        /// The chunk size of a static, dynamic or guided schedule.
        chunk(iterations: Value) => chunk = Some(iterations);
        /// Lets the body [`fail`](Emitter::fail), with a code that becomes [`Finished::status`].
        fallible() => is_fallible = true;
    }
}

/// What the body of a [`parallel_for`](Emitter::parallel_for) works with.
#[derive(Debug)]
pub struct Iteration {
    index: Value,
    header: Block,
    captures: Vec<Value>,
    /// For each reduction, this thread's part.
    parts: Vec<(Operator, Type, Variable)>,
}

impl Iteration {
    /// The iteration's number, an `i64` that counts from zero.
    pub fn index(&self) -> Value {
        self.index
    }

    /// The captured values, in order, as values of the body.
    pub fn captures(&self) -> &[Value] {
        &self.captures
    }

    /// The same as an array, to take apart with `let`. It is an error if their number is not `N`.
    pub fn capture_array<const N: usize>(&self) -> Result<[Value; N]> {
        as_array(&self.captures, Construct::For)
    }

    /// The loop's header, as [`Loop::header`](crate::Loop::header).
    pub fn header(&self) -> Block {
        self.header
    }

    /// Combines `value` into the total of this `reduction`, counted from zero.
    pub fn accumulate(&self, omp: &mut Emitter, reduction: usize, value: Value) -> Result<()> {
        omp.admit(Construct::Query)?;
        omp.construct = Construct::For;
        let part = self.parts.get(reduction);
        let &(operator, ty, part) = part.ok_or(omp.bad_operand("reduction", "one that it has"))?;
        omp.expect(value, ty, "accumulated value")?;
        let so_far = omp.builder.use_var(part);
        let more = omp.apply(operator, ty, so_far, value);
        omp.builder.def_var(part, more);
        Ok(())
    }
}

/// What a [`parallel_for`](Emitter::parallel_for) has computed, as values of the calling function.
#[derive(Debug)]
pub struct Finished {
    totals: Vec<Value>,
    status: Value,
}

impl Finished {
    /// The result of each reduction, in order.
    pub fn totals(&self) -> &[Value] {
        &self.totals
    }

    /// An `i32` that is zero, or the first code with which the body failed. The totals then mean
    /// nothing.
    pub fn status(&self) -> Value {
        self.status
    }
}

impl Emitter<'_, '_> {
    /// Runs a loop on a new team of threads, and waits for it. `body` emits one iteration, into
    /// another function: of this function's values it can use only those that it captures.
    ///
    /// A task that the body makes may outlive the body's frame, so it must not be given an address
    /// in there.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::*, *}};
    /// # fn example(omp: &mut Emitter, bytes: Value, length: Value, zero: Value)
    /// # -> Result<Value, Error> {
    /// let clauses = ParallelFor::new(length).capture(&[bytes]).reduce(Operator::Add, zero);
    /// let sum = omp.parallel_for(clauses, |omp, each| {
    ///     let address = omp.builder().ins().iadd(each.captures()[0], each.index());
    ///     let byte = omp.builder().ins().uload8(I64, MemFlagsData::trusted(), address, 0);
    ///     each.accumulate(omp, 0, byte)
    /// })?;
    /// Ok(sum.totals()[0])
    /// # }
    /// ```
    pub fn parallel_for(
        &mut self,
        clauses: ParallelFor,
        body: impl FnOnce(&mut Emitter<'_, '_>, &Iteration) -> Result<()>,
    ) -> Result<Finished> {
        self.try_parallel_for(clauses, body)
    }

    /// As [`parallel_for`](Self::parallel_for), for a closure that fails with the host's own type
    /// of error.
    pub fn try_parallel_for<E: From<Error>>(
        &mut self,
        clauses: ParallelFor,
        body: impl FnOnce(&mut Emitter<'_, '_>, &Iteration) -> Result<(), E>,
    ) -> Result<Finished, E> {
        self.admit(Construct::Parallel)?;
        let mut totals = Vec::new();
        for &(operator, initial) in &clauses.reductions {
            let ty = self.type_of(initial, "initial value")?;
            totals.push((operator, ty, self.share(initial)?));
        }
        let mut team = clauses.team.combined();
        if clauses.is_fallible && team.status.is_none() {
            let none = self.int(0);
            team = team.fallible(self.share(none)?);
        }
        let status = team.status;

        let mut captures = vec![clauses.count];
        captures.extend(clauses.chunk);
        captures.extend(totals.iter().map(|&(_, _, address)| address));
        captures.extend(clauses.captures);
        let outlined = self.parallel(team, &captures)?;
        self.try_outline(outlined, |omp, inputs| -> Result<(), E> {
            let (own, rest) = inputs.captures().split_at(1 + clauses.chunk.iter().len());
            let (addresses, captures) = rest.split_at(totals.len());
            let mut each = For::new(own[0]).schedule(clauses.schedule).nowait();
            if let Some(&chunk) = own.get(1) {
                each = each.chunk(chunk);
            }
            let mut parts = Vec::new();
            for (&(operator, ty, _), &address) in totals.iter().zip(addresses) {
                let part = omp.builder.declare_var(ty);
                each = each.reduce(Reduction::new(Reducer::new(operator, ty), part, address));
                parts.push((operator, ty, part));
            }
            let each = omp.begin_for(each)?;
            let iteration = Iteration {
                index: each.index(),
                header: each.header(),
                captures: captures.to_vec(),
                parts,
            };
            body(omp, &iteration)?;
            Ok(omp.end_loop(each)?)
        })?;

        let status = match status {
            Some(address) => self.load(I32, address, 0),
            None => self.int(0),
        };
        let totals = totals.iter().map(|&(_, ty, at)| self.load(ty, at, 0));
        Ok(Finished {
            totals: totals.collect(),
            status,
        })
    }
}
