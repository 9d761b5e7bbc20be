//! Evaluates terms for one choice of iterations and threads.
//!
//! Each unknown stands for a large pseudo-random number, as in polynomial identity testing. So
//! `(i - 1) * n + j` at `i = 1` and `i * n + j` at `i = 0` come out equal with no algebra, and a
//! small result shows that the unknowns have cancelled.

use smallvec::SmallVec;

use super::term::{Operation, Shape, Term, wrapped};
use super::trace::{Access, ScopeId, ScopeKind, Time, Trace, Trips};
use crate::ast::BinaryOp;
use crate::ast::arena::Id;

/// How deep scopes may nest: each has a bit in [`super::term::Depths`].
pub const MOST_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub bits: i64,
    /// Whether it follows from the indices and from what all workers have in common.
    pub is_determined: bool,
}

impl Number {
    fn exactly(bits: i64) -> Self {
        let is_determined = true;
        Self {
            bits,
            is_determined,
        }
    }

    /// The value, if no unknown is left in it.
    pub fn known(self) -> Option<i64> {
        known(self.bits)
    }
}

pub fn known(bits: i64) -> Option<i64> {
    (bits.unsigned_abs() < 1 << 33).then_some(bits)
}

/// A pseudo-random function, with SplitMix64's constants.
pub fn scramble(left: i64, right: i64) -> i64 {
    let round = |bits: u64, factor: u64| (bits ^ bits >> 29).wrapping_mul(factor);
    let seed = (left as u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = round(seed, 0xbf58_476d_1ce4_e5b9).wrapping_add(right as u64);
    let bits = round(round(bits, 0x94d0_49bb_1331_11eb), 0xbf58_476d_1ce4_e5b9);
    (bits ^ bits >> 31) as i64
}

pub struct Sample<'t> {
    trace: &'t Trace,
    /// What arose before this is common to the workers.
    common_before: Time,
    /// Tells one worker from the others.
    worker: i64,
    /// Whether memory may change between the start of one worker and that of the next.
    pub is_memory_changing: bool,
    /// How tests of random numbers come out.
    luck: Option<i64>,
    assumed: Option<(Term, i64)>,
    indices: [Option<Number>; MOST_DEPTH],
}

impl<'t> Sample<'t> {
    /// At first, all indices are unknown.
    pub fn new(trace: &'t Trace, common_before: Time) -> Self {
        Self {
            trace,
            common_before,
            worker: 0,
            is_memory_changing: false,
            luck: None,
            assumed: None,
            indices: [None; MOST_DEPTH],
        }
    }

    /// One in which a term has this value.
    pub fn assuming(trace: &'t Trace, term: Term, value: i64) -> Self {
        Self {
            assumed: Some((term, value)),
            ..Self::new(trace, 0)
        }
    }

    /// Becomes a worker that runs on some thread of `team`, we do not know which.
    pub fn become_worker(&mut self, worker: usize, team: Option<ScopeId>) {
        self.worker = worker as i64;
        if let Some(team) = team {
            self.indices[usize::from(self.trace[team].depth)] = Some(Number {
                bits: scramble(-2, self.worker),
                is_determined: false,
            });
        }
    }

    /// Whether control certainly gets from the start of `outer` to an access, when each scope on
    /// the way has the index that `index_of` gives. The indices stay set.
    pub fn reaches(
        &mut self,
        outer: ScopeId,
        access: &Access,
        index_of: impl Fn(ScopeId) -> i64,
    ) -> bool {
        let trace = self.trace;
        let inner: SmallVec<[_; 8]> = trace.scopes_between(access.scope, outer).collect();
        self.enters(outer, index_of(outer))
            && (inner.into_iter().rev())
                .all(|it| self.holds(trace[it].guard) && self.enters(it, index_of(it)))
            && self.holds(access.guard)
    }

    fn enters(&mut self, scope: ScopeId, index: i64) -> bool {
        let scope = &self.trace[scope];
        let mut at = |index| {
            self.indices[usize::from(scope.depth)] = Some(Number::exactly(index));
            match scope.kind {
                ScopeKind::Loop(Trips::Counted(trips)) => {
                    self.known(trips).is_none_or(|trips| index < trips)
                }
                ScopeKind::Loop(Trips::While {
                    condition,
                    is_counted,
                    repeats,
                }) => {
                    (index == 0 || repeats)
                        && self.known(condition).map_or_else(
                            || is_counted && !self.starts_late(condition),
                            |it| it != 0,
                        )
                }
                _ => true,
            }
        };
        (index == 0 || at(0)) && at(index)
    }

    /// Whether a loop runs from an unknown start up to a small index, as from `n - 1` to `i`.
    fn starts_late(&self, condition: Term) -> bool {
        let terms = &self.trace.terms;
        matches!(terms.shape(condition), Shape::Binary { op, right, .. }
            if matches!(op.op, BinaryOp::Less | BinaryOp::LessEqual)
                && terms.indices(right) != 0
                && self.known(right).is_some())
    }

    /// Whether a guard or a loop around a scope is known to keep control from it.
    pub fn is_dead(&self, scope: ScopeId, guard: Term) -> bool {
        let is_false = |term| self.known(term) == Some(0);
        is_false(guard)
            || self.trace.ancestry(scope).any(|it| {
                let scope = &self.trace[it];
                is_false(scope.guard)
                    || match scope.kind {
                        ScopeKind::Loop(Trips::While { condition, .. }) => is_false(condition),
                        ScopeKind::Loop(Trips::Counted(trips)) => {
                            self.known(trips).is_some_and(|trips| trips <= 0)
                        }
                        _ => false,
                    }
            })
    }

    fn holds(&mut self, condition: Term) -> bool {
        let is_random = self.trace.terms.is_random(condition);
        let mut holds_with = |luck| {
            self.luck = Some(luck);
            let value = self.known(condition);
            self.luck = None;
            value.is_some_and(|it| it != 0)
        };
        condition == Term::ONE || holds_with(1) || is_random && holds_with(0)
    }

    pub fn known(&self, term: Term) -> Option<i64> {
        self.evaluate(term).known()
    }

    fn unknown(&self, time: Time, salt: i64) -> Number {
        Number {
            bits: scramble(time.into(), salt),
            is_determined: time < self.common_before,
        }
    }

    fn fresh(&self, time: Time) -> Number {
        self.unknown(time, self.worker * i64::from(time >= self.common_before))
    }

    pub fn evaluate(&self, term: Term) -> Number {
        if let Some((_, value)) = self.assumed.filter(|it| it.0 == term) {
            return Number::exactly(value);
        }
        match self.trace.terms.shape(term) {
            Shape::Constant(value) => Number::exactly(value),
            Shape::Index(depth) => self.indices[usize::from(depth)]
                .unwrap_or_else(|| Number::exactly(scramble(-1, depth.into()))),
            Shape::Unknown(time) | Shape::Forgotten(time) => self.unknown(time, 0),
            Shape::Object(time, object) => self.unknown(time, object.index() as i64 + 1),
            Shape::Fresh(time) | Shape::Random(time) => self.fresh(time),
            Shape::Chance(time) => self.luck.map_or_else(|| self.fresh(time), Number::exactly),
            Shape::Derived(time, source) => self.unknown(time, self.evaluate(source).bits),
            Shape::Load {
                address,
                stored,
                epoch,
            } => {
                let address = self.evaluate(address);
                let bits = scramble(address.bits, i64::from(stored) << 32 | i64::from(epoch));
                Number {
                    bits,
                    is_determined: address.is_determined && !self.is_memory_changing,
                }
            }
            Shape::Offset(left, right) => self.binary(left, right, i64::wrapping_add),
            Shape::Binary { op, left, right } => self.binary(left, right, |a, b| operate(op, a, b)),
            Shape::Wrap {
                value,
                bits,
                is_signed,
            } => {
                let number = self.evaluate(value);
                let bits = match number.known() {
                    Some(value) => wrapped(value, bits, is_signed),
                    // An unknown subscript or bound is taken to fit an `int`.
                    None if bits >= 32 => number.bits,
                    None => scramble(number.bits, bits.into()),
                };
                Number { bits, ..number }
            }
            Shape::Select(condition, then, otherwise) => self.select(condition, then, otherwise),
            Shape::First { time, depth, value } => match self.indices[usize::from(depth)] {
                Some(Number { bits: 0, .. }) => self.evaluate(value),
                _ => self.unknown(time, 0),
            },
        }
    }

    fn binary(&self, left: Term, right: Term, apply: impl Fn(i64, i64) -> i64) -> Number {
        let (left, right) = (self.evaluate(left), self.evaluate(right));
        Number {
            bits: apply(left.bits, right.bits),
            is_determined: left.is_determined && right.is_determined,
        }
    }

    fn select(&self, condition: Term, then: Term, otherwise: Term) -> Number {
        let condition = self.evaluate(condition);
        match condition.known() {
            Some(0) => self.evaluate(otherwise),
            Some(_) => self.evaluate(then),
            None => {
                let either =
                    self.binary(then, otherwise, |then, otherwise| match then == otherwise {
                        true => then,
                        false => scramble(scramble(condition.bits, then), otherwise),
                    });
                Number {
                    is_determined: either.is_determined && condition.is_determined,
                    ..either
                }
            }
        }
    }
}

fn operate(operation: Operation, left: i64, right: i64) -> i64 {
    let is_scaling = operation.op == BinaryOp::ShiftLeft && (0..16).contains(&right);
    let result = match (known(left), known(right)) {
        _ if operation.is_ring() || is_scaling => operation.apply(left, right),
        (Some(_), Some(_)) => operation.apply(left, right),
        // `n + 1 > n`
        (None, None) if operation.op.is_comparison() => {
            let difference = known(left.wrapping_sub(right));
            let signed = Operation {
                is_unsigned: false,
                ..operation
            };
            difference.and_then(|it| signed.apply(it, 0))
        }
        _ => None,
    };
    result.unwrap_or_else(|| scramble(scramble(left, operation.op as i64), right))
}
