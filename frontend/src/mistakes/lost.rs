//! Results that are stored in a copy, which nothing reads, while later code reads the original.

use rustc_hash::FxHashSet;

use super::LOST_RESULT;
use super::copies::common_operator;
use super::sample::Sample;
use super::term::Term;
use super::trace::{
    Access, Effect, Histories, Mapping, Object, Role, ScopeId, ScopeKind, Trace, any_within,
    initial_value,
};
use super::wording::{Wording, operator_name};
use crate::diagnostic::Diagnostic;

struct Losses<'t> {
    trace: &'t Trace,
    histories: &'t Histories<'t>,
    wording: &'t Wording<'t>,
    sample: Sample<'t>,
}

/// A store to a copy that lasts as long as `scope`, and the read of its original.
struct Loss<'t> {
    object: &'t Object,
    scope: ScopeId,
    store: &'t Access,
    read: &'t Access,
}

pub fn check(trace: &Trace, histories: &Histories, wording: &Wording) -> Vec<Diagnostic> {
    let sample = Sample::new(trace, 0);
    let losses = Losses {
        trace,
        histories,
        wording,
        sample,
    };
    let objects = trace.objects.iter();
    let mut found: Vec<_> = objects.filter_map(|(_, it)| losses.in_copy(it)).collect();
    // Who tests that one original has not changed knows what the construct does to the others.
    let deliberate = found
        .iter()
        .filter(|it| losses.expects_old_value(it.scope, it.read, it.store));
    let deliberate: FxHashSet<_> = deliberate.map(|it| trace[it.scope].loc).collect();
    found.retain(|it| !deliberate.contains(&trace[it.scope].loc));
    let in_copies = found.iter().filter_map(|it| losses.describe(it));
    in_copies
        .chain(trace.mappings.iter().filter_map(|it| losses.in_mapping(it)))
        .collect()
}

fn is_discarded(object: &Object) -> bool {
    matches!(object.role, Role::Private | Role::Firstprivate)
}

impl<'t> Losses<'t> {
    /// The first store among these accesses, if they do nothing but store.
    fn unread_store(&self, accesses: &[&'t Access]) -> Option<&'t Access> {
        let only_stores = accesses
            .iter()
            .all(|it| it.effect.stores() || it.effect == Effect::PartOfUpdate);
        only_stores.then(|| self.first_store(accesses))?
    }

    fn first_store(&self, accesses: &[&'t Access]) -> Option<&'t Access> {
        let is_live = |it: &&Access| it.effect.stores() && !self.sample.is_dead(it.scope, it.guard);
        accesses.iter().copied().find(is_live)
    }

    /// The accesses to a root after a construct.
    fn after(&self, scope: ScopeId, root: Term) -> &[&'t Access] {
        let history = self.histories.of(root);
        &history[history.partition_point(|it| it.time < self.trace[scope].span.end)..]
    }

    /// The next access after a construct, if it is a read that looks for the result of `store`.
    fn disappointed_read(&self, scope: ScopeId, root: Term, store: &Access) -> Option<&'t Access> {
        let (trace, unit) = (self.trace, self.wording.unit);
        let member = |access: &Access| unit.field(access.place?).map(|it| (it.name, it.offset));
        let is_whole = |it: &Access| it.place.is_none_or(|it| unit.types.is_record(unit[it].ty));
        let is_relevant = |it: &&&Access| {
            it.effect != Effect::PartOfUpdate
                && (!it.effect.needs_value() || is_whole(it) || member(it) == member(store))
        };
        let read = *self.after(scope, root).iter().find(is_relevant)?;
        if !(read.effect.needs_value() || read.effect == Effect::Lent)
            || self.sample.is_dead(read.scope, read.guard)
        {
            return None;
        }
        let start = trace[scope].span.start;
        let mut around = trace.branches.iter().filter(|it| it.span.contains(&start));
        (!around.any(|it| (it.span.end..it.resume).contains(&read.time))).then_some(read)
    }

    /// Whether a read tests for the value from before a construct, as one does who means the
    /// original to stay as it is.
    fn expects_old_value(&self, scope: ScopeId, read: &Access, store: &Access) -> bool {
        let Some(expected) = read.value.filter(|_| read.effect == Effect::Read) else {
            return false;
        };
        let (trace, expected) = (self.trace, self.sample.evaluate(expected));
        let is_scalar = store
            .place
            .is_some_and(|it| self.wording.unit.as_variable(it).is_some());
        let stored = store
            .value
            .filter(|_| is_scalar && store.effect == Effect::Write);
        if let (Some(stored), Some(expected)) = (
            stored.and_then(|it| self.sample.known(it)),
            expected.known(),
        ) {
            return stored != expected;
        }
        let original = |&root: &Term| Some(trace.objects[trace.object_at(root)?.original?].address);
        std::iter::successors(Some(read.root), original).any(|root| {
            let earlier = self
                .histories
                .of(root)
                .iter()
                .take_while(|it| it.time < trace[scope].span.start);
            let values = earlier
                .filter(|it| it.effect.stores())
                .filter_map(|it| it.value);
            let initial = trace
                .object_at(root)
                .and_then(|it| initial_value(self.wording.unit, it.var));
            values
                .map(|it| self.sample.evaluate(it).bits)
                .chain(initial)
                .any(|it| it == expected.bits)
        })
    }

    fn in_copy(&self, object: &'t Object) -> Option<Loss<'t>> {
        let trace = self.trace;
        let history = is_discarded(object).then(|| self.histories.of(object.address))?;
        // A combined directive makes copies of copies.
        let mut copy = object;
        let mut original = &trace.objects[copy.original?];
        while is_discarded(original) && self.after(copy.scope, original.address).is_empty() {
            (copy, original) = (original, &trace.objects[original.original?]);
        }
        // A copy that is read may be a temporary, unless the original never gets a value.
        let sets = |it: &&Access| it.effect.stores() || it.effect == Effect::Escape;
        let is_never_set =
            original.starts_unset && !self.histories.of(original.address).iter().any(sets);
        let store = match is_never_set {
            true => self.first_store(history),
            false => self.unread_store(history),
        }?;
        Some(Loss {
            object,
            scope: copy.scope,
            store,
            read: self.disappointed_read(copy.scope, original.address, store)?,
        })
    }

    fn describe(
        &self,
        &Loss {
            object,
            scope,
            store,
            read,
        }: &Loss,
    ) -> Option<Diagnostic> {
        let (trace, history) = (self.trace, self.histories.of(object.address));
        let (name, scope) = (self.wording.variable(object.var)?, &trace[scope]);
        let is_in_loop = matches!(trace[object.scope].kind, ScopeKind::Divided(_));
        let help = match (scope.kind, common_operator(history).map(operator_name)) {
            (ScopeKind::Task { .. }, _) => format!("use 'shared({name})', and wait for the task"),
            (ScopeKind::Target, None) if scope.is_openacc => format!("use 'copy({name})'"),
            (ScopeKind::Target, _) if !scope.is_openacc => format!("use 'map(tofrom: {name})'"),
            (_, Some(operator)) => format!("use 'reduction({operator}: {name})'"),
            _ if is_in_loop && !scope.is_openacc => format!("use 'lastprivate({name})'"),
            _ => format!("share '{name}' and let one thread store it, or use a 'reduction'"),
        };
        let message = format!("the value stored in '{name}' is lost, as it goes to a private copy");
        let diagnostic = Diagnostic::caution(LOST_RESULT, store.loc, message)
            .with_note(read.loc, "this reads the original, which has not changed")
            .with_note(scope.loc, "the copy lasts only as long as this construct");
        Some(diagnostic.with_help(help))
    }

    fn in_mapping(&self, mapping: &Mapping) -> Option<Diagnostic> {
        let (trace, scope) = (self.trace, &self.trace[mapping.scope]);
        let history = self.histories.of(mapping.root).iter().copied();
        let inside: Vec<_> = history.filter(|it| scope.span.contains(&it.time)).collect();
        let store = self
            .unread_store(&inside)
            .filter(|_| inside.iter().all(|it| it.is_on_device))?;
        let read = self
            .disappointed_read(mapping.scope, mapping.root, store)
            .filter(|it| !it.is_on_device && !self.expects_old_value(mapping.scope, it, store))?;
        // A function may fetch the data, or tell the program that it shares the host's memory.
        if any_within(&trace.unknown_calls, scope.span.start..read.time) {
            return None;
        }
        let name = self.wording.variable(mapping.var)?;
        let message = format!(
            "the value stored in '{name}' is lost, as it is not copied back from the device"
        );
        let help = match scope.is_openacc {
            true => format!("list '{name}' in 'copy' or 'copyout'"),
            false => format!("list '{name}' in 'map(tofrom: ...)' or 'map(from: ...)'"),
        };
        let diagnostic = Diagnostic::caution(LOST_RESULT, store.loc, message)
            .with_note(
                read.loc,
                "this reads the host's data, which a device does not change",
            )
            .with_note(mapping.loc, "it is mapped here");
        Some(diagnostic.with_help(help))
    }
}
