//! What the emitter reports instead of emitting wrong code.

use std::fmt;

use cranelift_module::ModuleError;

use crate::{Location, Lowering};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A misuse of the emitter, or a failure of the module under it.
///
/// After an error the function at hand may be half built, and should be thrown away.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// OpenMP forbids this construct directly inside that one.
    #[error("`{construct}` cannot be nested in `{outer}`")]
    #[non_exhaustive]
    Nesting {
        /// The inner construct.
        construct: Construct,
        /// The one around it.
        outer: Construct,
    },
    /// A call came without the construct that it belongs to, or out of turn.
    #[error("`{construct}` is out of place: it needs {needs}")]
    #[non_exhaustive]
    Misplaced {
        /// What the call was to emit.
        construct: Construct,
        /// What is missing.
        needs: &'static str,
    },
    /// A construct was still open at the end of what encloses it.
    #[error("`{construct}` at {location} was never ended")]
    #[non_exhaustive]
    Unclosed {
        /// The open construct.
        construct: Construct,
        /// Where it began.
        location: Location,
    },
    /// An [`Outlined`](crate::Outlined) body was never built.
    #[error("the body of `{construct}` at {location} was never built")]
    #[non_exhaustive]
    MissingBody {
        /// The construct that would call it.
        construct: Construct,
        /// Where that is.
        location: Location,
    },
    /// A token, or a [`FunctionState`](crate::FunctionState), belongs to another function or
    /// module.
    #[error("`{construct}` was begun in another function or module")]
    #[non_exhaustive]
    ForeignToken {
        /// The construct that the token stands for.
        construct: Construct,
    },
    /// A value, a variable or a function has the wrong type, or does not exist.
    #[error("the {operand} of `{construct}` must be {expected}")]
    #[non_exhaustive]
    Operand {
        /// The construct that was given it.
        construct: Construct,
        /// What it was given as.
        operand: &'static str,
        /// What would do.
        expected: String,
    },
    /// The clauses of a construct contradict each other.
    #[error("`{construct}` cannot have {problem}")]
    #[non_exhaustive]
    Clauses {
        /// The construct.
        construct: Construct,
        /// The clauses at fault.
        problem: &'static str,
    },
    /// The lowering does not have this construct, or one of its clauses.
    #[error("this `{construct}` is not supported by the {lowering:?} lowering")]
    #[non_exhaustive]
    Unsupported {
        /// The construct.
        construct: Construct,
        /// The lowering in use.
        lowering: Lowering,
    },
    /// [`OpenMp::finish`](crate::OpenMp::finish) was left a body with stack maps, which only
    /// whoever compiles it can read.
    #[error("the stack maps of `{function}` would be lost: get it from `take_definitions`")]
    #[non_exhaustive]
    LostStackMaps {
        /// The name of the body's function.
        function: String,
    },
    /// The target is not 64-bit, or it is big-endian and the lowering calls libomp.
    #[error("OpenMP is not supported on {0}")]
    UnsupportedTarget(String),
    /// The module refused a declaration or a definition.
    #[error(transparent)]
    Module(Box<ModuleError>),
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Self::Module(Box::new(error))
    }
}

macro_rules! constructs {
    ($($variant:ident = $name:literal,)*) => {
        /// What an [`Error`] is about. It prints as OpenMP spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Construct {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl fmt::Display for Construct {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

constructs! {
    Parallel = "parallel",
    Teams = "teams",
    For = "for",
    Distribute = "distribute",
    Serial = "serial loop",
    Sections = "sections",
    Scan = "scan",
    Lastprivate = "lastprivate",
    Ordered = "ordered",
    Doacross = "doacross",
    Single = "single",
    Scope = "scope",
    Masked = "masked",
    Critical = "critical",
    Barrier = "barrier",
    Flush = "flush",
    Atomic = "atomic",
    Task = "task",
    Taskloop = "taskloop",
    Taskgroup = "taskgroup",
    Taskwait = "taskwait",
    Taskyield = "taskyield",
    InReduction = "in_reduction",
    Depobj = "depobj",
    Cancel = "cancel",
    Cleanup = "clean-up",
    ThreadPrivate = "threadprivate",
    Copyin = "copyin",
    Allocate = "allocate",
    Error = "error",
    Query = "query",
    Target = "target",
    TargetData = "target data",
    Mapper = "mapper",
    Fail = "fail",
    Nest = "loop nest",
    Simd = "simd",
}
