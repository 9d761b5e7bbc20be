//! Why a kernel cannot run on a device, and where.

use cranelift_codegen::ir::{Opcode, SourceLoc, Type};
use cranelift_module::FuncId;

/// Something that a kernel reaches and a device cannot do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Refusal {
    /// What it is.
    pub reason: Reason,
    /// Where it is.
    pub location: SourceLoc,
    /// How the kernel gets there, starting with its own call.
    pub calls: Vec<Call>,
}

/// One link in a chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Call {
    /// The function that is called.
    pub callee: FuncId,
    /// Where the call is.
    pub location: SourceLoc,
}

/// What a device cannot do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// Call a function that has no definition.
    #[error("'{0}' is not available on the device")]
    Undefined(String),
    /// Call a function that is running already.
    #[error("recursion is not possible on the device, and '{0}' calls itself")]
    Recursion(String),
    /// Call a function with other types than it is defined with.
    #[error("'{0}' is called with other types than it is defined with")]
    Signature(String),
    /// Compute with a vector, or with a scalar that has more than 64 bits or is `f16`.
    #[error("values of type {0} are not available on the device")]
    Type(Type),
    /// Run an instruction that only makes sense on a CPU.
    #[error("the instruction '{0}' is not available on the device")]
    Instruction(Opcode),
    /// Use a thread-local variable.
    #[error("thread-local variables are not available on the device")]
    ThreadLocal,
    /// Hold the kernel, with all its calls inlined.
    #[error("the kernel is too large for the device once its calls are inlined")]
    TooLarge,
}

/// A place in the source, and how a kernel gets there. In a kernel whose calls are inlined, the
/// location of an instruction is the number of its site.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Site {
    pub location: SourceLoc,
    /// The function that it is in, and the site of the call to that, unless that is the kernel.
    pub within: Option<(FuncId, SourceLoc)>,
    /// A product and a sum may be fused here.
    pub contracts: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Sites(Vec<Site>);

impl Sites {
    pub fn add(&mut self, site: Site) -> SourceLoc {
        self.0.push(site);
        SourceLoc::new(self.0.len() as u32 - 1)
    }

    pub fn get(&self, number: SourceLoc) -> Site {
        let site = self.0.get(number.bits() as usize);
        site.copied().unwrap_or_default()
    }

    /// The calls that lead to a site, innermost first.
    pub fn calls(&self, number: SourceLoc) -> impl Iterator<Item = Call> {
        let outer = |&(_, call): &(FuncId, SourceLoc)| self.get(call).within;
        std::iter::successors(self.get(number).within, outer).map(|(callee, call)| Call {
            callee,
            location: self.get(call).location,
        })
    }

    /// The location of a site or, if it has none, of the nearest call that has one.
    pub fn location(&self, number: SourceLoc) -> SourceLoc {
        let calls = self.calls(number).map(|call| call.location);
        let mut locations = std::iter::once(self.get(number).location).chain(calls);
        locations.find(|it| !it.is_default()).unwrap_or_default()
    }

    pub fn refuse(&self, number: SourceLoc, reason: Reason) -> Refusal {
        let mut calls: Vec<_> = self.calls(number).collect();
        calls.reverse();
        Refusal {
            reason,
            location: self.location(number),
            calls,
        }
    }
}
