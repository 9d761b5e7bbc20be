//! One row for each directive that is not a combination of others.

use super::ClauseName;

/// What a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// The statement after it.
    Block,
    /// The loop nest after it.
    Loop,
    /// Nothing: it is a statement of a block by itself.
    Standalone,
    /// Declarations, or the unit as a whole.
    Declarative,
    /// The statements before and after it, which it sets apart.
    Separator,
    /// It may stand wherever any other directive may.
    Utility,
}

macro_rules! directives {
    ($($name:ident = $spelling:literal, $association:ident, [$($clause:ident),*];)*) => {
        words! {
            pub enum DirectiveName { $($name = $spelling,)* }
        }

        impl DirectiveName {
            pub fn association(self) -> Association {
                match self {
                    $(Self::$name => Association::$association,)*
                }
            }

            pub fn clauses(self) -> &'static [ClauseName] {
                match self {
                    $(Self::$name => &[$(ClauseName::$clause),*],)*
                }
            }
        }
    };
}

directives! {
    Allocate = "allocate", Declarative, [Align, Allocator];
    Assume = "assume", Block, [
        Absent, Contains, Holds, NoOpenmp, NoOpenmpConstructs, NoOpenmpRoutines, NoParallelism
    ];
    Assumes = "assumes", Declarative, [
        Absent, Contains, Holds, NoOpenmp, NoOpenmpConstructs, NoOpenmpRoutines, NoParallelism
    ];
    Atomic = "atomic", Block, [
        AcqRel, Acquire, Capture, Compare, Fail, Hint, Memscope, Read, Relaxed, Release, SeqCst,
        Update, Weak, Write
    ];
    Barrier = "barrier", Standalone, [];
    BeginAssumes = "begin assumes", Declarative, [
        Absent, Contains, Holds, NoOpenmp, NoOpenmpConstructs, NoOpenmpRoutines, NoParallelism
    ];
    BeginDeclareTarget = "begin declare target", Declarative, [DeviceType, Indirect];
    BeginDeclareVariant = "begin declare variant", Declarative, [Match];
    BeginMetadirective = "begin metadirective", Utility, [Default, Otherwise, When];
    Cancel = "cancel", Standalone, [If];
    CancellationPoint = "cancellation point", Standalone, [];
    Critical = "critical", Block, [Hint];
    DeclareInduction = "declare induction", Declarative, [Collector, Inductor];
    DeclareMapper = "declare mapper", Declarative, [Map];
    DeclareReduction = "declare reduction", Declarative, [Combiner, Initializer];
    DeclareSimd = "declare simd", Declarative, [
        Aligned, Inbranch, Linear, Notinbranch, Simdlen, Uniform
    ];
    DeclareTarget = "declare target", Declarative, [DeviceType, Enter, Indirect, Link, Local, To];
    DeclareVariant = "declare variant", Declarative, [AdjustArgs, AppendArgs, Match];
    Depobj = "depobj", Standalone, [Depend, Destroy, Update];
    Dispatch = "dispatch", Block, [Depend, Device, IsDevicePtr, Nocontext, Novariants, Nowait];
    Distribute = "distribute", Loop, [
        Allocate, Collapse, DistSchedule, Firstprivate, Induction, Lastprivate, Order, Private
    ];
    EndAssumes = "end assumes", Declarative, [];
    EndDeclareTarget = "end declare target", Declarative, [];
    EndDeclareVariant = "end declare variant", Declarative, [];
    EndMetadirective = "end metadirective", Utility, [];
    Error = "error", Utility, [At, Message, Severity];
    Flush = "flush", Standalone, [AcqRel, Acquire, Memscope, Release, SeqCst];
    For = "for", Loop, [
        Allocate, Collapse, Firstprivate, Induction, Lastprivate, Linear, Nowait, Order, Ordered,
        Private, Reduction, Schedule
    ];
    Fuse = "fuse", Loop, [Apply, Looprange];
    Groupprivate = "groupprivate", Declarative, [DeviceType];
    Interchange = "interchange", Loop, [Apply, Permutation];
    Interop = "interop", Standalone, [Depend, Destroy, Device, Init, Nowait, Use];
    Loop = "loop", Loop, [Bind, Collapse, Lastprivate, Order, Private, Reduction];
    Masked = "masked", Block, [Filter];
    Master = "master", Block, [];
    Metadirective = "metadirective", Utility, [Default, Otherwise, When];
    Nothing = "nothing", Utility, [];
    Ordered = "ordered", Block, [Depend, Doacross, Simd, Threads];
    Parallel = "parallel", Block, [
        Allocate, Copyin, Default, Firstprivate, If, Message, NumThreads, Private, ProcBind,
        Reduction, Safesync, Severity, Shared
    ];
    Requires = "requires", Declarative, [
        AtomicDefaultMemOrder, DynamicAllocators, ReverseOffload, SelfMaps, UnifiedAddress,
        UnifiedSharedMemory
    ];
    Reverse = "reverse", Loop, [Apply];
    Scan = "scan", Separator, [Exclusive, Inclusive, InitComplete];
    Scope = "scope", Block, [Allocate, Firstprivate, Nowait, Private, Reduction];
    Section = "section", Separator, [];
    Sections = "sections", Block, [Allocate, Firstprivate, Lastprivate, Nowait, Private, Reduction];
    Simd = "simd", Loop, [
        Aligned, Collapse, If, Induction, Lastprivate, Linear, Nontemporal, Order, Private,
        Reduction, Safelen, Simdlen
    ];
    Single = "single", Block, [Allocate, Copyprivate, Firstprivate, Nowait, Private];
    Split = "split", Loop, [Apply, Counts];
    Stripe = "stripe", Loop, [Apply, Sizes];
    Target = "target", Block, [
        Allocate, Defaultmap, Depend, Device, Firstprivate, HasDeviceAddr, If, InReduction,
        IsDevicePtr, Map, Nowait, Priority, Private, Replayable, ThreadLimit, UsesAllocators
    ];
    TargetData = "target data", Block, [
        Depend, Device, If, Map, Nogroup, UseDeviceAddr, UseDevicePtr
    ];
    TargetEnterData = "target enter data", Standalone, [
        Depend, Device, If, Map, Nowait, Priority, Replayable
    ];
    TargetExitData = "target exit data", Standalone, [
        Depend, Device, If, Map, Nowait, Priority, Replayable
    ];
    TargetUpdate = "target update", Standalone, [
        Depend, Device, From, If, Nowait, Priority, Replayable, To
    ];
    Task = "task", Block, [
        Affinity, Allocate, Default, Depend, Detach, Final, Firstprivate, If, InReduction,
        Mergeable, Priority, Private, Replayable, Shared, Threadset, Transparent, Untied
    ];
    TaskIteration = "task iteration", Standalone, [Affinity, Depend, If];
    Taskgraph = "taskgraph", Block, [GraphId, GraphReset, If, Nogroup];
    Taskgroup = "taskgroup", Block, [Allocate, TaskReduction];
    Taskloop = "taskloop", Loop, [
        Allocate, Collapse, Default, Final, Firstprivate, Grainsize, If, InReduction, Induction,
        Lastprivate, Mergeable, Nogroup, NumTasks, Priority, Private, Reduction, Replayable, Shared,
        Threadset, Untied
    ];
    Taskwait = "taskwait", Standalone, [Depend, Nowait, Replayable];
    Taskyield = "taskyield", Standalone, [];
    Teams = "teams", Block, [
        Allocate, Default, Firstprivate, If, NumTeams, Private, Reduction, Shared, ThreadLimit
    ];
    Threadprivate = "threadprivate", Declarative, [];
    Tile = "tile", Loop, [Apply, Sizes];
    Unroll = "unroll", Loop, [Apply, Full, Partial];
}

impl DirectiveName {
    pub fn allows(self, clause: ClauseName) -> bool {
        self.clauses().contains(&clause)
    }

    /// The clauses that OpenMP 6.0 gives it, and that forkcc refuses.
    pub fn unsupported_clauses(self) -> &'static [&'static str] {
        match self {
            Self::Depobj => &["init"],
            Self::Dispatch => &["has_device_addr", "interop"],
            Self::Flush => &["relaxed"],
            Self::Nothing => &["apply"],
            Self::Requires => &["device_safesync"],
            Self::Target => &["default", "device_type"],
            Self::TargetData => &[
                "affinity",
                "allocate",
                "default",
                "detach",
                "firstprivate",
                "in_reduction",
                "mergeable",
                "nowait",
                "priority",
                "private",
                "shared",
                "transparent",
            ],
            Self::Taskloop => &["transparent"],
            _ => &[],
        }
    }

    /// The clauses of which it needs at least one, if it needs any.
    pub fn required_clauses(self) -> &'static [ClauseName] {
        use ClauseName::*;
        match self {
            Self::Assume
            | Self::Assumes
            | Self::BeginAssumes
            | Self::Depobj
            | Self::Requires
            | Self::Scan => self.clauses(),
            Self::BeginDeclareVariant | Self::DeclareVariant => &[Match],
            Self::Interop => &[Destroy, Init, Use],
            Self::TargetData => &[Map, UseDeviceAddr, UseDevicePtr],
            Self::TargetEnterData | Self::TargetExitData => &[Map],
            Self::TargetUpdate => &[From, To],
            Self::Split => &[Counts],
            Self::Stripe | Self::Tile => &[Sizes],
            Self::TaskIteration => &[Affinity, Depend],
            _ => &[],
        }
    }

    /// Sets of clauses; no two different clauses of one set may appear together.
    pub fn exclusive_clauses(self) -> &'static [&'static [ClauseName]] {
        use ClauseName::*;
        match self {
            Self::Atomic => &[
                &[Read, Update, Write],
                &[AcqRel, Acquire, Relaxed, Release, SeqCst],
                &[Capture, Read],
                &[Compare, Read, Write],
            ],
            Self::BeginMetadirective | Self::Metadirective => &[&[Default, Otherwise]],
            Self::DeclareSimd => &[&[Inbranch, Notinbranch]],
            Self::Depobj => &[&[Depend, Destroy, Update]],
            Self::Flush => &[&[AcqRel, Acquire, Release, SeqCst]],
            Self::For => &[&[Order, Ordered]],
            Self::Ordered => &[&[Depend, Doacross, Simd], &[Depend, Doacross, Threads]],
            Self::Scan => &[&[Exclusive, Inclusive, InitComplete]],
            Self::Single => &[&[Copyprivate, Nowait]],
            Self::Task => &[&[Detach, Mergeable]],
            Self::Taskloop => &[&[Grainsize, NumTasks], &[Nogroup, Reduction]],
            Self::Unroll => &[&[Full, Partial]],
            _ => &[],
        }
    }

    /// The leaves that may come next in a combined or composite directive that starts so.
    pub fn successors(leaves: &[Self]) -> &'static [Self] {
        use DirectiveName::*;
        match leaves {
            [.., Distribute, Parallel] => &[For],
            [.., Target] => &[Loop, Parallel, Simd, Teams],
            [.., Teams] => &[Distribute, Loop],
            [.., Distribute] => &[Parallel, Simd],
            [.., Parallel] => &[For, Loop, Masked, Master, Sections, Single],
            [.., Masked | Master] => &[Taskloop],
            [.., For | Taskloop] => &[Simd],
            _ => &[],
        }
    }

    /// Whether the threads of a team divide its work, so that all of them must meet it.
    pub fn is_worksharing(self) -> bool {
        matches!(
            self,
            Self::For | Self::Scope | Self::Sections | Self::Single
        )
    }

    pub fn generates_tasks(self) -> bool {
        matches!(self, Self::Task | Self::Taskloop)
    }

    /// Whether its body becomes a function of its own on the host.
    pub fn is_outlined(self) -> bool {
        matches!(self, Self::Parallel | Self::Teams) || self.generates_tasks()
    }

    pub fn transforms_loops(self) -> bool {
        use DirectiveName::*;
        matches!(
            self,
            Fuse | Interchange | Reverse | Split | Stripe | Tile | Unroll
        )
    }

    /// Whether it runs code on a device or moves data to or from one.
    pub fn is_for_device(self) -> bool {
        use DirectiveName::*;
        matches!(
            self,
            Target | TargetData | TargetEnterData | TargetExitData | TargetUpdate
        )
    }
}
