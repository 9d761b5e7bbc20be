//! Non-rectangular nests, which are shared out as one flat loop.
//!
//! A *row* is one run of the innermost loop. A cursor steps through the rows like an odometer:
//! once through them all to count the iterations, and then on each thread, to find the row that
//! holds an index. That costs one comparison for an index in the same row as the one before.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{Block, InstBuilder, TrapCode, Type, Value};
use cranelift_frontend::Variable;

use super::Steps;
use super::steps::resize;
use crate::error::Result;
use crate::{Construct, Emitter};

/// A place in a nest whose inner loops have bounds that depend on the variables of outer ones.
///
/// The host evaluates the inner headers twice, both times in a [`Search`]: before the construct to
/// count the iterations, and in its body to find one of them.
///
/// ```
/// # use forklift_codegen::{*, loops::*, cranelift_codegen::ir::{types::I64, Value}};
/// # fn example(omp: &mut Emitter, zero: Value, n: Value) -> Result<(), Error> {
/// // for i in 0..n { for j in 0..i { ... } }
/// let enter_row = |omp: &mut Emitter, search: &mut Search| {
///     let row = Header::new(zero, Test::Less, search.values()[0]).steps(omp)?;
///     search.enter(omp, row)
/// };
/// let outer = Header::new(zero, Test::Less, n).steps(omp)?;
/// let mut search = Cursor::new(omp, outer, &[I64])?.count(omp)?;
/// enter_row(omp, &mut search)?;
/// let total = search.census(omp)?.total;
///
/// let cursor = Cursor::new(omp, outer, &[I64])?;
/// let each = omp.begin_for(For::new(total))?;
/// let mut search = cursor.seek(omp, each.index())?;
/// enter_row(omp, &mut search)?;
/// let [i, j] = [search.values()[0], search.values()[1]];
/// omp.end_loop(each)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Cursor {
    outermost: Steps,
    wheels: Vec<Wheel>,
    /// The number of iterations before the current row.
    passed: Variable,
}

/// A loop's current [`Steps`], and its index in them.
#[derive(Clone, Copy, Debug)]
struct Wheel {
    ty: Type,
    start: Variable,
    step: Variable,
    count: Variable,
    index: Variable,
}

/// A cursor on the move. It takes the header of each inner loop in turn, through
/// [`enter`](Self::enter), and the builder stands where the next one is to be evaluated.
#[derive(Debug)]
#[must_use = "enter each inner loop"]
pub struct Search {
    cursor: Cursor,
    /// The index that is sought, and where it is found; or none, to count.
    goal: Option<(Value, Block)>,
    /// Where a new row is looked at.
    examine: Block,
    exhausted: Block,
    /// For each loop but the innermost, where it takes its next value.
    advances: Vec<Block>,
    entered: Vec<Steps>,
    values: Vec<Value>,
}

/// What counting a nest has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Census {
    /// The number of iterations.
    pub total: Value,
    /// The steps of each loop when it runs for the last time. They give its variable's
    /// [final value](Steps::end).
    pub last: Vec<Steps>,
}

impl Cursor {
    /// A cursor before the first iteration. `inner` has the types of the other loops' variables.
    pub fn new(omp: &mut Emitter, outermost: Steps, inner: &[Type]) -> Result<Self> {
        omp.admit(Construct::Nest)?;
        if inner.is_empty() || !inner.iter().all(|ty| ty.is_int()) {
            return Err(omp.bad_operand("inner loops", "one or more, over integers"));
        }
        let types = [&[omp.integer_type(outermost.start, "start")?], inner].concat();
        let zero = omp.word(0);
        let wheel = |ty| {
            let start = match ty {
                I128 => resize(omp, zero, ty, true),
                _ => omp.ins().iconst(ty, 0),
            };
            let [step, count, index] = [(); 3].map(|()| omp.variable(I64, zero));
            Wheel {
                ty,
                start: omp.variable(ty, start),
                step,
                count,
                index,
            }
        };
        let cursor = Self {
            outermost,
            wheels: types.into_iter().map(wheel).collect(),
            passed: omp.variable(I64, zero),
        };
        cursor.rewind(omp);
        Ok(cursor)
    }

    /// Starts to count the iterations. [`Search::census`] has the result.
    pub fn count(self, omp: &mut Emitter) -> Result<Search> {
        omp.admit(Construct::Nest)?;
        let examine = omp.loop_header();
        self.next_row(omp, examine, None)
    }

    /// Starts to look for the iteration with this index. [`Search::values`] has the result.
    pub fn seek(&self, omp: &mut Emitter, index: Value) -> Result<Search> {
        omp.admit(Construct::Nest)?;
        omp.expect(index, I64, "index")?;
        let (examine, found) = (omp.loop_header(), omp.builder.create_block());
        let [passed, length] = self.row(omp);
        let column = omp.ins().isub(index, passed);
        let is_in_row = omp.ins().icmp(IntCC::UnsignedLessThan, column, length);
        omp.leave_if(is_in_row, found);
        // A scan passes over its iterations twice.
        let is_earlier = omp.ins().icmp(IntCC::UnsignedLessThan, index, passed);
        omp.if_then(is_earlier, |omp| {
            self.rewind(omp);
            Ok(())
        })?;
        self.clone().next_row(omp, examine, Some((column, found)))
    }

    /// Puts the outermost loop before its first iteration, and exhausts the others.
    fn rewind(&self, omp: &mut Emitter) {
        let zero = omp.word(0);
        omp.builder.def_var(self.passed, zero);
        for wheel in &self.wheels {
            omp.builder.def_var(wheel.count, zero);
        }
        self.wheels[0].set(omp, self.outermost);
    }

    /// The iterations before the current row, and in it.
    fn row(&self, omp: &mut Emitter) -> [Value; 2] {
        let innermost = self.wheels[self.wheels.len() - 1];
        [self.passed, innermost.count].map(|variable| omp.builder.use_var(variable))
    }

    fn next_row(
        self,
        omp: &mut Emitter,
        examine: Block,
        goal: Option<(Value, Block)>,
    ) -> Result<Search> {
        let [passed, length] = self.row(omp);
        let (passed, most) = (omp.ins().iadd(passed, length), omp.word(i64::MAX));
        let passed = omp.ins().umin(passed, most);
        omp.builder.def_var(self.passed, passed);
        let advances: Vec<_> = (self.wheels[1..].iter())
            .map(|_| omp.builder.create_block())
            .collect();
        omp.ins().jump(advances[advances.len() - 1], &[]);
        let mut search = Search {
            entered: vec![self.outermost],
            cursor: self,
            goal,
            examine,
            exhausted: omp.builder.create_block(),
            advances,
            values: Vec::new(),
        };
        search.advance(omp)?;
        Ok(search)
    }
}

impl Wheel {
    /// Puts the wheel before the first of `steps`.
    fn set(self, omp: &mut Emitter, steps: Steps) {
        let before_first = omp.word(-1);
        omp.builder.def_var(self.start, steps.start);
        omp.builder.def_var(self.step, steps.step);
        omp.builder.def_var(self.count, steps.count);
        omp.builder.def_var(self.index, before_first);
    }

    /// What `steps`, which the wheel was set to elsewhere, are here.
    fn current(self, omp: &mut Emitter, steps: Steps) -> Steps {
        let [start, step, count] =
            [self.start, self.step, self.count].map(|variable| omp.builder.use_var(variable));
        Steps {
            start,
            step,
            count,
            ..steps
        }
    }
}

impl Search {
    /// The variables of the loops around the one to enter next, outermost first. When a seek has
    /// entered the innermost loop, they are those of the iteration that it has found.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Takes the steps of the next loop. Those of one that is rectangular can be worked out once,
    /// beforehand.
    pub fn enter(&mut self, omp: &mut Emitter, steps: Steps) -> Result<()> {
        omp.admit(Construct::Nest)?;
        let wheel = self.cursor.wheels.get(self.entered.len());
        let wheel = wheel.ok_or(omp.misplaced("a loop that is yet to be entered"))?;
        omp.expect(steps.start, wheel.ty, "start")?;
        wheel.set(omp, steps);
        let next = self.advances.get(self.entered.len()).copied();
        self.entered.push(steps);
        omp.ins().jump(next.unwrap_or(self.examine), &[]);
        if next.is_some() {
            return self.advance(omp);
        }
        for &block in self.advances.iter().chain([&self.examine]) {
            omp.builder.seal_block(block);
        }
        omp.proceed_in(self.exhausted);
        let Some((column, found)) = self.goal else {
            return Ok(());
        };
        // Only a program that changes its bounds on the way gets here.
        omp.ins().trap(TrapCode::unwrap_user(1));
        omp.proceed_in(found);
        omp.builder.def_var(wheel.index, column);
        self.read_values(omp)
    }

    /// Ends a count that has entered every loop.
    pub fn census(self, omp: &mut Emitter) -> Result<Census> {
        omp.admit(Construct::Nest)?;
        if self.goal.is_some() || self.entered.len() < self.cursor.wheels.len() {
            return Err(omp.misplaced("a count that has entered every loop"));
        }
        let loops = self.cursor.wheels.iter().zip(self.entered);
        Ok(Census {
            last: (loops.map(|(wheel, steps)| wheel.current(omp, steps))).collect(),
            total: omp.builder.use_var(self.cursor.passed),
        })
    }

    /// Moves the loop that was entered last to its next value, or else carries outwards.
    fn advance(&mut self, omp: &mut Emitter) -> Result<()> {
        let depth = self.entered.len() - 1;
        omp.builder.switch_to_block(self.advances[depth]);
        let wheel = self.cursor.wheels[depth];
        let [index, count] = [wheel.index, wheel.count].map(|it| omp.builder.use_var(it));
        let index = omp.ins().iadd_imm_s(index, 1);
        omp.builder.def_var(wheel.index, index);
        let is_spent = (omp.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
        let outer = depth.checked_sub(1).map(|outer| self.advances[outer]);
        omp.leave_if(is_spent, outer.unwrap_or(self.exhausted));
        self.read_values(omp)
    }

    fn read_values(&mut self, omp: &mut Emitter) -> Result<()> {
        let loops = self.cursor.wheels.iter().zip(&self.entered);
        let value = |(wheel, &steps): (&Wheel, &Steps)| {
            let index = omp.builder.use_var(wheel.index);
            wheel.current(omp, steps).at(omp, index)
        };
        self.values = loops.map(value).collect::<Result<_>>()?;
        Ok(())
    }
}
