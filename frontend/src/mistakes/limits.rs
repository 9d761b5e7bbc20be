//! What keeps an unknown trip count or team size small, though such numbers are taken to be ample.

use super::sample::{Sample, known};
use super::term::{Shape, Term, Terms};
use super::trace::{ScopeId, Trace};
use crate::ast::BinaryOp;

/// Code that none of these values lets run is there for small numbers only.
const AMPLE: [i64; 3] = [1 << 30, 8, 5];

/// What `count` may never exceed where `guard` holds in `scope`. It is 1 under a test such as
/// `n <= 4`, as that is the cautious answer, and 4 for `min(n, 4)`.
pub fn limit(trace: &Trace, scope: ScopeId, guard: Term, count: Term) -> Option<i64> {
    let terms = &trace.terms;
    let count_if = |term, value| Sample::assuming(trace, term, value).known(count);
    let is_dead_if = |term, value| Sample::assuming(trace, term, value).is_dead(scope, guard);
    let (mut pending, mut limits) = (vec![count], Vec::new());
    while let Some(term) = pending.pop() {
        match terms.shape(term) {
            Shape::Select(condition, ..) => {
                limits.extend([0, 1].into_iter().filter_map(|it| count_if(condition, it)));
            }
            Shape::Binary { op, left, right } => {
                let greatest = match (op.op, terms.as_constant(right).and_then(known)) {
                    (BinaryOp::Remainder, Some(divisor @ 1..)) => Some(divisor - 1),
                    (BinaryOp::BitAnd, Some(mask @ 0..)) => Some(mask),
                    _ => None,
                };
                limits.extend(greatest.and_then(|it| count_if(term, it)));
                pending.extend([left, right]);
            }
            Shape::Wrap { value, .. } => pending.push(value),
            Shape::Constant(_) | Shape::Index(_) => {}
            _ => {
                let most = AMPLE.into_iter().try_fold(0, |most: i64, value| {
                    let count = if is_dead_if(term, value) {
                        1
                    } else {
                        count_if(term, value)?
                    };
                    (count < value).then_some(most.max(count))
                });
                limits.extend(most.filter(|&it| it < 2));
            }
        }
    }
    limits.into_iter().min()
}

/// Whether a loop's bound may be a branch in disguise, as in `k < (is_mine ? 5 : 0)`.
pub fn is_chosen(terms: &Terms, bound: Term) -> bool {
    let any = |operands: [Term; 2]| operands.into_iter().any(|it| is_chosen(terms, it));
    match terms.shape(bound) {
        Shape::Forgotten(_) => true,
        Shape::Select(_, a, b) => [a, b].contains(&Term::ZERO) || any([a, b]),
        Shape::Binary { op, left, right } => op.op.is_comparison() || any([left, right]),
        Shape::Wrap { value, .. } | Shape::First { value, .. } => is_chosen(terms, value),
        _ => false,
    }
}
