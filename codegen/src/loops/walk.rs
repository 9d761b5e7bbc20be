//! Emits transformed loops, and follows their links back to the indices of the written ones.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::header::trips;
use super::transform::{Item, Link, perfect_nest, too_shallow};
use super::{Level, Loops};
use crate::error::Result;
use crate::{Construct, Emitter, Loop, Serial};

/// Emits [`Loops`] from one body to the next. Call [`next_body`](Self::next_body) until it returns
/// `None`.
#[derive(Debug)]
#[must_use = "call `next_body` until it returns `None`"]
pub struct Walk<'l> {
    loops: &'l Loops,
    open: Vec<Frame<'l>>,
}

/// A place where the host is to emit a body. After a `split`, a body has several.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Visit {
    /// The number of the body: see [`Loops::add`].
    pub body: usize,
    /// The index of each written loop around it, outermost first.
    pub indices: Vec<Value>,
}

/// The inside of a loop, or of a part of a fused one.
#[derive(Debug)]
struct Frame<'l> {
    /// What is yet to be emitted.
    items: &'l [Item],
    each: Option<Loop>,
    /// Where an iteration goes that lies beyond the end of a loop. It is made on first use.
    skip: Option<Block>,
    /// The indices that are known here, by level.
    indices: Vec<Option<Value>>,
    /// The levels whose last cell has been cut short, so that they need no guard.
    exact: Vec<Level>,
}

impl Loops {
    /// Runs all the loops on this thread.
    pub fn walk(&self) -> Walk<'_> {
        let open = vec![self.top_frame()];
        Walk { loops: self, open }
    }

    /// In the body of a construct that was given a [`nest`](Self::nest), runs the other loops.
    pub fn walk_inside(&self, omp: &mut Emitter, each: &Loop) -> Result<Walk<'_>> {
        omp.admit(Construct::Nest)?;
        let (mut frame, mut nest) = (self.top_frame(), perfect_nest(&self.top));
        for &index in each.indices() {
            let (level, items) = nest.next().ok_or(too_shallow())?;
            (frame.indices[level.0], frame.items) = (Some(index), items);
            self.describe(omp, level, each);
        }
        frame.follow_links(omp, self);
        let open = vec![frame];
        Ok(Walk { loops: self, open })
    }

    fn top_frame(&self) -> Frame<'_> {
        Frame {
            items: &self.top,
            each: None,
            skip: None,
            indices: vec![None; self.levels.len()],
            exact: Vec::new(),
        }
    }

    fn describe(&self, omp: &mut Emitter, level: Level, each: &Loop) {
        let level = self.levels[level.0];
        omp.hint(|hints| {
            let hints = hints.loop_at(each.header());
            (hints.location, hints.unroll) = (level.location, level.unroll);
        });
    }
}

impl Walk<'_> {
    /// Ends the body before, if there is one, and moves the builder to where the next belongs.
    pub fn next_body(&mut self, omp: &mut Emitter) -> Result<Option<Visit>> {
        omp.admit(Construct::Nest)?;
        while let Some(mut outer) = self.open.pop() {
            let Some(item) = outer.items.split_off_first() else {
                outer.close(omp)?;
                continue;
            };
            let mut inner = match *item {
                Item::Body(body) => {
                    let written = self.loops.bodies[body].iter();
                    let indices = written.map(|&level| outer.index(level)).collect();
                    self.open.push(outer);
                    return Ok(Some(Visit { body, indices }));
                }
                Item::Loop(level, ref items) => {
                    let mut inner = outer.inner(items);
                    let count = inner.count(omp, self.loops, level);
                    let each = omp.begin_serial(Serial::new(count))?;
                    self.loops.describe(omp, level, &each);
                    (inner.indices[level.0], inner.each) = (Some(each.index()), Some(each));
                    inner
                }
                Item::Fused {
                    part,
                    fused,
                    ref items,
                } => {
                    let (mut inner, index) = (outer.inner(items), outer.index(fused));
                    inner.indices[part.0] = Some(index);
                    inner.skip_unless_below(omp, index, self.loops.count(part));
                    inner
                }
            };
            inner.follow_links(omp, self.loops);
            self.open.extend([outer, inner]);
        }
        Ok(None)
    }
}

impl<'l> Frame<'l> {
    fn inner(&self, items: &'l [Item]) -> Self {
        Self {
            items,
            each: None,
            skip: None,
            indices: self.indices.clone(),
            exact: self.exact.clone(),
        }
    }

    fn close(self, omp: &mut Emitter) -> Result<()> {
        if let Some(skip) = self.skip {
            omp.fall_into(skip);
        }
        self.each.map_or(Ok(()), |each| omp.end_loop(each))
    }

    fn index(&self, level: Level) -> Value {
        self.indices[level.0].expect("the loops that replace a level enclose all that it held")
    }

    /// The trip count of `level` here. It leaves out the iterations that a partial cell lacks, if
    /// the other loop of its grid is further out.
    fn count(&mut self, omp: &mut Emitter, loops: &Loops, level: Level) -> Value {
        for &link in &loops.links {
            let Link::Grid {
                whole,
                grid,
                within,
            } = link
            else {
                continue;
            };
            let [total, size] = [whole, within].map(|level| loops.count(level));
            if let Some(cell) = self.indices[grid.0].filter(|_| level == within) {
                self.exact.push(whole);
                let before = omp.ins().imul(cell, size);
                let left = omp.ins().isub(total, before);
                return omp.ins().umin(left, size);
            }
            if let Some(offset) = self.indices[within.0].filter(|_| level == grid) {
                self.exact.push(whole);
                let (left, zero) = (omp.ins().isub(total, offset), omp.word(0));
                let cells = trips(omp, left, size, false);
                let has_any = omp.ins().icmp(IntCC::UnsignedLessThan, offset, total);
                return omp.ins().select(has_any, cells, zero);
            }
        }
        loops.count(level)
    }

    /// Works out every index that follows from the known ones.
    fn follow_links(&mut self, omp: &mut Emitter, loops: &Loops) {
        for &link in loops.links.iter().rev() {
            let known = &mut self.indices;
            match link {
                Link::Reverse { forward, backward } => {
                    if let (None, Some(index)) = (known[forward.0], known[backward.0]) {
                        let last = omp.ins().iadd_imm_s(loops.count(forward), -1);
                        known[forward.0] = Some(omp.ins().isub(last, index));
                    }
                }
                Link::Part { whole, part, first } => {
                    if let (None, Some(index)) = (known[whole.0], known[part.0]) {
                        known[whole.0] = Some(omp.ins().iadd(first, index));
                    }
                }
                Link::Grid {
                    whole,
                    grid,
                    within,
                } => {
                    let (None, Some(cell), Some(offset)) =
                        (known[whole.0], known[grid.0], known[within.0])
                    else {
                        continue;
                    };
                    let before = omp.ins().imul(cell, loops.count(within));
                    let index = omp.ins().iadd(before, offset);
                    known[whole.0] = Some(index);
                    if !self.exact.contains(&whole) {
                        self.skip_unless_below(omp, index, loops.count(whole));
                    }
                }
            }
        }
    }

    fn skip_unless_below(&mut self, omp: &mut Emitter, index: Value, count: Value) {
        let is_beyond = (omp.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
        let skip = *self.skip.get_or_insert_with(|| omp.builder.create_block());
        omp.leave_if(is_beyond, skip);
    }
}
