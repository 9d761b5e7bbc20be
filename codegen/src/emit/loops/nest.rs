//! Nests of loops, and the walk over one chunk of their iterations.
//!
//! A collapsed nest is walked a row at a time. So it divides only once for each chunk, and its
//! innermost loop is a plain one that the optimiser can work on.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};

use crate::Emitter;
use crate::emit::clauses;
use crate::emit::ir::Counted;
use crate::error::Result;

/// Loops inside each other, each with an index that counts from zero. A lone trip count converts to
/// a nest of one loop.
///
/// ```
/// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
/// # fn example(omp: &mut Emitter, rows: Value, columns: Value) -> Result<(), Error> {
/// let each = omp.begin_for(For::new(Nest::new(&[rows, columns])))?;
/// let (row, column) = (each.indices()[0], each.indices()[1]);
/// omp.end_loop(each)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Nest {
    counts: Vec<Value>,
    collapsed: usize,
    /// How many loops were collapsed before [`Self::uncollapsed`].
    merged: usize,
    range: Option<Range<Value>>,
}

impl From<Value> for Nest {
    fn from(count: Value) -> Self {
        Self::new(&[count])
    }
}

impl Nest {
    /// Loops with these trip counts, outermost first, all collapsed into one. A negative count is
    /// as good as zero. A product above `i64::MAX`, which no loop can finish, counts as that.
    pub fn new(counts: &[Value]) -> Self {
        Self {
            counts: counts.to_vec(),
            collapsed: counts.len(),
            merged: 0,
            range: None,
        }
    }

    clauses! {
        /// Shares out only this many outer loops. The others run in order inside them.
        collapse(loops: usize) => collapsed = loops;
        /// Keeps only these iterations of the collapsed loops. The indices, and which iteration is
        /// the last, are still those of the whole nest.
        range(iterations: Range<Value>) => range = Some(iterations);
    }

    pub(in crate::emit) fn counts(&self) -> &[Value] {
        &self.counts
    }

    /// Part of the same nest in another function, where `counts` are its trip counts.
    pub(in crate::emit) fn part(&self, counts: &[Value], iterations: Range<Value>) -> Self {
        Self::new(counts).collapse(self.collapsed).range(iterations)
    }

    /// The same iterations in the same order, with as little collapsed as can be.
    pub(super) fn uncollapsed(self) -> Self {
        match self.range {
            None if (1..=self.counts.len()).contains(&self.collapsed) => Self {
                merged: self.collapsed,
                collapsed: 1,
                ..self
            },
            _ => self,
        }
    }
}

/// A nest that has been checked and measured.
#[derive(Clone, Debug)]
pub(in crate::emit) struct Space {
    pub(super) counts: Vec<Value>,
    pub(super) collapsed: usize,
    /// The iterations of the collapsed loops.
    pub(super) total: Value,
    /// Those that are to run: `length` of them from `start`, or from zero.
    pub start: Option<Value>,
    pub length: Value,
}

/// The loops around a body.
#[derive(Clone, Debug)]
pub(super) struct Walk {
    pub indices: Vec<Value>,
    pub iteration: Value,
    pub header: Block,
    /// The last of the collapsed loops, then those inside it.
    loops: Vec<Counted>,
    rows: Option<Rows>,
}

/// The loop over the rows of a collapsed chunk. Its header takes an iteration and its indices.
#[derive(Clone, Debug)]
struct Rows {
    header: Block,
    exit: Block,
    next_iteration: Value,
}

impl Emitter<'_, '_> {
    pub(in crate::emit) fn space(&mut self, nest: &Nest) -> Result<Space> {
        if !(1..=nest.counts.len()).contains(&nest.collapsed) {
            return Err(self.bad_operand("nest", "one or more loops, and collapse some of them"));
        }
        for &count in &nest.counts {
            self.expect(count, I64, "trip count")?;
        }
        let counts: Vec<_> = (nest.counts.iter())
            .map(|&count| self.at_least(count, 0))
            .collect();
        let mut total = counts[0];
        for (depth, &count) in counts.iter().enumerate().skip(1) {
            if depth < nest.collapsed {
                total = self.saturating_product(total, count);
            } else if depth < nest.merged {
                total = self.ins().select(count, total, count);
            }
        }
        let (mut start, mut length) = (None, total);
        if let Some(range) = &nest.range {
            self.expect(range.start, I64, "range")?;
            self.expect(range.end, I64, "range")?;
            let first = self.at_least(range.start, 0);
            let end = self.ins().smin(range.end, total);
            let end = self.ins().smax(end, first);
            (start, length) = (Some(first), self.ins().isub(end, first));
        }
        Ok(Space {
            counts,
            collapsed: nest.collapsed,
            total,
            start,
            length,
        })
    }

    fn saturating_product(&mut self, left: Value, right: Value) -> Value {
        let (low, most) = (self.ins().imul(left, right), self.word(i64::MAX));
        let (high, low) = (self.ins().umulhi(left, right), self.ins().umin(low, most));
        self.ins().select(high, most, low)
    }

    /// The indices of the collapsed loops in one of their iterations.
    fn indices_at(&mut self, space: &Space, mut iteration: Value) -> Vec<Value> {
        let mut indices = Vec::new();
        for &count in space.counts[1..space.collapsed].iter().rev() {
            let outer = self.ins().udiv(iteration, count);
            let whole = self.ins().imul(outer, count);
            indices.push(self.ins().isub(iteration, whole));
            iteration = outer;
        }
        indices.push(iteration);
        indices.reverse();
        indices
    }

    /// A walk that visits only the first iteration of a chunk, and has no loop.
    pub(super) fn first_of(&mut self, space: &Space, chunk: &Range<Value>) -> Walk {
        let header = self.builder.create_block();
        self.fall_into(header);
        let (mut indices, mut iteration) = (self.indices_at(space, chunk.start), chunk.start);
        for &count in &space.counts[space.collapsed..] {
            indices.push(self.word(0));
            iteration = self.ins().imul(iteration, count);
        }
        Walk {
            indices,
            iteration,
            header,
            loops: Vec::new(),
            rows: None,
        }
    }

    /// Starts the loops over a chunk that is not empty.
    pub(super) fn open_walk(&mut self, space: &Space, chunk: &Range<Value>) -> Walk {
        let mut walk = if space.collapsed == 1 {
            let counted = self.open_counted(chunk.start, chunk.end);
            Walk {
                indices: vec![counted.index],
                iteration: counted.index,
                header: counted.header,
                loops: vec![counted],
                rows: None,
            }
        } else {
            self.open_rows(space, chunk)
        };
        for &count in &space.counts[space.collapsed..] {
            let (zero, before) = (self.word(0), self.ins().imul(walk.iteration, count));
            let counted = self.open_counted(zero, count);
            walk.iteration = self.ins().iadd(before, counted.index);
            walk.indices.push(counted.index);
            walk.header = counted.header;
            walk.loops.push(counted);
        }
        walk
    }

    fn open_rows(&mut self, space: &Space, chunk: &Range<Value>) -> Walk {
        let [header, exit] = [(); 2].map(|()| self.builder.create_block());
        let first = self.indices_at(space, chunk.start);
        self.jump_to_row(header, chunk.start, &first);
        self.builder.switch_to_block(header);
        let mut parameter = || self.builder.append_block_param(header, I64);
        let iteration = parameter();
        let mut indices: Vec<Value> = first.iter().map(|_| parameter()).collect();
        let is_done = (self.ins()).icmp(IntCC::SignedGreaterThanOrEqual, iteration, chunk.end);
        self.leave_if(is_done, exit);

        let last = space.collapsed - 1;
        let row_start = self.ins().isub(iteration, indices[last]);
        let end = self.ins().isub(chunk.end, row_start);
        let end = self.ins().smin(end, space.counts[last]);
        let next_iteration = self.ins().iadd(row_start, end);
        let counted = self.open_counted(indices[last], end);
        indices[last] = counted.index;
        Walk {
            indices,
            iteration: self.ins().iadd(row_start, counted.index),
            header: counted.header,
            loops: vec![counted],
            rows: Some(Rows {
                header,
                exit,
                next_iteration,
            }),
        }
    }

    fn jump_to_row(&mut self, header: Block, iteration: Value, indices: &[Value]) {
        let values = std::iter::once(&iteration).chain(indices);
        let arguments: Vec<BlockArg> = values.map(|&value| value.into()).collect();
        self.ins().jump(header, &arguments);
    }

    /// Ends the loops. `after_iteration` runs after each iteration of the collapsed ones.
    pub(super) fn close_walk(
        &mut self,
        space: &Space,
        walk: &Walk,
        after_iteration: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some((&shared, inner)) = walk.loops.split_first() else {
            return Ok(());
        };
        for &counted in inner.iter().rev() {
            self.close_counted(counted);
        }
        after_iteration(self)?;
        self.close_counted(shared);
        let Some(rows) = &walk.rows else {
            return Ok(());
        };
        let (zero, mut carry) = (self.word(0), self.word(1));
        let mut next = vec![zero; space.collapsed];
        for depth in (0..space.collapsed - 1).rev() {
            next[depth] = self.ins().iadd(walk.indices[depth], carry);
            if depth > 0 {
                let wraps = (self.ins()).icmp(IntCC::Equal, next[depth], space.counts[depth]);
                next[depth] = self.ins().select(wraps, zero, next[depth]);
                carry = self.ins().uextend(I64, wraps);
            }
        }
        self.jump_to_row(rows.header, rows.next_iteration, &next);
        self.builder.seal_block(rows.header);
        self.proceed_in(rows.exit);
        Ok(())
    }
}
