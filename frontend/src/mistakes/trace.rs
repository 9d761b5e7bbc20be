//! What a symbolic run of one function leaves behind: its accesses, and the constructs around them.

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use super::term::{Shape, Term, Terms, wrapped};
use crate::ast::arena::{Arena, ids};
use crate::ast::directive::ReductionOperator;
use crate::ast::{Definition, ExprId, Initializer, Storage, Unit, VarId};
use crate::source::Loc;

/// A position in the run, which follows the order of the source.
pub type Time = u32;

ids! {
    ObjectId;
    ScopeId;
}

pub struct Trace {
    pub terms: Terms,
    /// In order of time, as are all the lists here.
    pub accesses: Vec<Access>,
    pub objects: Arena<ObjectId, Object>,
    pub scopes: Arena<ScopeId, Scope>,
    pub forks: Vec<Fork>,
    pub mappings: Vec<Mapping>,
    /// The barriers of each team.
    pub barriers: Vec<(Time, ScopeId)>,
    /// Everything else that may order threads, such as a lock, an atomic or an unknown function.
    pub synchronisations: Vec<Time>,
    /// The calls that may do anything.
    pub unknown_calls: Vec<Time>,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub time: Time,
    pub effect: Effect,
    pub address: Term,
    /// See [`Terms::root`].
    pub root: Term,
    /// What is stored or accumulated. For a read, what it is tested to be equal to.
    pub value: Option<Term>,
    pub scope: ScopeId,
    /// Holds if control gets here from the start of the scope.
    pub guard: Term,
    pub place: Option<ExprId>,
    pub loc: Loc,
    pub is_on_device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// A store of something made from the old value, by this operator if it is one of `reduction`'s.
    Update(Option<ReductionOperator>),
    /// The other half of an update, such as the read in `x = x + 1`.
    PartOfUpdate,
    /// The value goes into a private copy.
    Copied,
    /// A function gets its address as a pointer to `const`.
    Lent,
    /// The address goes where the trace does not follow, so anything may be done with it.
    Escape,
}

impl Effect {
    pub fn stores(self) -> bool {
        matches!(self, Self::Write | Self::Update(_))
    }

    pub fn needs_value(self) -> bool {
        matches!(self, Self::Read | Self::Update(_))
    }
}

/// A variable, or one private copy of it.
#[derive(Clone, Debug)]
pub struct Object {
    pub var: VarId,
    pub address: Term,
    pub role: Role,
    /// Where it is made. For a copy, that is the scope of its directive.
    pub scope: ScopeId,
    /// What it is a copy of.
    pub original: Option<ObjectId>,
    /// Whether it is a local variable without an initialiser.
    pub starts_unset: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No check concerns its life.
    Other,
    /// Declared inside a construct, without an initialiser.
    Local,
    Private,
    Firstprivate,
    /// Last-private and not first-private.
    Lastprivate,
    Reduction(ReductionOperator),
}

/// A stretch of the run that is entered only at its start.
#[derive(Clone, Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    pub depth: u8,
    pub span: Range<Time>,
    /// Holds if control gets here from the start of the parent.
    pub guard: Term,
    pub loc: Loc,
    pub is_openacc: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ScopeKind {
    Plain,
    /// The body of a function, traced at a call of it.
    Call,
    /// Code that races with nothing outside it, or of which we cannot tell: `critical`, for one.
    Shielded,
    Target,
    Task {
        is_independent: bool,
    },
    /// `parallel`, or `teams` if it `is_league`.
    Team {
        is_league: bool,
        is_only_loops: bool,
    },
    /// Work that is divided among a team, a league, or both.
    Divided([Option<ScopeId>; 2]),
    /// The end of a reduction, which is orderly within this team.
    Combining(ScopeId),
    Loop(Trips),
}

#[derive(Clone, Copy, Debug)]
pub enum Trips {
    Counted(Term),
    While {
        condition: Term,
        /// Whether it tests a counter, so that it is taken to hold where its bound is unknown.
        is_counted: bool,
        /// Whether the trace also stands for the second iteration.
        repeats: bool,
    },
}

impl Trips {
    /// The count or the condition.
    pub fn term(self) -> Term {
        let (Self::Counted(term)
        | Self::While {
            condition: term, ..
        }) = self;
        term
    }
}

/// A construct whose parts, its *workers*, may run at the same time.
#[derive(Clone, Debug)]
pub struct Fork {
    pub kind: ForkKind,
    pub scope: ScopeId,
    /// What arises before this scope is common to the workers. For `for`, it is the team.
    pub owner: ScopeId,
    /// The scopes whose indices tell the workers apart.
    pub axes: Vec<ScopeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForkKind {
    Threads,
    Iterations(Partition),
    Sections,
    /// The iterations of a SIMD loop that are less than `safelen` apart.
    Lanes {
        safelen: u64,
    },
    /// The tasks that the iterations of an ordinary loop make.
    Tasks,
}

/// Which iterations may go to different threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    Any,
    /// Those of different chunks. If `threads` is given, the chunks are dealt out in turn.
    Chunks {
        size: i64,
        threads: Option<i64>,
    },
    /// Some, but we cannot say which.
    Unknown,
}

/// Storage that is mapped for the length of a construct, and not copied back.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub root: Term,
    pub var: VarId,
    pub scope: ScopeId,
    pub loc: Loc,
}

/// An arm of an `if` or a `switch`. From its end, control goes on at `resume` or later.
#[derive(Clone, Debug)]
pub struct Branch {
    pub span: Range<Time>,
    pub resume: Time,
}

/// The accesses to each root.
pub struct Histories<'t>(FxHashMap<Term, Vec<&'t Access>>);

impl<'t> Histories<'t> {
    pub fn of(&self, root: Term) -> &[&'t Access] {
        self.0.get(&root).map_or(&[], Vec::as_slice)
    }
}

impl Trace {
    pub fn histories(&self) -> Histories<'_> {
        let mut histories = FxHashMap::<_, Vec<_>>::default();
        for access in &self.accesses {
            histories.entry(access.root).or_default().push(access);
        }
        Histories(histories)
    }

    pub fn accesses_in(&self, scope: ScopeId) -> &[Access] {
        let position = |time| self.accesses.partition_point(|it| it.time < time);
        let span = &self[scope].span;
        &self.accesses[position(span.start)..position(span.end)]
    }

    /// A scope and those around it, innermost first.
    pub fn ancestry(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&it| self[it].parent)
    }

    /// Those of [`Self::ancestry`] that are inside `outer`.
    pub fn scopes_between(&self, scope: ScopeId, outer: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.ancestry(scope).take_while(move |&it| it != outer)
    }

    pub fn object_at(&self, address: Term) -> Option<&Object> {
        match self.terms.shape(address) {
            Shape::Object(_, object) => Some(&self.objects[object]),
            _ => None,
        }
    }

    /// Whether threads may be ordered anywhere in a span, by a barrier or otherwise.
    pub fn synchronises(&self, span: Range<Time>) -> bool {
        let next = self.barriers.partition_point(|it| it.0 < span.start);
        self.barriers.get(next).is_some_and(|it| it.0 < span.end)
            || any_within(&self.synchronisations, span)
    }
}

impl Index<ScopeId> for Trace {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.scopes[id]
    }
}

/// Whether one of the ascending `times` lies in a span.
pub fn any_within(times: &[Time], span: Range<Time>) -> bool {
    let next = times.partition_point(|&time| time < span.start);
    times.get(next).is_some_and(|&time| time < span.end)
}

/// The value with which a static integer, or an array of zeros, starts.
pub fn initial_value(unit: &Unit, var: VarId) -> Option<i64> {
    let (variable, types) = (&unit[var], &unit.types);
    if variable.storage != Storage::Static || variable.definition == Definition::Elsewhere {
        return None;
    }
    let data = match &variable.initializer {
        None => {
            return (!types.is_scalar(variable.ty) || types.is_integer(variable.ty)).then_some(0);
        }
        Some(Initializer::Data(data)) if types.is_integer(variable.ty) && data.size <= 8 => data,
        Some(_) => return None,
    };
    let mut bytes = [0; 8];
    for chunk in &data.chunks {
        bytes[chunk.offset as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
    }
    let value = wrapped(
        i64::from_le_bytes(bytes),
        8 * data.size as u8,
        types.is_signed(variable.ty),
    );
    data.relocations.is_empty().then_some(value)
}
