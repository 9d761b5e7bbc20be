//! Why an object could not be made.

use cranelift_module::{FuncId, ModuleError};

/// Why an object could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The target is neither x86-64 nor AArch64 with ELF objects.
    #[error("cannot write objects for '{0}': the targets are x86-64 and AArch64 Linux")]
    Target(String),
    /// The target has no processor of this name.
    #[error("unknown processor '{0}'")]
    Cpu(String),
    /// The target has no instruction-set extension of this name.
    #[error("unknown target feature '{0}'")]
    Feature(String),
    /// A function is not valid CLIF.
    #[error("function '{name}' fails Cranelift's verifier:\n{report}")]
    Verifier {
        /// The function.
        id: FuncId,
        /// Its symbol.
        name: String,
        /// Its CLIF, with the faults marked.
        report: String,
    },
    /// A function's code or stack frame is larger than Cranelift allows.
    #[error("function '{name}' is too large to compile; its local storage may be at most 1 GiB")]
    TooLarge {
        /// The function.
        id: FuncId,
        /// Its symbol.
        name: String,
    },
    /// Cranelift or the optimiser gave up on a function.
    #[error("cannot compile function '{name}': {reason}")]
    Compile {
        /// The function.
        id: FuncId,
        /// Its symbol.
        name: String,
        /// What they said.
        reason: String,
    },
    /// A local symbol is used, or a symbol has an alias, but nothing defines it.
    #[error("'{0}' is used but never defined")]
    Undefined(String),
    /// A symbol was defined twice, or against its declaration.
    #[error(transparent)]
    Module(Box<ModuleError>),
    /// ELF or DWARF cannot express what was asked for.
    #[error("cannot write the object: {0}")]
    Format(String),
}

impl Error {
    /// The function at fault, if it was one.
    pub fn function(&self) -> Option<FuncId> {
        match self {
            Self::Verifier { id, .. } | Self::TooLarge { id, .. } | Self::Compile { id, .. } => {
                Some(*id)
            }
            _ => None,
        }
    }

    pub(super) fn format(reason: impl ToString) -> Self {
        Self::Format(reason.to_string())
    }
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Self::Module(Box::new(error))
    }
}
