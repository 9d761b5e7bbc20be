//! Private copies that are read before they are set, or accumulated with the wrong operator.

use super::sample::Sample;
use super::trace::{Access, Effect, Histories, Object, Role, ScopeKind, Trace};
use super::wording::{Wording, operator_name};
use super::{UNSET_PRIVATE, WRONG_REDUCTION};
use crate::ast::directive::ReductionOperator;
use crate::diagnostic::Diagnostic;

pub fn check(trace: &Trace, histories: &Histories, wording: &Wording) -> Vec<Diagnostic> {
    let check_object = |(_, object): (_, &Object)| match object.role {
        Role::Local | Role::Private | Role::Lastprivate => {
            unset_read(trace, object, histories.of(object.address), wording)
        }
        Role::Reduction(stated) => {
            wrong_operator(trace, object, stated, histories.of(object.address), wording)
        }
        Role::Other | Role::Firstprivate => None,
    };
    trace.objects.iter().filter_map(check_object).collect()
}

/// The one operator with which all of these accesses accumulate.
pub fn common_operator(accesses: &[&Access]) -> Option<ReductionOperator> {
    let mut effects = accesses
        .iter()
        .map(|it| it.effect)
        .filter(|it| !matches!(it, Effect::PartOfUpdate | Effect::Copied));
    match effects.next()? {
        first @ Effect::Update(operator) if effects.all(|it| it == first) => operator,
        _ => None,
    }
}

/// A read is certain to find no value if nothing ever sets one, or if the first iteration makes
/// it before anything does.
fn unset_read(
    trace: &Trace,
    object: &Object,
    history: &[&Access],
    wording: &Wording,
) -> Option<Diagnostic> {
    let sets = |it: &&Access| matches!(it.effect, Effect::Write | Effect::Escape | Effect::Lent);
    let before_set = history.iter().copied().take_while(|it| !sets(it));
    let mut reads = before_set.filter(|it| it.effect.needs_value()).peekable();
    reads.peek()?;
    let is_never_set = !history.iter().any(sets);
    // A task or an inner team may wait for a store that comes later in the text.
    let is_in_order = |read: &Access| {
        let mut kinds = trace
            .scopes_between(read.scope, object.scope)
            .map(|it| trace[it].kind);
        !kinds.any(|it| matches!(it, ScopeKind::Task { .. } | ScopeKind::Team { .. }))
    };
    // A loop that does not set it, and whose bound is computed nearby, may at first be empty.
    let is_entered = |read: &Access, sample: &Sample| {
        trace
            .scopes_between(read.scope, object.scope)
            .all(|it| match trace[it].kind {
                ScopeKind::Loop(trips) => {
                    sample.evaluate(trips.term()).is_determined
                        || history
                            .iter()
                            .any(|set| sets(set) && trace[it].span.contains(&set.time))
                }
                _ => true,
            })
    };
    let read = reads.find(|read| {
        let mut sample = Sample::new(trace, trace[object.scope].span.start);
        !sample.is_dead(read.scope, read.guard)
            && (is_never_set
                || is_in_order(read)
                    && sample.reaches(object.scope, read, |_| 0)
                    && is_entered(read, &sample))
    })?;
    let name = wording.variable(object.var)?;
    let message = format!("the private '{name}' is read before it is set");
    let diagnostic = Diagnostic::caution(UNSET_PRIVATE, read.loc, message);
    if object.role == Role::Local {
        let loc = wording.unit[object.var].loc;
        return Some(
            diagnostic
                .with_note(loc, "it starts here, with no value")
                .with_help("give it a value first"),
        );
    }
    let help = match common_operator(history) {
        Some(op) => format!(
            "to combine the copies, use 'reduction({}: {name})'",
            operator_name(op)
        ),
        None => format!("to start each copy with the outer value, use 'firstprivate({name})'"),
    };
    Some(
        diagnostic
            .with_note(trace[object.scope].loc, "this makes a copy with no value")
            .with_help(help),
    )
}

fn wrong_operator(
    trace: &Trace,
    object: &Object,
    stated: ReductionOperator,
    history: &[&Access],
    wording: &Wording,
) -> Option<Diagnostic> {
    let (used, types) = (common_operator(history)?, &wording.unit.types);
    let element = types.innermost_element(wording.unit[object.var].ty);
    if !clashes(
        stated,
        used,
        types.is_float(element) || types.is_signed(element),
    ) || types.is_pointer(element)
    {
        return None;
    }
    let sample = Sample::new(trace, 0);
    let update = history
        .iter()
        .find(|it| it.effect.stores() && !sample.is_dead(it.scope, it.guard))?;
    let (name, stated, used) = (
        wording.variable(object.var)?,
        operator_name(stated),
        operator_name(used),
    );
    let message =
        format!("'{name}' is accumulated with '{used}', but its reduction has '{stated}'");
    let note = format!("the copies start and are combined as '{stated}' asks");
    let mut diagnostic = Diagnostic::caution(WRONG_REDUCTION, update.loc, message);
    if let Some(test) = history
        .iter()
        .find(|it| it.effect == Effect::PartOfUpdate && it.time > update.time)
    {
        diagnostic = diagnostic.with_note(test.loc, "its old value is used here");
    }
    Some(
        diagnostic
            .with_note(trace[object.scope].loc, note)
            .with_help(format!("use 'reduction({used}: {name})'")),
    )
}

/// Some pairs do have a meaning, such as flags that are set with `|` and counted with `+`, bits
/// that are cleared with `-`, or the greatest of unsigned counts.
fn clashes(stated: ReductionOperator, used: ReductionOperator, is_signed: bool) -> bool {
    use ReductionOperator::*;
    match stated {
        Add => matches!(used, Multiply | BitAnd | LogicalAnd | Min | Max),
        Multiply => matches!(used, Add | BitOr | LogicalOr | BitXor | Min | Max),
        BitOr | LogicalOr | BitXor => matches!(used, Multiply | BitAnd | LogicalAnd | Min),
        BitAnd => matches!(used, BitOr | LogicalOr | Max),
        LogicalAnd => matches!(used, Add | BitOr | LogicalOr | Max),
        Min => matches!(used, Add | Multiply | Max),
        Max => matches!(used, Multiply | Min) || used == Add && is_signed,
        Custom(_) => false,
    }
}
