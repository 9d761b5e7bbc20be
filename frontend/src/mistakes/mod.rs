//! Warnings of data races and of other mistakes with directives, given only when they are certain.
//!
//! An optimiser must assume a conflict that it cannot rule out. Here it is the other way round: a
//! warning needs a *witness*, such as two iterations that both reach a store to one address.
//! Whatever is not understood yields no witness, and so silence.
//!
//! [`tracer`] runs each function that has directives once, symbolically, and leaves a
//! [`trace::Trace`] of its accesses. [`race`] tries a few threads and iterations on that, and
//! [`copies`] and [`lost`] follow the life of private and mapped copies.
//!
//! Three things are taken for granted: a team has two threads unless the program says otherwise, a
//! counted loop with an unknown bound runs a few times, and no statement is written never to run.

mod assignments;
mod callees;
mod copies;
mod limits;
mod lost;
mod race;
mod sample;
mod term;
mod trace;
mod tracer;
mod wording;

use rustc_hash::FxHashSet;

use self::assignments::Assignments;
use self::callees::Callees;
use self::wording::Wording;
use crate::ast::{FunctionId, StmtKind, Unit};
use crate::diagnostic::{Diagnostics, Severity};
use crate::source::Sources;
use crate::symbol::Interner;

const DATA_RACE: &str = "data-race";
const REPEATED_WORK: &str = "repeated-work";
const WRONG_REDUCTION: &str = "wrong-reduction";
const UNSET_PRIVATE: &str = "uninitialized-private";
const LOST_RESULT: &str = "lost-result";

/// The names of the warnings.
pub const NAMES: [&str; 5] = [
    DATA_RACE,
    REPEATED_WORK,
    WRONG_REDUCTION,
    UNSET_PRIVATE,
    LOST_RESULT,
];

/// Checks a unit in which no error was found.
pub fn check(unit: &Unit, names: &Interner, sources: &Sources, diagnostics: &mut Diagnostics) {
    let functions = functions_with_directives(unit);
    if functions.is_empty() {
        return;
    }
    let mut callees = Callees::new(unit, names, sources);
    let assignments = Assignments::new(unit);
    // A function is traced again where a team calls it.
    let mut reported = FxHashSet::default();
    for function in functions {
        let Some(trace) = tracer::trace(unit, &mut callees, &assignments, function) else {
            continue;
        };
        let wording = Wording::new(unit, names, &trace);
        let histories = trace.histories();
        let mut found = race::check(&trace, &wording);
        found.extend(copies::check(&trace, &histories, &wording));
        found.extend(lost::check(&trace, &histories, &wording));
        for diagnostic in found {
            if let Severity::Caution(name) = diagnostic.severity
                && reported.insert((name, diagnostic.loc))
            {
                diagnostics.push(diagnostic);
            }
        }
    }
}

/// Statements are numbered as they end, so each belongs to the next function body in that order.
fn functions_with_directives(unit: &Unit) -> Vec<FunctionId> {
    let statements = unit.stmts.iter();
    let mut directives = statements
        .filter(|(_, stmt)| matches!(stmt.kind, StmtKind::Directive(_)))
        .peekable();
    if directives.peek().is_none() {
        return Vec::new();
    }
    let functions = unit.functions.iter();
    let bodies = functions.filter_map(|(id, it)| Some((it.body.as_ref()?.block, id)));
    let mut bodies: Vec<_> = bodies.collect();
    bodies.sort();
    let owner = |stmt| bodies.get(bodies.partition_point(|&(block, _)| block < stmt));
    let owners = directives.filter_map(|(stmt, _)| Some(owner(stmt)?.1));
    let mut owners: Vec<_> = owners.collect();
    owners.dedup();
    owners
}
