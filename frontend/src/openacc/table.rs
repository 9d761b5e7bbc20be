//! OpenACC's directives and the clauses that each takes, as of version 3.3.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compute {
    Parallel,
    Serial,
    Kernels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    /// And whether it is combined with `loop`.
    Compute(Compute, bool),
    Loop,
    Data,
    HostData,
    EnterData,
    ExitData,
    Update,
    Declare,
    Routine,
    Atomic,
    Cache,
    Wait,
    Init,
    Shutdown,
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Async,
    Attach,
    Auto,
    Bind,
    Collapse,
    Copy,
    Copyin,
    Copyout,
    Create,
    Default,
    DefaultAsync,
    Delete,
    Detach,
    Device,
    DeviceNum,
    DeviceResident,
    DeviceType,
    Deviceptr,
    Finalize,
    Firstprivate,
    Gang,
    /// `self` or `host` on `update`.
    Host,
    If,
    IfPresent,
    Independent,
    Link,
    NoCreate,
    Nohost,
    NumGangs,
    /// `num_workers` or `vector_length`.
    Width,
    /// `self` on a compute construct.
    OnHost,
    Present,
    Private,
    Reduction,
    Seq,
    Tile,
    UseDevice,
    Vector,
    Wait,
    Worker,
}

/// The levels of parallelism, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Gang,
    Worker,
    Vector,
}

impl Level {
    pub fn word(self) -> &'static str {
        LEVELS[self as usize].0
    }
}

type Words = &'static [(&'static str, Clause)];

const IF: Words = &[("if", Clause::If)];
const QUEUES: Words = &[("async", Clause::Async), ("wait", Clause::Wait)];
const DEVICE_TYPE: Words = &[
    ("device_type", Clause::DeviceType),
    ("dtype", Clause::DeviceType),
];
const ENTERING: Words = &[
    ("copyin", Clause::Copyin),
    ("pcopyin", Clause::Copyin),
    ("present_or_copyin", Clause::Copyin),
    ("create", Clause::Create),
    ("pcreate", Clause::Create),
    ("present_or_create", Clause::Create),
];
const COPYOUT: Words = &[
    ("copyout", Clause::Copyout),
    ("pcopyout", Clause::Copyout),
    ("present_or_copyout", Clause::Copyout),
];
const STRUCTURED: Words = &[
    ("copy", Clause::Copy),
    ("pcopy", Clause::Copy),
    ("present_or_copy", Clause::Copy),
    ("present", Clause::Present),
    ("deviceptr", Clause::Deviceptr),
];
const ATTACH: Words = &[("attach", Clause::Attach)];
const REGION: Words = &[
    ("no_create", Clause::NoCreate),
    ("default", Clause::Default),
];
const SIZES: Words = &[
    ("num_gangs", Clause::NumGangs),
    ("num_workers", Clause::Width),
    ("vector_length", Clause::Width),
];
const PRIVATE: Words = &[
    ("private", Clause::Private),
    ("reduction", Clause::Reduction),
];
const FIRSTPRIVATE: Words = &[("firstprivate", Clause::Firstprivate)];
const LEVELS: Words = &[
    ("gang", Clause::Gang),
    ("worker", Clause::Worker),
    ("vector", Clause::Vector),
    ("seq", Clause::Seq),
];
const LOOP: Words = &[
    ("collapse", Clause::Collapse),
    ("tile", Clause::Tile),
    ("independent", Clause::Independent),
    ("auto", Clause::Auto),
];
const IF_PRESENT: Words = &[("if_present", Clause::IfPresent)];
const DEVICE_NUM: Words = &[("device_num", Clause::DeviceNum)];
const EXITING: Words = &[
    ("delete", Clause::Delete),
    ("detach", Clause::Detach),
    ("finalize", Clause::Finalize),
];
const MOTION: Words = &[
    ("self", Clause::Host),
    ("host", Clause::Host),
    ("device", Clause::Device),
];
const RESIDENT: Words = &[
    ("device_resident", Clause::DeviceResident),
    ("link", Clause::Link),
];
const ROUTINE: Words = &[("bind", Clause::Bind), ("nohost", Clause::Nohost)];

impl Directive {
    pub const FIRST_WORDS: &[(&str, Self)] = &[
        ("parallel", Self::Compute(Compute::Parallel, false)),
        ("serial", Self::Compute(Compute::Serial, false)),
        ("kernels", Self::Compute(Compute::Kernels, false)),
        ("loop", Self::Loop),
        ("data", Self::Data),
        ("host_data", Self::HostData),
        ("enter", Self::EnterData),
        ("exit", Self::ExitData),
        ("update", Self::Update),
        ("declare", Self::Declare),
        ("routine", Self::Routine),
        ("atomic", Self::Atomic),
        ("cache", Self::Cache),
        ("wait", Self::Wait),
        ("init", Self::Init),
        ("shutdown", Self::Shutdown),
        ("set", Self::Set),
    ];

    pub fn clauses(self) -> Vec<(&'static str, Clause)> {
        let data = [
            IF,
            QUEUES,
            DEVICE_TYPE,
            ENTERING,
            COPYOUT,
            STRUCTURED,
            ATTACH,
            REGION,
        ];
        let each_loop = [LEVELS, LOOP, PRIVATE];
        match self {
            Self::Compute(kind, is_combined) => {
                let own: &[Words] = match kind {
                    Compute::Parallel => &[SIZES, PRIVATE, FIRSTPRIVATE],
                    Compute::Serial => &[PRIVATE, FIRSTPRIVATE],
                    Compute::Kernels => &[SIZES],
                };
                let of_loop: &[Words] = if is_combined { &each_loop } else { &[] };
                let on_host: Words = &[("self", Clause::OnHost)];
                [&data, own, of_loop, &[on_host]].concat().concat()
            }
            Self::Loop => [&each_loop.concat(), DEVICE_TYPE].concat(),
            Self::Data => data.concat(),
            Self::HostData => [IF, IF_PRESENT, &[("use_device", Clause::UseDevice)]].concat(),
            Self::EnterData => [IF, QUEUES, ENTERING, ATTACH].concat(),
            Self::ExitData => [IF, QUEUES, COPYOUT, EXITING].concat(),
            Self::Update => [IF, QUEUES, DEVICE_TYPE, IF_PRESENT, MOTION].concat(),
            Self::Declare => [ENTERING, COPYOUT, STRUCTURED, RESIDENT].concat(),
            Self::Routine => [LEVELS, DEVICE_TYPE, ROUTINE].concat(),
            Self::Wait => [IF, &QUEUES[..1]].concat(),
            Self::Init | Self::Shutdown => [IF, DEVICE_TYPE, DEVICE_NUM].concat(),
            Self::Set => {
                let queue: Words = &[("default_async", Clause::DefaultAsync)];
                [IF, DEVICE_TYPE, DEVICE_NUM, queue].concat()
            }
            Self::Atomic | Self::Cache => Vec::new(),
        }
    }

    /// Whether no statement belongs to it.
    pub fn stands_alone(self) -> bool {
        use Directive::{Atomic, Compute, Data, HostData, Loop};
        !matches!(self, Compute(..) | Loop | Data | HostData | Atomic)
    }

    pub fn is_allowed_on_device(self) -> bool {
        matches!(self, Self::Loop | Self::Atomic | Self::Cache)
    }

    /// Whether its data clauses use the structured reference count.
    pub fn is_structured(self) -> bool {
        matches!(self, Self::Compute(..) | Self::Data | Self::Declare)
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (first, rest) = match *self {
            Self::Compute(kind, true) => (Self::Compute(kind, false), " loop"),
            Self::EnterData | Self::ExitData => (*self, " data"),
            _ => (*self, ""),
        };
        let word = Self::FIRST_WORDS.iter().find(|(_, it)| *it == first);
        write!(formatter, "acc {}{rest}", word.ok_or(fmt::Error)?.0)
    }
}

impl Clause {
    /// Whether it may follow `device_type`, and so hold for some devices only.
    pub fn is_device_specific(self) -> bool {
        use Clause::*;
        self.schedules()
            || matches!(
                self,
                Async | Bind | Collapse | NumGangs | Tile | Wait | Width
            )
    }

    /// Whether it says how a loop's iterations are shared.
    pub fn schedules(self) -> bool {
        use Clause::*;
        matches!(self, Auto | Gang | Independent | Seq | Vector | Worker)
    }

    pub fn excludes(self, other: Self) -> bool {
        use Clause::*;
        match (self, other) {
            (Seq, _) => other != Seq && other.schedules(),
            (Auto, Independent) => true,
            (Bind | If | OnHost | Default | Collapse | NumGangs | DeviceNum, _) => self == other,
            _ => false,
        }
    }
}
