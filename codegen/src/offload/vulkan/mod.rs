//! Target regions as Vulkan compute shaders, for the runtime `forklift-vulkan`.
//!
//! The host's side is the same as for any device. On the device's side:
//!
//! 1. Build each [kernel](crate::OpenMp::kernel), with all that it calls, under
//!    [`Lowering::Gpu`](crate::Lowering::Gpu), in an [`ObjectFile`] that is set to optimise.
//! 2. [`compile`] that, and keep the result in a [`container`](super::container).
//! 3. [`link`] the results for a whole program, and [register](super::register_image) the image.
//!
//! For each kernel, `survey` finds what it does, `plan` lays its teams and threads on a grid, and
//! `library` defines the lowering's hooks and OpenMP's routines for that plan. `forklift-spirv`
//! then inlines them all, so that what a kernel does not use costs it nothing.

mod library;
mod linking;
mod names;
mod plan;
mod portable;
mod source;
mod spinning;
mod survey;
mod unit;

use cranelift_codegen::ir::SourceLoc;
use forklift_abi::vulkan::portable::Portable;
use forklift_abi::vulkan::{MAGIC, Unit};
pub use forklift_spirv::Reason;
pub use linking::link;

use crate::object::ObjectFile;
use source::Source;

/// Why device code could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Kernels reach what a device cannot do.
    #[error("{}", .0.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Refusal>),
    /// Device code uses these variables, and no unit has them for the device.
    #[error("device code uses '{}', which only the host has", .0.join("', '"))]
    HostOnly(Vec<String>),
    /// What was given to [`link`] is not from [`compile`].
    #[error("an input's code for Vulkan is damaged, or comes from a later release")]
    Damaged,
    /// The emitter failed on a routine that a kernel needs.
    #[error(transparent)]
    Emit(#[from] crate::Error),
    /// The unit has an error of its own.
    #[error(transparent)]
    Object(#[from] crate::object::Error),
}

/// Something that a kernel reaches and a device cannot do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// What it is.
    pub reason: Reason,
    /// Where it is.
    pub place: Place,
    /// The calls that lead there, innermost first, each with the name of the function that it
    /// calls. Outlined bodies and the library's routines are left out.
    pub calls: Vec<(String, Place)>,
    /// Where the kernel starts.
    pub region: Place,
}

/// A place in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// As the front end marked it. It means nothing in an error of [`link`].
    pub location: SourceLoc,
    /// As the front end described it.
    pub text: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.place.text, self.reason)?;
        for (name, place) in &self.calls {
            write!(formatter, "\n  in '{name}', called at {}", place.text)?;
        }
        write!(
            formatter,
            "\n  in the target region at {}",
            self.region.text
        )
    }
}

/// What [`compile`] asks of a front end.
pub trait Frontend {
    /// A place in the source, for messages at link time and at run time.
    fn describe(&self, location: SourceLoc) -> String;

    /// Whether another unit might define this function for the device. A kernel that calls one is
    /// then left for [`link`] to compile, and otherwise is refused.
    fn may_be_linked(&self, _function: &str) -> bool {
        false
    }
}

/// One unit's device code.
#[derive(Debug)]
pub struct Compiled {
    unit: Unit,
    /// Whether `unit` has all its kernels, whatever it is linked with.
    is_complete: bool,
    is_empty: bool,
    portable: Portable,
}

impl Compiled {
    /// The SPIR-V module of each kernel that needs no other unit.
    pub fn modules(&self) -> impl Iterator<Item = Vec<u8>> {
        let words = self.unit.kernels.iter().map(|kernel| kernel.words.iter());
        words.map(|words| words.flat_map(|word| word.to_le_bytes()).collect())
    }

    /// The CLIF of the unit's functions, before any is inlined or optimised.
    pub fn listing(&self) -> String {
        let functions = self
            .portable
            .symbols
            .iter()
            .filter(|it| !it.data.is_import && !it.clif.is_empty());
        functions
            .map(|it| format!("; {}\n{}\n", it.data.name, it.clif))
            .collect()
    }

    /// Whether the unit has nothing for a device, and so need not be linked.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// What [`link`] takes: the unit for the runtime if it is complete, and then its CLIF.
    pub fn bytes(&self) -> Vec<u8> {
        let unit = if self.is_complete {
            self.unit.encode()
        } else {
            Vec::new()
        };
        [
            &MAGIC[..],
            &(unit.len() as u64).to_le_bytes(),
            &unit,
            &self.portable.encode(),
        ]
        .concat()
    }
}

/// Whether a container's record comes from [`Compiled::bytes`].
pub fn is_unit(record: &[u8]) -> bool {
    record.starts_with(&MAGIC[..MAGIC.len() - 1])
}

/// Compiles the kernels of one unit.
pub fn compile(object: ObjectFile, frontend: &dyn Frontend) -> Result<Compiled, Error> {
    let mut source = Source::take(object)?;
    let is_empty = source.definitions.is_empty() && source.data.is_empty();
    let describe = |location| frontend.describe(location);
    let portable = portable::write(&source, &describe);
    let (unit, mut refusals, calls_pointers) = unit::build(&mut source, &describe)?;
    let is_complete = refusals.is_empty() && !calls_pointers;
    refusals.retain(
        |it| !matches!(&it.reason, Reason::Undefined(name) if frontend.may_be_linked(name)),
    );
    match refusals.is_empty() {
        true => Ok(Compiled {
            unit,
            is_complete,
            is_empty,
            portable,
        }),
        false => Err(Error::Refused(refusals)),
    }
}
