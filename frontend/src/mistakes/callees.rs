//! What a call may do to the order of threads, and what it yields.

use rustc_hash::FxHashMap;

use crate::ast::{Builtin, ExprKind, FunctionFlags, FunctionId, Linkage, Node, StmtKind, Unit};
use crate::source::Sources;
use crate::symbol::Interner;

/// Functions of the C library that order no threads. Those on floating types need no entry.
const HARMLESS: &[&str] = &[
    "abs", "atoi", "atol", "fflush", "fprintf", "fputc", "fputs", "free", "labs", "llabs",
    "memcmp", "memcpy", "memmove", "memset", "printf", "putchar", "puts", "snprintf", "sprintf",
    "strcmp", "strcpy", "strlen", "strncmp", "strncpy",
];

/// As [`HARMLESS`], and each call has another result.
const FRESH: &[&str] = &["calloc", "malloc", "omp_get_wtime"];

const RANDOM: &[&str] = &["drand48", "erand48", "lrand48", "rand", "rand_r", "random"];

/// How deep the search for synchronisation follows calls.
const MOST_CALLS: usize = 16;

/// A function with more nodes than this counts as unknown.
const MOST_NODES: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    ThreadNumber,
    TeamSize,
    DefaultTeamSize,
    /// `omp_get_team_num`.
    LeagueNumber,
    Extremum {
        is_max: bool,
    },
    /// It orders no threads, and writes only what its arguments point to.
    Harmless,
    Fresh,
    Random,
    NoReturn,
    /// Its body is at hand, and has this many nodes.
    Defined {
        nodes: usize,
        synchronises: bool,
    },
    Unknown,
}

pub struct Callees<'a> {
    unit: &'a Unit,
    names: &'a Interner,
    sources: &'a Sources,
    known: FxHashMap<FunctionId, Callee>,
    constant_arguments: Option<FxHashMap<FunctionId, Vec<Option<i128>>>>,
    /// The size of a team without `num_threads`, unless the program sets one that we do not know.
    pub default_team_size: Option<i64>,
    /// Whether a league without `num_teams` may be limited to one team.
    pub may_have_one_team: bool,
    /// Whether the unit allows nested teams, and nowhere forbids them.
    pub may_nest: bool,
}

impl<'a> Callees<'a> {
    pub fn new(unit: &'a Unit, names: &'a Interner, sources: &'a Sources) -> Self {
        let settings = |routine| settings(unit, names, routine);
        let (nested, levels) = (
            settings("omp_set_nested"),
            settings("omp_set_max_active_levels"),
        );
        let nested_levels = nested.iter().map(|it| it.map(|it| 1 + i128::from(it != 0)));
        let fewest_levels = nested_levels.chain(levels).min().flatten();
        let sizes = settings("omp_set_num_threads");
        let default_team_size = match sizes[..] {
            _ if sizes.contains(&Some(1)) || fewest_levels == Some(0) => Some(1),
            [] => Some(2),
            [Some(size)] => size.try_into().ok(),
            _ => None,
        };
        Self {
            unit,
            names,
            sources,
            known: FxHashMap::default(),
            constant_arguments: None,
            default_team_size,
            may_have_one_team: settings("omp_set_num_teams").contains(&Some(1)),
            may_nest: fewest_levels > Some(1),
        }
    }

    pub fn is_main(&self, function: FunctionId) -> bool {
        self.names.bytes(self.unit[function].name) == b"main"
    }

    /// For each parameter of a static function, the integer that all its calls pass, if any.
    pub fn constant_arguments(&mut self, id: FunctionId) -> &[Option<i128>] {
        let (unit, function) = (self.unit, &self.unit[id]);
        if function.linkage != Linkage::Internal
            || function.flags.contains(FunctionFlags::ADDRESS_TAKEN)
        {
            return &[];
        }
        let all = self
            .constant_arguments
            .get_or_insert_with(|| constant_arguments(unit));
        all.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn classify(&mut self, function: FunctionId) -> Callee {
        self.classify_at(function, 0)
    }

    fn classify_at(&mut self, id: FunctionId, depth: usize) -> Callee {
        if let Some(&callee) = self.known.get(&id) {
            return callee;
        }
        // That is also the answer to a recursive call.
        self.known.insert(id, Callee::Unknown);
        let function = &self.unit[id];
        let is_system = self.sources.is_system(function.loc);
        let callee = match &function.body {
            _ if function.flags.contains(FunctionFlags::NO_RETURN) => Callee::NoReturn,
            Some(_) if function.symbol.is_weak || depth > MOST_CALLS => Callee::Unknown,
            Some(body) => match self.by_declaration(id, is_system) {
                // glibc's fortified wrappers, for one.
                callee if is_system && callee != Callee::Unknown => callee,
                _ if body.calls_setjmp => Callee::Unknown,
                _ => self.by_body(id, body.block.into(), depth),
            },
            None => self.by_declaration(id, is_system),
        };
        self.known.insert(id, callee);
        callee
    }

    fn by_declaration(&self, id: FunctionId, is_system: bool) -> Callee {
        let (function, types) = (&self.unit[id], &self.unit.types);
        let signature = types.signature(function.ty);
        let is_mathematical = function.math.is_some()
            || is_system && signature.is_some_and(|it| types.is_float(it.result));
        let is_pure = (function.flags).intersects(FunctionFlags::CONST | FunctionFlags::PURE);
        match &*self.names.name(function.name) {
            "omp_get_thread_num" => Callee::ThreadNumber,
            "omp_get_num_threads" => Callee::TeamSize,
            "omp_get_max_threads" => Callee::DefaultTeamSize,
            "omp_get_team_num" => Callee::LeagueNumber,
            "fmax" | "fmaxf" => Callee::Extremum { is_max: true },
            "fmin" | "fminf" => Callee::Extremum { is_max: false },
            name if RANDOM.contains(&name) => Callee::Random,
            name if FRESH.contains(&name) => Callee::Fresh,
            name if HARMLESS.contains(&name) || name.starts_with("omp_get_") => Callee::Harmless,
            _ if is_mathematical || is_pure => Callee::Harmless,
            _ => Callee::Unknown,
        }
    }

    fn by_body(&mut self, id: FunctionId, body: Node, depth: usize) -> Callee {
        let unit = self.unit;
        let (mut nodes, mut synchronises) = (0, false);
        let too_large = unit.search(body, |node| {
            nodes += 1;
            synchronises = synchronises
                || match node {
                    Node::Stmt(stmt) => matches!(unit[stmt].kind, StmtKind::Directive(_)),
                    Node::Expr(expr) => match unit[expr].kind {
                        ExprKind::Call { callee, .. } => match unit.direct_callee(callee) {
                            Some(callee) if callee == id => false,
                            Some(callee) => self.classify_at(callee, depth + 1).synchronises(),
                            None => true,
                        },
                        ExprKind::Atomic { .. } => true,
                        ExprKind::Builtin(builtin, _) => builtin_synchronises(builtin),
                        _ => unit[expr].ty.is_volatile() || unit[expr].ty.is_atomic(),
                    },
                };
            (nodes > MOST_NODES).then_some(Callee::Unknown)
        });
        too_large.unwrap_or(Callee::Defined {
            nodes,
            synchronises,
        })
    }
}

impl Callee {
    pub fn synchronises(self) -> bool {
        matches!(
            self,
            Self::Unknown
                | Self::Defined {
                    synchronises: true,
                    ..
                }
        )
    }
}

pub fn builtin_synchronises(builtin: Builtin) -> bool {
    matches!(
        builtin,
        Builtin::CompilerBarrier | Builtin::SpinHint | Builtin::Intrinsic(_)
    )
}

fn constant_arguments(unit: &Unit) -> FxHashMap<FunctionId, Vec<Option<i128>>> {
    let mut found = FxHashMap::<_, Vec<_>>::default();
    for (_, expr) in unit.exprs.iter() {
        if let ExprKind::Call { callee, arguments } = &expr.kind
            && let Some(callee) = unit.direct_callee(*callee)
            && unit[callee].linkage == Linkage::Internal
        {
            let values = arguments.iter().map(|&it| unit.int_value(it));
            let common = found
                .entry(callee)
                .or_insert_with(|| values.clone().collect());
            for (common, value) in common.iter_mut().zip(values) {
                *common = common.filter(|&it| Some(it) == value);
            }
        }
    }
    found
}

fn referenced(unit: &Unit, names: &Interner, name: &str) -> Option<FunctionId> {
    let name = names.get(name)?;
    let (id, function) = unit.functions.iter().find(|(_, it)| it.name == name)?;
    function
        .flags
        .contains(FunctionFlags::REFERENCED)
        .then_some(id)
}

/// The arguments with which the unit calls a routine. `None` is one that is not constant.
fn settings(unit: &Unit, names: &Interner, routine: &str) -> Vec<Option<i128>> {
    let Some(setter) = referenced(unit, names, routine) else {
        return Vec::new();
    };
    let values = unit.exprs.iter().filter_map(|(_, expr)| match &expr.kind {
        ExprKind::Call { callee, arguments } if unit.direct_callee(*callee) == Some(setter) => {
            Some(arguments.first().and_then(|&it| unit.int_value(it)))
        }
        _ => None,
    });
    let mut values: Vec<_> = values.collect();
    values.dedup();
    values
}
