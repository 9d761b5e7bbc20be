//! Tells a conflict in the user's terms, with the clause that would mend it.

use super::{Conflict, Search};
use crate::diagnostic::Diagnostic;
use crate::mistakes::trace::{Access, Effect, ForkKind, ScopeId, ScopeKind};
use crate::mistakes::wording::{Wording, operator_name, verb};
use crate::mistakes::{DATA_RACE, REPEATED_WORK};

pub fn describe(
    search: &Search,
    wording: &Wording,
    family: &[&Access],
    conflict: &Conflict,
) -> Diagnostic {
    let trace = search.trace;
    let (store, other) = (conflict.store.access, conflict.other.access);
    let (name, worker) = (wording.place(store), worker_name(search));
    let varies = |access: &Access| trace.terms.indices(access.address) & search.axes != 0;
    let is_in_loop = |it: ScopeId| trace.terms.indices(store.address) >> trace[it].depth != 0;
    let repeated = search.repeated_loop(store);
    let diagnostic = match repeated {
        Some(repeated)
            if is_in_loop(repeated)
                || matches!(trace[store.scope].kind, ScopeKind::Combining(_)) =>
        {
            let (fault, help) = repetition(search, repeated);
            let (warning, outcome) = match conflict.is_benign {
                true => (REPEATED_WORK, "stores all of"),
                false => (DATA_RACE, "races with the others on"),
            };
            Diagnostic::caution(
                warning,
                store.loc,
                format!("{fault}, and {outcome} '{name}'"),
            )
            .with_note(trace[repeated].loc, "this loop is not shared among them")
            .with_help(help)
        }
        _ if varies(store) || varies(other) => {
            let message = format!(
                "data race on '{name}': one {worker} {} an element that another {}",
                verb(store),
                verb(other)
            );
            Diagnostic::caution(DATA_RACE, store.loc, message)
                .with_help(dependence_help(search, store, other))
        }
        _ => {
            let message = match std::ptr::eq(store, other) {
                true => format!(
                    "data race on '{name}': more than one {worker} {} it",
                    verb(store)
                ),
                false => format!(
                    "data race on '{name}': one {worker} {} it while another {} it",
                    verb(store),
                    verb(other)
                ),
            };
            let mut help = sharing_help(search, wording, family, store);
            if let Some(repeated) = repeated {
                help += &format!("; also, {}", repetition(search, repeated).1);
            } else if search.fork.kind == ForkKind::Threads && is_in_loop(search.fork.scope) {
                help =
                    "share the loop with 'for', or leave it to one thread with 'single'".to_owned();
            }
            Diagnostic::caution(DATA_RACE, store.loc, message).with_help(help)
        }
    };
    with_places(search, diagnostic, store, other)
}

pub fn repeated_sum(search: &Search, wording: &Wording, sum: &Access) -> Diagnostic {
    let (fault, help) = repetition(search, sum.scope);
    let message = format!(
        "{fault}, so '{}' gets every term once from each",
        wording.place(sum)
    );
    with_places(
        search,
        Diagnostic::caution(REPEATED_WORK, sum.loc, message).with_help(help),
        sum,
        sum,
    )
}

fn with_places(
    search: &Search,
    mut diagnostic: Diagnostic,
    store: &Access,
    other: &Access,
) -> Diagnostic {
    let (trace, fork, worker) = (search.trace, search.fork, worker_name(search));
    // A store that races with itself is best explained by what else is done there.
    let mut same_place = trace
        .accesses_in(fork.scope)
        .iter()
        .filter(|it| it.address == store.address);
    let is_telling = |it: &&Access| {
        it.loc != store.loc && !matches!(it.effect, Effect::Copied | Effect::Lent | Effect::Escape)
    };
    let second = if other.loc == store.loc {
        same_place.find(is_telling)
    } else {
        Some(other)
    };
    if let Some(second) = second {
        diagnostic = diagnostic.with_note(
            second.loc,
            format!("another {worker} {} it here", verb(second)),
        );
    }
    let scopes = trace.scopes_between(store.scope, fork.scope);
    if let Some(call) = scopes
        .filter(|&it| matches!(trace[it].kind, ScopeKind::Call))
        .last()
    {
        diagnostic = diagnostic.with_note(trace[call].loc, "in this call");
    }
    diagnostic.with_note(
        trace[fork.scope].loc,
        format!("the {worker}s run at the same time because of this"),
    )
}

fn worker_name(search: &Search) -> &'static str {
    let scope = &search.trace[search.fork.scope];
    match (search.fork.kind, scope.kind) {
        (ForkKind::Threads, _) if scope.is_openacc => "gang",
        (
            ForkKind::Threads,
            ScopeKind::Team {
                is_league: true, ..
            },
        ) => "team",
        (ForkKind::Threads, _) => "thread",
        (ForkKind::Iterations(_) | ForkKind::Lanes { .. }, _) => "iteration",
        (ForkKind::Sections, _) => "section",
        (ForkKind::Tasks, _) => "task",
    }
}

/// What is wrong with a loop that every thread runs, and what would mend it.
fn repetition(search: &Search, repeated: ScopeId) -> (String, &'static str) {
    let worker = worker_name(search);
    let is_nested = matches!(search.trace[repeated].kind, ScopeKind::Divided(_));
    let what = if is_nested {
        "nested 'parallel for'"
    } else {
        "loop"
    };
    let help = match (worker, is_nested) {
        ("gang", _) => "to share the loop among the gangs, put 'acc loop' before it",
        ("team", _) => "to share the loop among the teams, add 'distribute'",
        (_, true) => "to share the loop in the outer team, write 'for' in place of 'parallel for'",
        (_, false) => "to share the loop among the threads, write 'parallel for'",
    };
    (format!("every {worker} runs the whole {what}"), help)
}

fn dependence_help(search: &Search, store: &Access, other: &Access) -> &'static str {
    match search.fork.kind {
        ForkKind::Threads => {
            "put a 'barrier' between the two accesses, or give each its own elements"
        }
        ForkKind::Lanes { .. } => {
            "state the distance of the dependence in 'safelen', or store to another array"
        }
        _ if matches!(
            (store.effect, other.effect),
            (Effect::Update(_), Effect::Update(_))
        ) =>
        {
            "make the update 'atomic', or list the array in a 'reduction' clause"
        }
        _ if search.trace[search.fork.scope].is_openacc => {
            "store to another array, or mark the loop 'seq'"
        }
        ForkKind::Tasks => "order the tasks with 'depend' clauses",
        _ => "store to another array, or keep the iterations in order with 'ordered'",
    }
}

/// For an address that is the same to all workers.
fn sharing_help(search: &Search, wording: &Wording, family: &[&Access], store: &Access) -> String {
    let (trace, kind) = (search.trace, search.fork.kind);
    let mut accesses = family.iter().filter(|it| it.root == store.root);
    let is_reduction = accesses.clone().all(|it| it.effect == store.effect);
    let is_read = accesses.clone().any(|it| it.effect.needs_value());
    let is_scratch = accesses.next().is_some_and(|it| it.effect == Effect::Write);
    let is_one_thread = search
        .guards(store)
        .any(|it| trace.terms.indices(it) & search.axes != 0);
    let has_last = matches!(kind, ForkKind::Iterations(_) | ForkKind::Sections)
        && !trace[search.fork.scope].is_openacc;
    match (wording.listable(store), store.effect) {
        _ if is_one_thread && kind == ForkKind::Threads => {
            "put a 'barrier' between the two accesses".to_owned()
        }
        (Some(name), Effect::Update(Some(op))) if is_reduction && kind != ForkKind::Tasks => {
            format!("add 'reduction({}: {name})'", operator_name(op))
        }
        (Some(name), _) if is_scratch && !is_read && has_last => {
            format!("add 'lastprivate({name})' to keep the last value, or 'private({name})'")
        }
        (Some(name), _) if is_scratch => {
            format!("add 'private({name})', or declare it inside the construct")
        }
        (_, Effect::Update(_)) if is_reduction => {
            "make the update 'atomic', or use a variable with a 'reduction' clause".to_owned()
        }
        _ if is_scratch => format!(
            "give each {} a 'private' variable for it",
            worker_name(search)
        ),
        _ => "make every access 'atomic', with 'capture' where the value is used".to_owned(),
    }
}
