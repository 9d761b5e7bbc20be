//! From a program to one optimised CLIF function, which calls only intrinsics.
//!
//! Calls are inlined here and not by the optimiser, because a refusal must tell how the kernel gets
//! to its cause. It is raised only if that cause is left once the function is optimised.

mod calls;
mod flatten;
mod halves;
mod leader;
mod library;
mod maths;
mod output;

use std::sync::LazyLock;

use cranelift_codegen::ir::{Function, SourceLoc};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings;
use cranelift_module::FuncId;
use forklift_optimise::{Assume, Definition, Hints, Optimiser, Pass, Passes};

use crate::program::{Program, Start};
use crate::refusal::{Reason, Refusal, Sites};
use crate::spaces::Extent;
use flatten::{Root, flatten};

/// The passes that suit any machine. A driver does its own unrolling and scheduling. None may give
/// a loop a second entry: the invocations of a group would then not meet at its barriers.
const PASSES: [Pass; 7] = [
    Pass::Promote,
    Pass::Simplify,
    Pass::Forward,
    Pass::IfConvert,
    Pass::Rotate,
    Pass::Hoist,
    Pass::Flatten,
];

/// The optimiser writes plain CLIF for AArch64, where for x86-64 it has idioms with vectors.
static PLAIN_TARGET: LazyLock<OwnedTargetIsa> = LazyLock::new(|| {
    let builder = isa::lookup_by_name("aarch64").expect("Cranelift is built with AArch64");
    let flags = settings::Flags::new(settings::builder());
    builder.finish(flags).expect("the default flags are valid")
});

pub struct Prepared {
    pub function: Function,
    pub notes: Notes,
    pub uses_team: bool,
}

/// What the numbers in a prepared function stand for.
#[derive(Default)]
pub struct Notes {
    pub sites: Sites,
    /// For each [`Callee::Refused`](crate::names::Callee::Refused).
    pub reasons: Vec<Reason>,
    /// For each [`Symbol::Shared`](crate::names::Symbol::Shared).
    pub shared: Vec<Extent>,
}

pub fn prepare(program: &Program, kernel: FuncId, start: Start) -> Result<Prepared, Refusal> {
    let mut notes = Notes::default();
    let Some(&definition) = program.definitions.get(&kernel) else {
        let reason = Reason::Undefined(program.name(kernel));
        return Err(notes.sites.refuse(SourceLoc::default(), reason));
    };
    let flat = flatten(program, Root::Kernel(definition, start), &mut notes)?;
    let mut function = optimise(program, kernel, flat);
    let mut uses_team = true;
    if start == Start::Leader {
        uses_team = leader::share_with_team(&mut function, &mut notes.shared);
        let flat = flatten(program, Root::Flattened(&function), &mut notes)?;
        function = optimise(program, kernel, flat);
    }
    function.dfg.resolve_all_aliases();
    Ok(Prepared {
        function,
        notes,
        uses_team,
    })
}

fn optimise(program: &Program, id: FuncId, function: Function) -> Function {
    let mut passes = Passes::default();
    for &pass in Pass::ALL {
        passes.set(pass, PASSES.contains(&pass));
    }
    // Flattening has made explicit the traps that a device can have.
    let mut hints = Hints::default();
    hints.assume = Assume::NO_TRAPS | Assume::MASKED_EXCEPTIONS;
    let mut definition = Definition::new(id, function, hints);
    let optimiser = Optimiser::new(passes, program.symbols.clone());
    optimiser.optimise_function(&mut definition, &**PLAIN_TARGET);
    definition.function
}
