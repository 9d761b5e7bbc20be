//! Settles how each variable that a target region uses gets there.

use forklift_codegen::offload::MapKind;

use super::declare::enter_initialisers_targets;
use super::group::lone_group;
use super::item::{Path, listed_pointee, listed_variable};
use super::mapper::{DeclaredMapper, mapper_among};
use crate::ast::directive::Sharing;
use crate::ast::directive::device::{
    Binding, Capture, Construct, MapGroup, Reach, Residence, Target,
};
use crate::ast::{Storage, VarId};
use crate::diagnostic::Diagnostic;
use crate::openmp::check::Checker;
use crate::sema::Sema;
use crate::source::Loc;

/// What becomes of a variable that no clause names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// That of its category: see [`Category`].
    Default,
    Map(MapKind),
    Firstprivate,
    /// It is an error.
    None,
}

impl Treatment {
    pub const TO_FROM: Self = Self::Map(MapKind::TO.union(MapKind::FROM));

    pub const WORDS: &[(&str, Self)] = &[
        ("default", Self::Default),
        ("alloc", Self::Map(MapKind::empty())),
        ("storage", Self::Map(MapKind::empty())),
        ("to", Self::Map(MapKind::TO)),
        ("from", Self::Map(MapKind::FROM)),
        ("tofrom", Self::TO_FROM),
        ("present", Self::Map(MapKind::PRESENT)),
        ("firstprivate", Self::Firstprivate),
        ("none", Self::None),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// First-private by default.
    Scalar,
    /// Mapped `tofrom` by default.
    Aggregate,
    /// By default first-private, and pointing to the device's copy of what it points to, if any.
    Pointer,
}

impl Category {
    pub const WORDS: &[(&str, Option<Self>)] = &[
        ("scalar", Some(Self::Scalar)),
        ("aggregate", Some(Self::Aggregate)),
        ("pointer", Some(Self::Pointer)),
        ("all", None),
    ];
}

#[derive(Debug, Default)]
pub struct ImplicitRules {
    by_category: [Option<Treatment>; 3],
    /// These take precedence, the last one for a variable first.
    pub by_variable: Vec<(VarId, Treatment)>,
    /// The clause that [`Treatment::None`] comes from, if it is not `defaultmap(none)`.
    pub refusing_clause: Option<&'static str>,
    pub mappers: Vec<DeclaredMapper>,
}

impl ImplicitRules {
    /// Sets the treatment of one category or of all. False if one of them had been set.
    pub fn set_default(&mut self, treatment: Treatment, category: Option<Category>) -> bool {
        let all = &mut self.by_category;
        let slots = match category {
            Some(category) => std::slice::from_mut(&mut all[category as usize]),
            None => all,
        };
        let were_unset = slots.iter().all(Option::is_none);
        slots.fill(Some(treatment));
        were_unset
    }

    fn treatment(&self, var: VarId, category: Category) -> Treatment {
        let own = self.by_variable.iter().rfind(|(it, _)| *it == var);
        let stated = own
            .map(|&(_, it)| it)
            .or(self.by_category[category as usize]);
        stated.unwrap_or(Treatment::Default)
    }
}

/// Maps or captures `used`, the outer variables that a target region mentions. `is_copy`
/// tells those that a construct around it has made private.
pub fn settle_captures(
    sema: &mut Sema,
    omp: &Checker,
    loc: Loc,
    construct: &mut Construct,
    sharing: &mut Sharing,
    used: &[VarId],
    is_copy: impl Fn(VarId) -> bool,
) {
    let Construct::Target(target) = construct else {
        return;
    };
    enter_initialisers_targets(sema);
    // A private copy needs its original's value and lengths even if nothing mentions it.
    let copied = sharing.firstprivate.iter().copied();
    let mut needed: Vec<VarId> = used.iter().copied().chain(copied).collect();
    for &var in needed.clone().iter().chain(&sharing.private) {
        needed.extend(sema.unit.types.length_variables(sema.unit[var].ty));
    }
    for var in needed {
        let is_passed = target.clauses.bindings().any(|(it, _)| it == var)
            || target.captures.iter().any(|it| it.var() == var);
        let is_made_inside =
            sharing.private.contains(&var) || target.allocators.iter().any(|it| it.var == var);
        if !is_passed && !is_made_inside {
            // Only the original of a variable stays on the device.
            let residence = sema.unit.directives.offload.variables.get(&var).copied();
            let residence =
                residence.filter(|_| !is_copy(var) && !sharing.firstprivate.contains(&var));
            settle_variable(sema, omp, var, residence, target, sharing, loc);
        }
    }
}

fn settle_variable(
    sema: &mut Sema,
    omp: &Checker,
    var: VarId,
    residence: Option<Residence>,
    target: &mut Target,
    sharing: &mut Sharing,
    loc: Loc,
) {
    let variable = &sema.unit[var];
    let groups = || target.clauses.maps.iter();
    let find = |reach| {
        let is_single = |it: &MapGroup| it.iterators.is_empty() && !it.items.is_empty();
        groups().position(|it| it.root == var && it.reach == reach && is_single(it))
    };
    let is_mapped = groups().any(|it| it.root == var && it.reach == Reach::Root);
    match (find(Reach::Root), find(Reach::Pointee), residence) {
        _ if variable.storage == Storage::Thread => {
            let name = sema.variable_name(var);
            let message = format!("a target region cannot use the thread-local '{name}'");
            sema.error(loc, message);
        }
        // A static compound literal or `__func__`, of which the device has its own.
        _ if variable.name.is_none() && variable.storage == Storage::Static => {}
        _ if variable.name.is_none() => capture_copy(sema, var, target, sharing),
        (_, _, Some(Residence::Link)) if !is_mapped => {
            map_implicitly(
                sema,
                omp,
                var,
                MapKind::TO | MapKind::FROM,
                None,
                target,
                loc,
            );
        }
        (_, _, Some(_)) => {}
        (Some(group), _, _) => target.clauses.maps[group].binds = Some(Binding::Address),
        (_, Some(group), _) => target.clauses.maps[group].binds = Some(Binding::Pointer),
        _ if sharing.firstprivate.contains(&var) => capture_copy(sema, var, target, sharing),
        _ => settle_unlisted(sema, omp, var, target, sharing, loc),
    }
}

fn settle_unlisted(
    sema: &mut Sema,
    omp: &Checker,
    var: VarId,
    target: &mut Target,
    sharing: &mut Sharing,
    loc: Loc,
) {
    let types = &sema.unit.types;
    let ty = sema.unit[var].ty;
    let category = match () {
        () if types.is_pointer(ty) => Category::Pointer,
        () if types.is_scalar(ty) => Category::Scalar,
        () => Category::Aggregate,
    };
    let is_listed = target.clauses.maps.iter().any(|group| group.root == var);
    let treatment = match omp.offload.implicit_rules[&target.body].treatment(var, category) {
        Treatment::None | Treatment::Firstprivate if is_listed => Treatment::Default,
        treatment => treatment,
    };
    match (treatment, category) {
        (Treatment::None, _) => {
            let clause = omp.offload.implicit_rules[&target.body]
                .refusing_clause
                .unwrap_or("defaultmap(none)");
            let name = sema.variable_name(var);
            let message = format!("'{name}' must be named in a clause, because of '{clause}'");
            sema.error(loc, message);
        }
        (Treatment::Default, Category::Pointer) => translate_pointer(sema, var, target, loc),
        (Treatment::Firstprivate, _) | (Treatment::Default, Category::Scalar) => {
            capture_copy(sema, var, target, sharing);
        }
        (Treatment::Map(kind), _) => {
            map_implicitly(sema, omp, var, kind, Some(Binding::Address), target, loc)
        }
        (Treatment::Default, Category::Aggregate) => {
            map_implicitly(
                sema,
                omp,
                var,
                MapKind::TO | MapKind::FROM,
                Some(Binding::Address),
                target,
                loc,
            );
        }
    }
}

fn capture_copy(sema: &mut Sema, var: VarId, target: &mut Target, sharing: &mut Sharing) {
    let unit = &mut sema.unit;
    let ty = unit[var].ty;
    let is_word = unit.types.is_real(ty) || unit.types.is_pointer(ty);
    if is_word && unit.types.size_of(ty) <= Some(8) {
        return target.captures.push(Capture::Value(var));
    }
    unit[var].is_address_taken = true;
    target.captures.push(Capture::Copy(var));
    if !sharing.firstprivate.contains(&var) {
        sharing.firstprivate.push(var);
    }
}

/// This comes last, so that it finds whatever the construct maps.
fn translate_pointer(sema: &mut Sema, var: VarId, target: &mut Target, loc: Loc) {
    let pointer = sema.variable(var, loc);
    let mut listed = listed_pointee(sema, Path::of_variable(var), pointer, loc);
    listed.item.kind = MapKind::IMPLICIT;
    let mut group = lone_group(sema, listed);
    group.binds = Some(Binding::Pointer);
    target.clauses.maps.push(group);
}

/// This comes first, for the variable may hold pointers that the construct attaches.
fn map_implicitly(
    sema: &mut Sema,
    omp: &Checker,
    var: VarId,
    kind: MapKind,
    binds: Option<Binding>,
    target: &mut Target,
    loc: Loc,
) {
    let unit = &sema.unit;
    let ty = unit[var].ty;
    if !unit.types.is_complete(ty) {
        let name = sema.variable_name(var);
        let error = Diagnostic::error(loc, format!("'{name}' has no known size to be mapped with"));
        let help = format!("map a section of it, as in 'map({name}[0:length])'");
        return sema.diagnostics.push(error.with_help(help));
    }
    let mut listed = listed_variable(sema, var, kind | MapKind::IMPLICIT, loc);
    let mappers = omp.offload.implicit_rules[&target.body].mappers.clone();
    listed.item.mapper = mapper_among(sema, &mappers, ty, loc);
    let mut group = lone_group(sema, listed);
    group.binds = binds;
    target.clauses.maps.insert(0, group);
}
