//! Instrumentation for ThreadSanitizer.
//!
//! Each access that another thread could reach is announced, and each atomic operation is handed to
//! the runtime. Archer reports most of how libomp orders threads, and [`openmp`] adds the rest.

mod atomics;
mod openmp;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_module::{FuncId, Linkage, Module, ModuleResult};

use super::accesses::{Access, Size, accesses};
use super::origins::{Root, escaping, origin};
use super::patcher::{Patcher, define_default, define_routine};
use super::{Frame, Startup};
use openmp::Role;

const ACQUIRE: &str = "__tsan_acquire";
const RELEASE: &str = "__tsan_release";

/// libomp is not instrumented, so what it does through the C library would look like races.
const OPTIONS: &str = "ignore_noninstrumented_modules=1";

/// What the program sets for itself, unless the user has.
const ENVIRONMENT: [(&str, &str); 2] = [
    // Archer looks for the option only here, and warns if it is missing.
    ("TSAN_OPTIONS", OPTIONS),
    // As it shuts down, libomp reads pools of task memory that it has freed. ThreadSanitizer's
    // `free` would have unmapped one of the usual size.
    ("KMP_MALLOC_POOL_INCR", "64k"),
];

/// `own_frame` is the function itself, unless it will be inlined.
pub(super) fn instrument(
    patcher: &mut Patcher<'_>,
    own_frame: Option<FuncId>,
    frame: &Frame,
) -> ModuleResult<()> {
    let instructions = patcher.instructions();
    let Some(&first) = instructions.first() else {
        return Ok(());
    };
    let escaping = escaping(&patcher.cursor.func.dfg, &instructions);
    let role = own_frame.map_or(Role::Plain, |id| Role::of(patcher, id, &escaping));
    let unshared = openmp::unshared_tasks(patcher, &instructions, role);

    // Reports list the callers, whom Cranelift finds through the frame pointer.
    let is_listed = own_frame.is_some() && patcher.module.isa().flags().preserve_frame_pointers();
    patcher.before(first);
    if is_listed {
        let caller = patcher.cursor.ins().get_return_address(I64);
        patcher.call("__tsan_func_entry", &[caller])?;
    }
    role.enter(patcher)?;

    for inst in instructions {
        patcher.before(inst);
        if patcher.is_exit(inst) {
            role.leave(patcher)?;
            if is_listed {
                patcher.call("__tsan_func_exit", &[])?;
            }
        } else if !atomics::hand_over(patcher, inst)? {
            for access in accesses(patcher, inst) {
                let is_shared = match origin(&patcher.cursor.func.dfg, access.base).root {
                    slot @ Root::Slot(_) => escaping.contains(&slot),
                    Root::Value(value) => !unshared.contains(&value),
                };
                if is_shared && !frame.unchecked {
                    announce(patcher, access)?;
                }
            }
            openmp::order_by_call(patcher, inst)?;
        }
    }
    Ok(())
}

fn announce(patcher: &mut Patcher<'_>, access: Access) -> ModuleResult<()> {
    let address = access.address(patcher);
    let verb = if access.is_write { "write" } else { "read" };
    match access.size {
        Size::Fixed(1) => patcher.call(&format!("__tsan_{verb}1"), &[address]),
        Size::Fixed(size) => patcher.call(&format!("__tsan_unaligned_{verb}{size}"), &[address]),
        Size::Computed(size) => patcher.call(&format!("__tsan_{verb}_range"), &[address, size]),
    }
}

pub(super) fn startup(module: &mut dyn Module) -> ModuleResult<Startup> {
    define_default(module, "__tsan_default_options", OPTIONS)?;
    let constructor = define_routine(module, "forklift.tsan.start", Linkage::Local, |patcher| {
        patcher.call("__tsan_init", &[])?;
        for (name, value) in ENVIRONMENT {
            let [name, value] = [patcher.text(name)?, patcher.text(value)?];
            let overwrites = patcher.cursor.ins().iconst(I32, 0);
            patcher.call("setenv", &[name, value, overwrites])?;
        }
        Ok(None)
    })?;
    Ok(Startup {
        constructor,
        destructor: None,
    })
}
