//! Non-rectangular nests, which are shared out as one flat loop.
//!
//! A *row* is one run of the innermost loop. A cursor steps through the rows like an odometer:
//! once through them all to count the iterations, and then on each thread, to find the row that
//! holds an index. That costs one comparison for an index in the same row as the one before.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value, types::I64};
use cranelift_frontend::Variable;

use super::range::Range;
use crate::ast::directive::Loop;
use crate::lower::FunctionLowerer;

/// A loop's current [`Range`], and its index in it.
#[derive(Clone, Copy)]
struct Wheel {
    start: Variable,
    step: Variable,
    count: Variable,
    index: Variable,
}

pub(super) struct Cursor<'u> {
    loops: &'u [Loop],
    /// The ranges of the loops that are rectangular.
    fixed: Vec<Option<Range>>,
    wheels: Vec<Wheel>,
    /// The number of iterations before the current row.
    passed: Variable,
}

impl Cursor<'_> {
    fn row(&self) -> Wheel {
        self.wheels[self.wheels.len() - 1]
    }
}

impl<'u> FunctionLowerer<'_, 'u> {
    /// A cursor before the first row. The loops' variables must be bound to private copies.
    pub(super) fn cursor(&mut self, loops: &'u [Loop], fixed: Vec<Option<Range>>) -> Cursor<'u> {
        let variable = |this: &mut Self, ty: Type| {
            let (variable, zero) = (this.builder.declare_var(ty), this.zero(ty));
            this.builder.def_var(variable, zero);
            variable
        };
        let wheel = |each: &Loop| Wheel {
            start: variable(self, self.scalar_type(self.unit[each.var].ty)),
            step: variable(self, I64),
            count: variable(self, I64),
            index: variable(self, I64),
        };
        let wheels = loops.iter().map(wheel).collect();
        let cursor = Cursor {
            loops,
            fixed,
            wheels,
            passed: variable(self, I64),
        };
        self.rewind(&cursor);
        cursor
    }

    /// Puts the outermost loop before its first iteration, and exhausts the others.
    fn rewind(&mut self, cursor: &Cursor<'u>) {
        let zero = self.word(0);
        self.builder.def_var(cursor.passed, zero);
        for wheel in &cursor.wheels {
            self.builder.def_var(wheel.count, zero);
        }
        self.enter_loop(cursor, 0);
    }

    fn enter_loop(&mut self, cursor: &Cursor<'u>, depth: usize) {
        let range = cursor.fixed[depth].unwrap_or_else(|| self.loop_range(&cursor.loops[depth]));
        let (wheel, before_first) = (cursor.wheels[depth], self.word(u64::MAX));
        self.builder.def_var(wheel.start, range.start);
        self.builder.def_var(wheel.step, range.step);
        self.builder.def_var(wheel.count, range.count);
        self.builder.def_var(wheel.index, before_first);
    }

    fn wheel_range(&mut self, wheel: Wheel) -> Range {
        Range {
            start: self.builder.use_var(wheel.start),
            step: self.builder.use_var(wheel.step),
            count: self.builder.use_var(wheel.count),
        }
    }

    /// Moves to the next row, or else goes to `exhausted`.
    fn next_row(&mut self, cursor: &Cursor<'u>, exhausted: Block) {
        let [passed, length] =
            [cursor.passed, cursor.row().count].map(|it| self.builder.use_var(it));
        let passed = self.builder.ins().iadd(passed, length);
        self.builder.def_var(cursor.passed, passed);

        let outer = &cursor.wheels[..cursor.wheels.len() - 1];
        let advances: Vec<_> = outer.iter().map(|_| self.builder.create_block()).collect();
        let found = self.builder.create_block();
        self.jump(advances[outer.len() - 1], &[]);
        for (depth, &wheel) in outer.iter().enumerate().rev() {
            self.start_open_block(advances[depth]);
            let (range, index) = (self.wheel_range(wheel), self.builder.use_var(wheel.index));
            let index = self.builder.ins().iadd_imm_s(index, 1);
            self.builder.def_var(wheel.index, index);
            let exists = (self.builder.ins()).icmp(IntCC::UnsignedLessThan, index, range.count);
            let carry = depth.checked_sub(1).map_or(exhausted, |it| advances[it]);
            let descend = self.builder.create_block();
            self.branch_on(exists, descend, carry);

            self.start_block(descend);
            self.set_loop_variable(cursor.loops[depth].var, range, index);
            self.enter_loop(cursor, depth + 1);
            self.jump(advances.get(depth + 1).copied().unwrap_or(found), &[]);
        }
        advances
            .into_iter()
            .for_each(|block| self.builder.seal_block(block));
        self.start_block(found);
    }

    /// The number of iterations, and the range that each loop has when it runs for the last time.
    pub(super) fn count_rows(&mut self, cursor: &Cursor<'u>) -> (Value, Vec<Range>) {
        let [again, exhausted] = [(); 2].map(|()| self.builder.create_block());
        self.jump(again, &[]);
        self.start_open_block(again);
        self.next_row(cursor, exhausted);
        self.jump(again, &[]);
        self.builder.seal_block(again);
        self.start_block(exhausted);
        let ranges = cursor.wheels.iter().map(|&wheel| self.wheel_range(wheel));
        let ranges = ranges.collect();
        (self.builder.use_var(cursor.passed), ranges)
    }

    /// Gives the loops' variables their values in the iteration with a flat `index`.
    pub(super) fn seek(&mut self, cursor: &Cursor<'u>, index: Value) {
        let [test, miss, back, forward, hit, beyond] =
            [(); 6].map(|()| self.builder.create_block());
        self.jump(test, &[]);
        self.start_open_block(test);
        let [passed, length] =
            [cursor.passed, cursor.row().count].map(|it| self.builder.use_var(it));
        let column = self.builder.ins().isub(index, passed);
        let is_in_row = (self.builder.ins()).icmp(IntCC::UnsignedLessThan, column, length);
        self.branch_on(is_in_row, hit, miss);

        // A scan passes over its iterations twice.
        self.start_block(miss);
        let is_earlier = (self.builder.ins()).icmp(IntCC::UnsignedLessThan, index, passed);
        self.branch_on(is_earlier, back, forward);
        self.start_block(back);
        self.rewind(cursor);
        self.fall_into(forward);
        self.next_row(cursor, beyond);
        self.jump(test, &[]);
        self.builder.seal_block(test);
        // Only a program that changes its bounds on the way gets here.
        self.start_block(beyond);
        self.trap();

        self.start_block(hit);
        let range = self.wheel_range(cursor.row());
        self.set_loop_variable(cursor.loops[cursor.loops.len() - 1].var, range, column);
    }
}
