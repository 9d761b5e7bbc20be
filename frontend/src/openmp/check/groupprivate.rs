//! `groupprivate`: a variable of which each team has its own copy.
//!
//! libomp keeps no storage for a team. So the copies are a static array, and each use of the
//! variable becomes the element that `omp_get_team_num` selects. Untouched pages cost nothing.

use rustc_hash::FxHashMap;

use super::Checker;
use super::declarative::is_beside_declaration;
use crate::ast::arena::Id;
use crate::ast::directive::device::Residence;
use crate::ast::directive::{Construct, Directive};
use crate::ast::{BinaryOp, Builtin, ExprId, ExprKind, Linkage, Storage, VarId, Variable};
use crate::diagnostic::Checked;
use crate::openmp::header::item::Named;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::{Length, TypeId};

const MOST_TEAMS: u64 = 1024;
const LARGEST_VARIABLE: u64 = 256 << 10;
/// No two teams' copies share a cache line.
const CACHE_LINE: u64 = 64;

#[derive(Debug, Default)]
pub struct Groupprivate {
    /// For each variable, the array of its copies.
    storage: FxHashMap<VarId, VarId>,
    /// How many of the unit's expressions have been searched for those variables.
    searched: usize,
}

impl Groupprivate {
    pub fn is_storage(&self, var: VarId) -> bool {
        self.storage.values().any(|&it| it == var)
    }
}

pub fn make_groupprivate(sema: &mut Sema, omp: &mut Checker, Named { var, loc }: Named) -> Checked {
    let (unit, variable) = (&sema.unit, &sema.unit[var]);
    let problem = match (variable.storage, unit.types.size_of(variable.ty)) {
        _ if omp.groupprivate.storage.contains_key(&var) => return Ok(()),
        (Storage::Automatic, _) => "it is not static",
        (Storage::Thread, _) => "it is threadprivate",
        _ if !is_beside_declaration(sema, var) => "it is declared in another scope",
        _ if variable.initializer.is_some() => "it has an initialiser",
        _ if variable.is_referenced => "it has been used already",
        (_, None) => "its type is incomplete",
        (_, Some(size)) if size > LARGEST_VARIABLE => "more than 256 KiB is not supported",
        (_, Some(size)) => {
            let storage = declare_storage(sema, var, size);
            omp.groupprivate.storage.insert(var, storage);
            return Ok(());
        }
    };
    let name = sema.variable_name(var);
    Err(sema.fail(
        loc,
        format!("'{name}' cannot be made groupprivate: {problem}"),
    ))
}

/// Every unit that declares an external variable defines its copies, as a weak symbol.
fn declare_storage(sema: &mut Sema, var: VarId, size: u64) -> VarId {
    let (name, is_external) = (
        sema.variable_name(var),
        sema.unit[var].linkage == Linkage::External,
    );
    let name = sema.names.intern(match is_external {
        true => format!("{name}.groupprivate"),
        false => format!("{name}.groupprivate.{}", var.index()),
    });
    let unit = &mut sema.unit;
    let align = unit.align_of(var).max(CACHE_LINE);
    let copy = (unit.types).array_of(TypeId::CHAR, Length::Fixed(size.next_multiple_of(align)));
    let ty = unit.types.array_of(copy, Length::Fixed(MOST_TEAMS));
    let mut storage = Variable {
        storage: Storage::Static,
        linkage: if is_external {
            Linkage::External
        } else {
            Linkage::Internal
        },
        align: Some(align as u32),
        is_referenced: true,
        ..Variable::new(Some(name), ty, unit[var].loc)
    };
    storage.symbol.is_weak = is_external;
    let storage = unit.variables.push(storage);
    (unit.directives.offload.variables).insert(storage, Residence::Local);
    storage
}

/// Rewrites the uses in the function that has just been parsed.
pub fn select_team_copies(sema: &mut Sema, omp: &mut Checker) {
    let Groupprivate { storage, searched } = &mut omp.groupprivate;
    let first = std::mem::replace(searched, sema.unit.exprs.len());
    if storage.is_empty() {
        return;
    }
    for expr in (first..*searched).map(ExprId::from_index) {
        if let Some(&copies) = sema
            .unit
            .as_variable(expr)
            .and_then(|var| storage.get(&var))
        {
            let (ty, loc) = (sema.unit[expr].ty, sema.unit[expr].loc);
            let (copies, team) = (sema.variable(copies, loc), checked_team_number(sema, loc));
            let (copy, pointer) = (
                sema.subscript(copies, team, loc),
                sema.unit.types.pointer_to(ty),
            );
            sema.unit[expr].kind = ExprKind::Deref(sema.convert(copy, pointer));
        }
    }
    for &id in omp.unsettled.keys() {
        let directive = &sema.unit.directives[id];
        let listed = privatised_or_mapped(directive).find(|var| storage.contains_key(var));
        if let Some(var) = listed {
            let (name, loc) = (sema.variable_name(var), directive.loc);
            sema.error(
                loc,
                format!("'{name}' is groupprivate, so it cannot be privatised or mapped"),
            );
        }
    }
}

fn privatised_or_mapped(directive: &Directive) -> impl Iterator<Item = VarId> {
    let loops = directive
        .construct
        .nest()
        .into_iter()
        .flat_map(|nest| &nest.loops);
    let maps = match &directive.construct {
        Construct::Device(device) => &device.clauses().maps[..],
        _ => &[],
    };
    (directive.sharing.copies())
        .chain(loops.map(|each| each.var))
        .chain(maps.iter().map(|group| group.root))
}

/// The number of the team. One that has no copy traps.
fn checked_team_number(sema: &mut Sema, loc: Loc) -> ExprId {
    let number = sema.call_routine("omp_get_team_num", TypeId::INT, &[], loc);
    let var = sema.hidden_local(number);
    let number = sema.read_variable(var, loc);
    let most = sema.int(MOST_TEAMS.into(), TypeId::INT, loc);
    let has_copy = sema.binary(BinaryOp::Less, number, most, loc);
    let trap = sema.expr(
        ExprKind::Builtin(Builtin::Trap, Box::default()),
        TypeId::VOID,
        loc,
    );
    let refusal = sema.expr(ExprKind::Comma(trap, most), TypeId::INT, loc);
    let body = sema.conditional(has_copy, number, refusal, loc);
    sema.expr(ExprKind::Bind { var, body }, TypeId::INT, loc)
}
